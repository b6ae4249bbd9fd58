rule_files: [alerts.yml]
evaluation_interval: 30s

tests:
  - name: failed probes do not restart the clock, and closing ends the alerts
    interval: 30s
    input_series:
      - series: circuit_breaker_unhealthy_seconds{name="payments"}
        values: 0+30x12 0 0
      - series: circuit_breaker_state{name="payments", state="open"}
        values: 1 0 1 0 1 0 1 0 1 0 1 0 1 0 0
      - series: circuit_breaker_calls_total{name="payments", result="rejected"}
        values: 0+5x14
      - series: circuit_breaker_calls_total{name="recovers", result="rejected"}
        values: 0+5x14
      - series: circuit_breaker_unhealthy_seconds{name="recovers"}
        values: 0 30 0 30 0 30 0 30 0 30 0 30 0 30 0
    alert_rule_test:
      - { eval_time: 30s, alertname: CircuitBreakerNotClosed, exp_alerts: [] }
      - eval_time: 1m
        alertname: CircuitBreakerNotClosed
        exp_alerts:
          - exp_labels: { name: payments, severity: warning }
            exp_annotations: { summary: Circuit payments has not been closed for 1m 0s }
      - eval_time: 4m30s
        alertname: CircuitBreakerNotClosed
        exp_alerts:
          - exp_labels: { name: payments, severity: warning }
            exp_annotations: { summary: Circuit payments has not been closed for 4m 30s }
      - eval_time: 5m
        alertname: CircuitBreakerNotClosed
        exp_alerts:
          - exp_labels: { name: payments, severity: warning }
            exp_annotations: { summary: Circuit payments has not been closed for 5m 0s }
          - exp_labels: { name: payments, severity: critical }
            exp_annotations: { summary: Circuit payments has not been closed for 5m 0s }
      - { eval_time: 6m30s, alertname: CircuitBreakerNotClosed, exp_alerts: [] }

  - name: a circuit with no traffic or in shadow raises nothing, and a throttled one only warns
    interval: 1m
    input_series:
      - { series: 'circuit_breaker_unhealthy_seconds{name="idle"}', values: 0+60x30 }
      - { series: 'circuit_breaker_calls_total{name="idle", result="failure"}', values: 0 5+0x29 }
      - { series: 'circuit_breaker_unhealthy_seconds{name="shadow"}', values: 0+60x30 }
      - { series: 'circuit_breaker_calls_total{name="shadow", result="failure"}', values: 0+5x30 }
      - { series: 'circuit_breaker_unhealthy_seconds{name="quota"}', values: 0+60x30 }
      - { series: 'circuit_breaker_calls_total{name="quota", result="failure"}', values: 0+5x30 }
      - { series: 'circuit_breaker_shadow{name="shadow"}', values: 1+0x30 }
      - { series: 'circuit_breaker_shadow{name="quota"}', values: 0+0x30 }
      - { series: 'circuit_breaker_throttled{name="quota"}', values: 1+0x19 0+0x10 }
    alert_rule_test:
      - eval_time: 5m
        alertname: CircuitBreakerNotClosed
        exp_alerts:
          - exp_labels: { name: quota, severity: warning }
            exp_annotations: { summary: Circuit quota has not been closed for 5m 0s }
      - eval_time: 23m
        alertname: CircuitBreakerNotClosed
        exp_alerts:
          - exp_labels: { name: quota, severity: warning }
            exp_annotations: { summary: Circuit quota has not been closed for 23m 0s }
      - eval_time: 25m
        alertname: CircuitBreakerNotClosed
        exp_alerts:
          - exp_labels: { name: quota, severity: warning }
            exp_annotations: { summary: Circuit quota has not been closed for 25m 0s }
          - exp_labels: { name: quota, severity: critical }
            exp_annotations: { summary: Circuit quota has not been closed for 25m 0s }

  - name: a breaker that stays cut off from its fleet is a warning
    interval: 1m
    input_series:
      - { series: 'circuit_breaker_cut_off{name="alone"}', values: 1+0x5 }
      - { series: 'circuit_breaker_cut_off{name="blip"}', values: 1 0 1 0 1 0 }
    alert_rule_test:
      - { eval_time: 1m, alertname: CircuitBreakerCutOff, exp_alerts: [] }
      - eval_time: 4m
        alertname: CircuitBreakerCutOff
        exp_alerts:
          - exp_labels: { name: alone, severity: warning }
            exp_annotations: { summary: "Breaker alone cannot reach its fleet, and is deciding alone" }

  - name: one key or throttled keys are a warning, most keys are critical, and abandoned keys are neither
    interval: 30s
    input_series:
      - { series: 'circuit_breaker_keys{name="one"}', values: 4+0x20 }
      - { series: 'circuit_breaker_troubled_keys{name="one", condition="outage"}', values: 1+0x20 }
      - { series: 'circuit_breaker_rejections_total{name="one", cause="circuit"}', values: 0+5x20 }
      - { series: 'circuit_breaker_calls_total{name="one", result="failure"}', values: 0+5x20 }
      - { series: 'circuit_breaker_keys{name="most"}', values: 4+0x20 }
      - { series: 'circuit_breaker_troubled_keys{name="most", condition="outage"}', values: 3+0x20 }
      - { series: 'circuit_breaker_rejections_total{name="most", cause="circuit"}', values: 0+5x20 }
      - { series: 'circuit_breaker_calls_total{name="most", result="failure"}', values: 0+5x20 }
      - { series: 'circuit_breaker_keys{name="quota"}', values: 4+0x20 }
      - { series: 'circuit_breaker_troubled_keys{name="quota", condition="throttled"}', values: 4+0x20 }
      - { series: 'circuit_breaker_rejections_total{name="quota", cause="circuit"}', values: 0+5x20 }
      - { series: 'circuit_breaker_calls_total{name="quota", result="failure"}', values: 0+5x20 }
      - { series: 'circuit_breaker_keys{name="abandoned"}', values: 1+0x20 }
      - { series: 'circuit_breaker_troubled_keys{name="abandoned", condition="idle"}', values: 1+0x20 }
      - { series: 'circuit_breaker_rejections_total{name="abandoned", cause="circuit"}', values: 7+0x20 }
      - { series: 'circuit_breaker_calls_total{name="abandoned", result="failure"}', values: 0+5x20 }
      - { series: 'circuit_breaker_keys{name="shadow"}', values: 1+0x20 }
      - { series: 'circuit_breaker_troubled_keys{name="shadow", condition="shadow"}', values: 1+0x20 }
      - { series: 'circuit_breaker_rejections_total{name="shadow", cause="circuit"}', values: 0+0x20 }
      - { series: 'circuit_breaker_calls_total{name="shadow", result="failure"}', values: 0+5x20 }
      - { series: 'circuit_breaker_keys{name="unkeyed"}', values: 0+0x20 }
      - { series: 'circuit_breaker_troubled_keys{name="unkeyed", condition="outage"}', values: 0+0x20 }
      - { series: 'circuit_breaker_rejections_total{name="unkeyed", cause="circuit"}', values: 0+5x20 }
      - { series: 'circuit_breaker_calls_total{name="unkeyed", result="failure"}', values: 0+5x20 }
    alert_rule_test:
      - { eval_time: 1m, alertname: CircuitBreakerKeyNotClosed, exp_alerts: [] }
      - eval_time: 1m30s
        alertname: CircuitBreakerKeyNotClosed
        exp_alerts:
          - exp_labels: { name: one, severity: warning }
            exp_annotations: { summary: Breaker one has 1 key(s) not closed }
          - exp_labels: { name: most, severity: warning }
            exp_annotations: { summary: Breaker most has 3 key(s) not closed }
          - exp_labels: { name: quota, severity: warning }
            exp_annotations: { summary: Breaker quota has 4 key(s) not closed }
      - { eval_time: 5m, alertname: CircuitBreakerMostKeysNotClosed, exp_alerts: [] }
      - eval_time: 5m30s
        alertname: CircuitBreakerMostKeysNotClosed
        exp_alerts:
          - exp_labels: { name: most, severity: critical }
            exp_annotations: { summary: 75% of the keys of most are not closed }

  - name: over half of calls are rejected
    interval: 30s
    input_series:
      - { series: 'circuit_breaker_calls_total{name="over", result="rejected"}', values: 0+60x20 }
      - { series: 'circuit_breaker_calls_total{name="over", result="success"}', values: 0+30x20 }
      - { series: 'circuit_breaker_calls_total{name="over", result="failure"}', values: 0+10x20 }
      - { series: 'circuit_breaker_calls_total{name="half", result="rejected"}', values: 0+50x20 }
      - { series: 'circuit_breaker_calls_total{name="half", result="success"}', values: 0+50x20 }
      - { series: 'circuit_breaker_calls_total{name="idle", result="rejected"}', values: 0+0x20 }
    alert_rule_test:
      - { eval_time: 1m, alertname: CircuitBreakerRejectingCalls, exp_alerts: [] }
      - eval_time: 6m
        alertname: CircuitBreakerRejectingCalls
        exp_alerts:
          - exp_labels: { name: over, severity: warning }
            exp_annotations: { summary: Breaker over rejects 60% of calls }

  - name: fallbacks add up over instances and restarts
    interval: 1m
    input_series:
      - { series: 'circuit_breaker_fallbacks_total{name="many", instance="a"}', values: 0+1x60 60+0x70 }
      - { series: 'circuit_breaker_fallbacks_total{name="many", instance="b"}', values: 0+1x30 1+1x29 30+0x70 }
      - { series: 'circuit_breaker_fallbacks_total{name="few", instance="a"}', values: 5000+1x130 }
    alert_rule_test:
      - { eval_time: 45m, alertname: CircuitBreakerManyFallbacks, exp_alerts: [] }
      - eval_time: 1h
        alertname: CircuitBreakerManyFallbacks
        exp_alerts:
          - exp_labels: { name: many, severity: warning }
            exp_annotations: { summary: Breaker many fell back over 100 times in the last hour }
      - { eval_time: 2h, alertname: CircuitBreakerManyFallbacks, exp_alerts: [] }
