global:
  scrape_interval: 5s
  evaluation_interval: 5s

rule_files:
  - alerts.yml

scrape_configs:
  - job_name: formwatch  # The rules and the dashboard know the job by this name.
    static_configs:
      - targets: ["formwatch:8000"]  # Its name in compose.yaml.
