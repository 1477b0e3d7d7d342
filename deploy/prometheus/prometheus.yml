global:
  scrape_interval: 5s
  evaluation_interval: 5s

# The alerts about the plant reach Alertmanager by netmon's own subscription, with their full sentence.
# Add rules/plant.yml only where there is no such subscription, or each would come twice.
rule_files:
  - rules/service.yml

scrape_configs:
  - job_name: netmon
    file_sd_configs:
      - files: [targets/netmon.yml]

alerting:
  alertmanagers:
    - file_sd_configs:
        - files: [targets/alertmanager.yml]
