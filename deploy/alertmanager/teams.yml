# Needs Alertmanager 0.28 or later. Put the URL of the channel's workflow in secrets/teams_url.
templates: [netmon.tmpl]

route:
  receiver: teams
  group_by: [instance, incident]
  routes:
    # Send these to a service that raises the alarm when they stop.
    - matchers: [alertname = NetmonHeartbeat]
      receiver: nobody

receivers:
  - name: nobody
  - name: teams
    msteamsv2_configs:
      - webhook_url_file: secrets/teams_url
        send_resolved: true
        title: '{{ template "netmon.title" . }}'
        text: '{{ template "netmon.teams" . }}'
