# promtool test rules service.yml. In each case, daemon `bad` has the fault and `good` comes close to it.
rule_files: [../rules/service.yml]

tests:
  - name: down, against a restart
    interval: 1m
    input_series:
      - {series: 'up{job="netmon", instance="bad"}', values: 1 0 0 0}
      - {series: 'up{job="netmon", instance="good"}', values: 1 1 0 0}
    alert_rule_test:
      - alertname: NetmonDown
        eval_time: 3m
        exp_alerts:
          - exp_labels: {job: netmon, instance: bad, service: netmon, severity: critical}
            exp_annotations: {summary: netmon does not answer Prometheus.}

  - name: not scraped at all
    interval: 1m
    alert_rule_test:
      - alertname: NetmonDown
        eval_time: 3m
        exp_alerts:
          - exp_labels: {job: netmon, service: netmon, severity: critical}
            exp_annotations: {summary: netmon does not answer Prometheus.}

  - name: no broker for changing reasons, against a reconnection
    interval: 1m
    input_series:
      - {series: 'netmon_mqtt_connected{instance="bad"}', values: 1 0 0 0}
      - {series: 'netmon_mqtt_problem{instance="bad", reason="refused"}', values: _ 1 1 stale}
      - {series: 'netmon_mqtt_problem{instance="bad", reason="login_refused"}', values: _ _ _ 1}
      - {series: 'netmon_mqtt_connected{instance="good"}', values: 1 0 1 0}
    alert_rule_test:
      - alertname: NetmonBrokerDown
        eval_time: 3m
        exp_alerts:
          - exp_labels: {instance: bad, service: netmon, severity: critical}
            exp_annotations: {summary: netmon is not connected to the broker (login_refused).}

  - name: no broker, against a netmon that has told an Alertmanager so itself
    interval: 1m
    input_series:
      - {series: 'netmon_mqtt_connected{instance="bad"}', values: 0x5}
      - {series: 'netmon_alert_active{instance="bad", kind="netmon_blind", incident="data-1"}', values: _ 1x4}
      - {series: 'netmon_alertmanager_reached{instance="bad"}', values: 0x5}
      - {series: 'netmon_mqtt_connected{instance="good"}', values: 0x5}
      - {series: 'netmon_alert_active{instance="good", kind="netmon_blind", incident="data-2"}', values: _ 1x4}
      - {series: 'netmon_alertmanager_reached{instance="good"}', values: 1x5}
      - {series: 'netmon_state_failing{instance="good"}', values: 1x5}
    alert_rule_test:
      - alertname: NetmonBrokerDown
        eval_time: 5m
        exp_alerts:
          - exp_labels: {instance: bad, service: netmon, severity: critical}
            exp_annotations: {summary: netmon is not connected to the broker.}
      - alertname: NetmonStateNotSaved
        eval_time: 5m
        exp_alerts:
          - exp_labels: {instance: good, service: netmon, severity: critical}
            exp_annotations: {summary: netmon cannot save its state. Check the disk.}

  - name: no data, against a slow plant and a broker that is down
    interval: 1m
    input_series:
      - {series: 'netmon_readings_total{instance="bad"}', values: 0x20}
      - {series: 'netmon_mqtt_connected{instance="bad"}', values: 1x20}
      - {series: 'netmon_readings_total{instance="good"}', values: 0x7 9x7 18x7}
      - {series: 'netmon_mqtt_connected{instance="good"}', values: 1x20}
      - {series: 'netmon_readings_total{instance="cut off"}', values: 0x20}
      - {series: 'netmon_mqtt_connected{instance="cut off"}', values: 0x20}
    alert_rule_test:
      - alertname: NetmonNoData
        eval_time: 20m
        exp_alerts:
          - exp_labels: {instance: bad, service: netmon, severity: critical}
            exp_annotations:
              summary: netmon is connected but gets no readings. Check the gateways, the topics and the access list.

  - name: learning without end
    interval: 1m
    input_series:
      - {series: 'netmon_watching{instance="bad"}', values: 0x1440}
      - {series: 'netmon_watching{instance="good"}', values: 0x1400 1x40}
    alert_rule_test:
      - alertname: NetmonNotWatching
        eval_time: 1d
        exp_alerts:
          - exp_labels: {instance: bad, service: netmon, severity: warning}
            exp_annotations: {summary: netmon has had no baseline for a day. Its page says what holds up the learning.}

  - name: few links watched, against a quiet spell
    interval: 1m
    input_series:
      - {series: 'netmon_links_watched_ratio{instance="bad"}', values: 0.2x60}
      - {series: 'netmon_links_watched_ratio{instance="good"}', values: 0.9x20 0.2x40}
    alert_rule_test:
      - alertname: NetmonFewLinksWatched
        eval_time: 1h
        exp_alerts:
          - exp_labels: {instance: bad, service: netmon, severity: warning}
            exp_annotations: {summary: netmon would notice the loss of only 20% of the links.}

  - name: overload, against topics that are left out on purpose
    interval: 1m
    input_series:
      - {series: 'netmon_dropped_total{instance="bad", reason="overload"}', values: 0+100x15}
      - {series: 'netmon_dropped_total{instance="good", reason="excluded"}', values: 0+100x15}
    alert_rule_test:
      - alertname: NetmonOverloaded
        eval_time: 15m
        exp_alerts:
          - exp_labels: {instance: bad, service: netmon, severity: warning}
            exp_annotations:
              summary: netmon drops readings because it cannot keep up. Give it fewer topics, or split the site.

  - name: fits behind and failing, against one mishap
    interval: 1m
    input_series:
      - {series: 'netmon_fits_skipped_total{instance="bad"}', values: 0+1x70}
      - {series: 'netmon_fits_skipped_total{instance="good"}', values: 0 5x70}
      - {series: 'netmon_fits_failed_total{instance="bad"}', values: 0+1x70}
      - {series: 'netmon_fits_failed_total{instance="good"}', values: 0 1x70}
      - {series: 'netmon_workers_failing{instance="no cluster"}', values: 1x70}
    alert_rule_test:
      - alertname: NetmonFitsBehind
        eval_time: 65m
        exp_alerts:
          - exp_labels: {instance: bad, service: netmon, severity: warning}
            exp_annotations:
              summary: netmon's fits take longer than their schedule allows. Raise `every`, or add workers.
      - alertname: NetmonFitsFailing
        eval_time: 65m
        exp_alerts:
          - exp_labels: {instance: bad, service: netmon, severity: warning}
            exp_annotations: &failing {summary: netmon's fits or its workers keep failing. Its log says why.}
          - exp_labels: {instance: no cluster, service: netmon, severity: warning}
            exp_annotations: *failing

  - name: a full disk
    interval: 1m
    input_series:
      - {series: 'netmon_state_failing{instance="bad"}', values: 1x5}
      - {series: 'netmon_state_failing{instance="good"}', values: 1 1 0 0 1 1}
    alert_rule_test:
      - alertname: NetmonStateNotSaved
        eval_time: 5m
        exp_alerts:
          - exp_labels: {instance: bad, service: netmon, severity: critical}
            exp_annotations: {summary: netmon cannot save its state. Check the disk.}

  - name: a dead receiver, against one failed test
    interval: 1m
    input_series:
      - {series: 'netmon_delivery_failing{subscription="bad"}', values: 0 1x10}
      - {series: 'netmon_delivery_failures_total{subscription="bad"}', values: 0+1x10}
      - {series: 'netmon_delivery_dropped_total{subscription="bad"}', values: 0x8 3 3}
      - {series: 'netmon_delivery_failing{subscription="good"}', values: 0 1x10}
      - {series: 'netmon_delivery_failures_total{subscription="good"}', values: 0 1x10}
      - {series: 'netmon_delivery_dropped_total{subscription="good"}', values: 3x10}
    alert_rule_test:
      - alertname: NetmonDeliveriesFailing
        eval_time: 10m
        exp_alerts:
          - exp_labels: {subscription: bad, service: netmon, severity: critical}
            exp_annotations: {summary: netmon cannot deliver alerts to bad. `netmon alerts test` says why.}
      - alertname: NetmonAlertsDropped
        eval_time: 10m
        exp_alerts:
          - exp_labels: {subscription: bad, service: netmon, severity: warning}
            exp_annotations: {summary: "Alerts for bad were refused as invalid, or overflowed their queue."}
