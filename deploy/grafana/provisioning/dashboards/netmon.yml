apiVersion: 1
providers:
  - name: netmon
    type: file
    options:
      path: /etc/grafana/dashboards
