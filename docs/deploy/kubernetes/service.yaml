apiVersion: v1
kind: Service
metadata:
  name: runner
spec:
  selector: { app: runner }
  ports:
    - { name: http, port: 80, targetPort: http }
  # A session, an open question and a guest's memory are in one pod. An ingress that goes straight
  # to the pods passes over this setting, and needs an affinity of its own.
  sessionAffinity: ClientIP
  sessionAffinityConfig:
    clientIP: { timeoutSeconds: 86400 }
