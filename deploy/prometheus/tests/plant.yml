# promtool test rules plant.yml
rule_files: [../rules/plant.yml]

tests:
  - name: a lost link fires at once, lasts through a restart, and resolves
    interval: 1m
    input_series:
      - series: netmon_alert_active{kind="link_lost", source="pump", target="tank", severity="critical", knock_on="false"}
        values: _ 1 stale 1 stale
    alert_rule_test:
      - {alertname: NetmonLinkLost, eval_time: 0m, exp_alerts: []}
      - alertname: NetmonLinkLost
        eval_time: 1m
        exp_alerts: &lost
          - exp_labels: {kind: link_lost, source: pump, target: tank, severity: critical, service: netmon}
            exp_annotations: {summary: pump no longer drives tank.}
      - {alertname: NetmonLinkLost, eval_time: 2m, exp_alerts: *lost}
      - {alertname: NetmonLinkLost, eval_time: 6m, exp_alerts: []}

  - name: each other kind has its own rule
    interval: 1m
    input_series:
      - {series: 'netmon_alert_active{kind="link_appeared", source="a", target="b"}', values: "1"}
      - {series: 'netmon_alert_active{kind="link_changed", source="c", target="d"}', values: "1"}
      - {series: 'netmon_alert_active{kind="signal_stuck", target="e"}', values: "1"}
    alert_rule_test:
      - {alertname: NetmonLinkLost, eval_time: 0m, exp_alerts: []}
      - alertname: NetmonLinkAppeared
        eval_time: 0m
        exp_alerts:
          - exp_labels: {kind: link_appeared, source: a, target: b, service: netmon}
            exp_annotations: {summary: a now drives b.}
      - alertname: NetmonLinkChanged
        eval_time: 0m
        exp_alerts:
          - exp_labels: {kind: link_changed, source: c, target: d, service: netmon}
            exp_annotations: {summary: d responds differently to c.}
      - alertname: NetmonSignalUnhealthy
        eval_time: 0m
        exp_alerts:
          - exp_labels: {kind: signal_stuck, target: e, service: netmon}
            exp_annotations: {summary: e is stuck.}
