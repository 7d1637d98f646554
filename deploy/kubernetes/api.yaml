apiVersion: apps/v1
kind: Deployment
metadata:
  name: toolyard-api
spec:
  replicas: 2
  selector:
    matchLabels: { app.kubernetes.io/name: toolyard, app.kubernetes.io/component: api }
  strategy:
    rollingUpdate: { maxUnavailable: 0, maxSurge: 25% }
  template:
    metadata:
      labels: { app.kubernetes.io/name: toolyard, app.kubernetes.io/component: api }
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
            matchLabels: { app.kubernetes.io/name: toolyard, app.kubernetes.io/component: api }
      containers:
        - name: api
          image: toolyard
          args: [api, --host, 0.0.0.0, --port, "8080"]
          envFrom:
            - secretRef: { name: toolyard-api }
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
          # The API stops listening at SIGTERM, so the Service must have dropped it by then.
          lifecycle:
            preStop:
              exec: { command: [sleep, "5"] }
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
  name: toolyard-api
spec:
  maxUnavailable: 1
  selector:
    matchLabels: { app.kubernetes.io/name: toolyard, app.kubernetes.io/component: api }
---
apiVersion: v1
kind: Service
metadata:
  name: toolyard
spec:
  selector: { app.kubernetes.io/name: toolyard, app.kubernetes.io/component: api }
  ports:
    - { name: http, port: 80, targetPort: http }
