# While one of these fires, silence from netmon does not mean that the plant is well.
groups:
  - name: netmon-service
    rules:
      # What netmon has told an Alertmanager itself. The rules below keep quiet about that, or it would come twice.
      - record: netmon:told
        expr: netmon_alert_active{kind=~".+_blind"} and on (instance) netmon_alertmanager_reached == 1

      - alert: NetmonDown
        expr: up{job="netmon"} == 0 or absent(up{job="netmon"})
        for: 2m
        labels: {service: netmon, severity: critical}
        annotations:
          summary: netmon does not answer Prometheus.

      - alert: NetmonBrokerDown
        expr: netmon_mqtt_connected == 0 unless on (instance) netmon:told{incident=~"data-.*"}
        for: 2m
        labels: {service: netmon, severity: critical}
        annotations:
          # As a label, a changing reason would start the two minutes again.
          summary: >-
            netmon is not connected to the broker
            {{- range printf "netmon_mqtt_problem{instance=%q}" $labels.instance | query }} ({{ .Labels.reason }}){{ end }}.

      - alert: NetmonNoData
        expr: >-
          increase(netmon_readings_total[10m]) == 0 and netmon_mqtt_connected == 1
          unless on (instance) netmon:told{incident=~"data-.*"}
        for: 5m
        labels: {service: netmon, severity: critical}
        annotations:
          summary: netmon is connected but gets no readings. Check the gateways, the topics and the access list.

      - alert: NetmonNotWatching
        expr: netmon_watching == 0
        for: 1d
        labels: {service: netmon, severity: warning}
        annotations:
          summary: netmon has had no baseline for a day. Its page says what holds up the learning.

      - alert: NetmonFewLinksWatched
        expr: netmon_links_watched_ratio < 0.5
        for: 1h
        labels: {service: netmon, severity: warning}
        annotations:
          summary: netmon would notice the loss of only {{ $value | humanizePercentage }} of the links.

      - alert: NetmonOverloaded
        expr: >-
          sum without (reason) (increase(netmon_dropped_total{reason=~"overload|overflow"}[5m])) > 0
          unless on (instance) netmon:told{incident=~"overload-.*"}
        for: 10m
        labels: {service: netmon, severity: warning}
        annotations:
          summary: netmon drops readings because it cannot keep up. Give it fewer topics, or split the site.

      - alert: NetmonFitsBehind
        expr: increase(netmon_fits_skipped_total[30m]) > 0
        for: 1h
        labels: {service: netmon, severity: warning}
        annotations:
          summary: netmon's fits take longer than their schedule allows. Raise `every`, or add workers.

      - alert: NetmonFitsFailing
        expr: >-
          (increase(netmon_fits_failed_total[30m]) > 0 or netmon_workers_failing == 1)
          unless on (instance) netmon:told{incident=~"fits-.*"}
        for: 1h
        labels: {service: netmon, severity: warning}
        annotations:
          summary: netmon's fits or its workers keep failing. Its log says why.

      - alert: NetmonStateNotSaved
        expr: netmon_state_failing == 1 unless on (instance) netmon:told{incident=~"state-.*"}
        for: 5m
        labels: {service: netmon, severity: critical}
        annotations:
          summary: netmon cannot save its state. Check the disk.

      - alert: NetmonDeliveriesFailing
        expr: netmon_delivery_failing == 1 and increase(netmon_delivery_failures_total[3m]) > 0
        for: 5m
        labels: {service: netmon, severity: critical}
        annotations:
          summary: netmon cannot deliver alerts to {{ $labels.subscription }}. `netmon alerts test` says why.

      - alert: NetmonAlertsDropped
        expr: increase(netmon_delivery_dropped_total[15m]) > 0
        labels: {service: netmon, severity: warning}
        annotations:
          summary: Alerts for {{ $labels.subscription }} were refused as invalid, or overflowed their queue.
