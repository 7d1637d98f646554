# It needs a Redis, the secrets toolyard-api and toolyard-worker, KEDA and the Prometheus Operator: see docs/operations.md.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: toolyard

resources:
  - kubernetes/api.yaml
  - kubernetes/worker.yaml
  - kubernetes/scaling.yaml
  - kubernetes/monitoring.yaml

# The name gets a hash of the content, so a change of config rolls both deployments.
configMapGenerator:
  - name: toolyard
    files: [toolyard.yaml]
