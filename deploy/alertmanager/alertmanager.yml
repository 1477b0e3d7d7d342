# Shows the alerts on Alertmanager's own page, one group for each incident, and notifies nobody.
# The other files in this folder notify by e-mail, Slack and Teams.
route:
  receiver: nobody
  group_by: [instance, incident]

receivers:
  - name: nobody
