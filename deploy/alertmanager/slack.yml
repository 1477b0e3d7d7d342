# Put the URL of the channel's incoming webhook in secrets/slack_url.
templates: [netmon.tmpl]

route:
  receiver: slack
  group_by: [instance, incident]
  routes:
    # Send these to a service that raises the alarm when they stop.
    - matchers: [alertname = NetmonHeartbeat]
      receiver: nobody

receivers:
  - name: nobody
  - name: slack
    slack_configs:
      - api_url_file: secrets/slack_url
        send_resolved: true
        title: '{{ template "netmon.title" . }}'
        fallback: '{{ template "netmon.title" . }}'
        title_link: '{{ (index .Alerts 0).GeneratorURL }}'
        text: '{{ template "netmon.slack" . }}'
        mrkdwn_in: [pretext]  # and not in the text, where a * or _ of a signal's name would vanish
