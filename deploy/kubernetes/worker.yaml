# The workers of one pool. For another, copy this file and scaling.yaml, and replace `default`.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: toolyard-worker-default
spec:
  # No `replicas`: KEDA sets them, and each apply would set them back.
  selector:
    matchLabels: { app.kubernetes.io/name: toolyard, app.kubernetes.io/component: worker, toolyard/pool: default }
  strategy:
    rollingUpdate: { maxUnavailable: 0, maxSurge: 25% }
  template:
    metadata:
      labels: { app.kubernetes.io/name: toolyard, app.kubernetes.io/component: worker, toolyard/pool: default }
    spec:
      terminationGracePeriodSeconds: 90
      automountServiceAccountToken: false
      enableServiceLinks: false
      securityContext:
        runAsNonRoot: true
        seccompProfile: { type: RuntimeDefault }
      topologySpreadConstraints:
        - topologyKey: kubernetes.io/hostname
          maxSkew: 1
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels:
              { app.kubernetes.io/name: toolyard, app.kubernetes.io/component: worker, toolyard/pool: default }
      containers:
        - name: worker
          image: toolyard
          args: [worker, --pool, default, --host, 0.0.0.0, --port, "8080"]
          envFrom:
            - secretRef: { name: toolyard-worker }
          env:
            - { name: HOME, value: /tmp }
          ports:
            - { name: http, containerPort: 8080 }
          startupProbe:
            httpGet: { path: /healthz, port: http }
            periodSeconds: 1
            failureThreshold: 60
          readinessProbe:
            httpGet: { path: /readyz, port: http }
            periodSeconds: 5
            timeoutSeconds: 3
          # Never /readyz: a restart does not mend Redis, and would interrupt the work in hand.
          livenessProbe:
            httpGet: { path: /healthz, port: http }
            periodSeconds: 10
            timeoutSeconds: 5
            failureThreshold: 6
          resources:
            requests: { cpu: 500m, memory: 256Mi }
            limits: { memory: 1Gi }
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: { drop: [ALL] }
          volumeMounts:
            - { name: config, mountPath: /etc/toolyard, readOnly: true }
            - { name: tmp, mountPath: /tmp }
      volumes:
        - { name: config, configMap: { name: toolyard } }
        - { name: tmp, emptyDir: { sizeLimit: 1Gi } }
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: toolyard-worker-default
spec:
  maxUnavailable: 1
  selector:
    matchLabels: { app.kubernetes.io/name: toolyard, app.kubernetes.io/component: worker, toolyard/pool: default }
