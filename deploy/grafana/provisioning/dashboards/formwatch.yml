apiVersion: 1
providers:
  - name: formwatch
    type: file
    options:
      path: /etc/grafana/dashboards
