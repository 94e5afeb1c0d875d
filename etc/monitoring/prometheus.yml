# slurm.conf needs MetricsType=metrics/openmetrics. The target is SlurmctldHost and SlurmctldPort.
global:
  scrape_interval: 30s
rule_files:
  - alerts.yml
scrape_configs:
  - job_name: sluice
    static_configs:
      - targets: ["head:6817"]
