# netmon's alerts about the plant, for a Prometheus whose Alertmanager netmon does not post to itself.
# netmon has already weighed the evidence, so nothing here waits. Looking back keeps an alert firing through a restart.
groups:
  - name: netmon-plant
    rules:
      - alert: NetmonLinkLost
        expr: max without (knock_on) (max_over_time(netmon_alert_active{kind="link_lost"}[2m]))
        labels: {service: netmon}
        annotations:
          summary: "{{ $labels.source }} no longer drives {{ $labels.target }}."

      - alert: NetmonLinkAppeared
        expr: max without (knock_on) (max_over_time(netmon_alert_active{kind="link_appeared"}[2m]))
        labels: {service: netmon}
        annotations:
          summary: "{{ $labels.source }} now drives {{ $labels.target }}."

      - alert: NetmonLinkChanged
        expr: max without (knock_on) (max_over_time(netmon_alert_active{kind="link_changed"}[2m]))
        labels: {service: netmon}
        annotations:
          summary: "{{ $labels.target }} responds differently to {{ $labels.source }}."

      - alert: NetmonSignalUnhealthy
        expr: max without (knock_on) (max_over_time(netmon_alert_active{kind=~"signal_.+"}[2m]))
        labels: {service: netmon}
        annotations:
          summary: '{{ $labels.target }} is {{ reReplaceAll "signal_" "" $labels.kind }}.'
