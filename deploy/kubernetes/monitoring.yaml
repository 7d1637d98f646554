# By pod and not by Service, so that one that is draining or has lost Redis is still scraped.
apiVersion: monitoring.coreos.com/v1
kind: PodMonitor
metadata:
  name: toolyard-api
spec:
  selector:
    matchLabels: { app.kubernetes.io/name: toolyard, app.kubernetes.io/component: api }
  podMetricsEndpoints:
    - port: http
      interval: 15s
      authorization:
        credentials: { name: toolyard-api, key: TOOLYARD_VIEWER_KEY }
---
apiVersion: monitoring.coreos.com/v1
kind: PodMonitor
metadata:
  name: toolyard-worker
spec:
  selector:
    matchLabels: { app.kubernetes.io/name: toolyard, app.kubernetes.io/component: worker }
  podMetricsEndpoints:
    - port: http
      interval: 15s
