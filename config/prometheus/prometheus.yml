# Scrapes the workers of one consumer group. Give each group a job of its own.
global:
  scrape_interval: 5s
  evaluation_interval: 15s

rule_files:
  - alerts.yml

scrape_configs:
  - job_name: streambayes
    # The workers' http.token. Leave this out for workers on loopback that have none.
    authorization:
      credentials_file: /run/secrets/token
    static_configs:
      - targets: ["worker-1:8000", "worker-2:8000"]
