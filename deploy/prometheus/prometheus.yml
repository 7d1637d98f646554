# For compose.yaml, where a service's name resolves to each of its containers.
global:
  scrape_interval: 15s
  evaluation_interval: 15s

rule_files: [alerts.yaml]

scrape_configs:
  - job_name: toolyard-api
    authorization: { credentials_file: /run/secrets/viewer_key }
    dns_sd_configs: [{ names: [api], type: A, port: 8080, refresh_interval: 10s }]
  - job_name: toolyard-worker
    dns_sd_configs: [{ names: [worker], type: A, port: 8080, refresh_interval: 10s }]
