apiVersion: apps/v1
kind: Deployment
metadata:
  name: runner
spec:
  replicas: 2
  selector:
    matchLabels: { app: runner }
  # A new pod that is not ready then stops the rollout, and takes no old one's place.
  strategy:
    rollingUpdate: { maxUnavailable: 0, maxSurge: 1 }
  template:
    metadata:
      labels: { app: runner }
    spec:
      # More than --drain-delay and --drain-timeout together.
      terminationGracePeriodSeconds: 45
      automountServiceAccountToken: false
      # These would give the runner variables such as RUNNER_PORT.
      enableServiceLinks: false
      securityContext:
        runAsNonRoot: true
        runAsUser: 65532
        runAsGroup: 65532
        fsGroup: 65532
        fsGroupChangePolicy: OnRootMismatch
        seccompProfile: { type: RuntimeDefault }
      affinity:
        podAntiAffinity:
          preferredDuringSchedulingIgnoredDuringExecution:
            - weight: 100
              podAffinityTerm:
                topologyKey: kubernetes.io/hostname
                labelSelector:
                  matchLabels: { app: runner }
      containers:
        - name: runner
          image: runner
          args:
            - serve
            - --config=/etc/runner/runner.toml
            - --package-dir=/opt/runner
            - --http=0.0.0.0:8080
            - --oauth-issuer=https://id.example.com
            - --oauth-audience=https://mcp.example.com/mcp
            - --require-guests
            - --drain-delay=10s
            # Set this by the memory below, and by what your guests take.
            - --max-instances=64
            - --log-format=json
          ports:
            - { name: http, containerPort: 8080 }
          readinessProbe:
            httpGet: { path: /readyz, port: http }
            periodSeconds: 2
            timeoutSeconds: 2
            failureThreshold: 2
          livenessProbe:
            httpGet: { path: /healthz, port: http }
            periodSeconds: 10
            timeoutSeconds: 5
            failureThreshold: 6
          resources:
            requests: { cpu: "1", memory: 2Gi }
            limits: { memory: 4Gi }
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: { drop: [ALL] }
          volumeMounts:
            - { name: config, mountPath: /etc/runner, readOnly: true }
            - { name: keys, mountPath: /etc/runner-keys, readOnly: true }
            - { name: data, mountPath: /data }
            - { name: cache, mountPath: /cache }
            - { name: tmp, mountPath: /tmp }
      volumes:
        - name: config
          configMap: { name: runner }
        # Each of its entries is a file for `secret-file`, as in
        #   kubectl create secret generic runner-keys --namespace runner --from-file=keys/
        - name: keys
          secret: { secretName: runner-keys, optional: true, defaultMode: 0440 }
        - name: data
          persistentVolumeClaim: { claimName: runner }
        - name: cache
          emptyDir: {}
        - name: tmp
          emptyDir: {}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: runner
spec:
  maxUnavailable: 1
  selector:
    matchLabels: { app: runner }
