# Needs Alertmanager 0.25 or later. Put in your own addresses and mail server.
templates: [netmon.tmpl]

route:
  receiver: email
  group_by: [instance, incident]
  routes:
    # Send these to a service that raises the alarm when they stop.
    - matchers: [alertname = NetmonHeartbeat]
      receiver: nobody

receivers:
  - name: nobody
  - name: email
    email_configs:
      - to: control-room@example.com
        from: netmon@example.com
        smarthost: smtp.example.com:587
        auth_username: netmon@example.com
        auth_password_file: secrets/smtp_password
        send_resolved: true
        headers:
          Subject: '{{ template "netmon.title" . }}'
        html: '{{ template "netmon.html" . }}'
