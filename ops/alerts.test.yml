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

  - name: one key is a warning, most keys are critical, and abandoned keys are neither
    interval: 30s
    input_series:
      - { series: 'circuit_breaker_keys{name="one"}', values: 4+0x20 }
      - { series: 'circuit_breaker_open_keys{name="one"}', values: 1+0x20 }
      - { series: 'circuit_breaker_calls_total{name="one", result="rejected"}', values: 0+5x20 }
      - { series: 'circuit_breaker_keys{name="most"}', values: 4+0x20 }
      - { series: 'circuit_breaker_open_keys{name="most"}', values: 3+0x20 }
      - { series: 'circuit_breaker_calls_total{name="most", result="rejected"}', values: 0+5x20 }
      - { series: 'circuit_breaker_keys{name="abandoned"}', values: 1+0x20 }
      - { series: 'circuit_breaker_open_keys{name="abandoned"}', values: 1+0x20 }
      - { series: 'circuit_breaker_calls_total{name="abandoned", result="rejected"}', values: 7+0x20 }
      - { series: 'circuit_breaker_keys{name="unkeyed"}', values: 0+0x20 }
      - { series: 'circuit_breaker_open_keys{name="unkeyed"}', values: 0+0x20 }
      - { series: 'circuit_breaker_calls_total{name="unkeyed", result="rejected"}', values: 0+5x20 }
    alert_rule_test:
      - { eval_time: 1m, alertname: CircuitBreakerKeyNotClosed, exp_alerts: [] }
      - eval_time: 1m30s
        alertname: CircuitBreakerKeyNotClosed
        exp_alerts:
          - exp_labels: { name: one, severity: warning }
            exp_annotations: { summary: Breaker one has 1 key(s) not closed }
          - exp_labels: { name: most, severity: warning }
            exp_annotations: { summary: Breaker most has 3 key(s) not closed }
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
