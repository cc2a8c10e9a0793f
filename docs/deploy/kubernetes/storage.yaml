# Callers' data, artifacts and sessions, and the history. Every replica mounts it, so it needs a
# storage class with ReadWriteMany and working file locks.
apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  name: runner
spec:
  accessModes: [ReadWriteMany]
  resources:
    requests:
      storage: 20Gi
