# An example: Prometheus scraping duepost. Keep alerts.yml beside this file.
global:
  scrape_interval: 15s
  evaluation_interval: 15s

rule_files:
  - alerts.yml

scrape_configs:
  - job_name: duepost # the alert DuepostDown looks for this name
    scheme: http # https for a BASE_URL behind a proxy
    authorization:
      # Holds the secret of a token with the scope metrics.
      credentials_file: duepost.token
    static_configs:
      - targets: ["127.0.0.1:8080"]
