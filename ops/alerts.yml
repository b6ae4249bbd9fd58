# Prometheus alert rules for cb. Test them with `promtool test rules alerts.test.yml`.
#
# A failing circuit goes from open to half-open and back at each probe, which would restart a `for`
# on `circuit_breaker_state`. These rules read the time since it was last closed instead.
#
# A tripped circuit that nobody calls stays half-open for ever and harms nobody, so they also ask
# for traffic. A breaker in shadow rejects nothing, and raises none of them.
groups:
  - name: circuit-breakers
    rules:
      - alert: CircuitBreakerNotClosed
        expr: >
          circuit_breaker_unhealthy_seconds >= 60
          and sum without (result) (rate(circuit_breaker_calls_total[3m])) > 0
          unless circuit_breaker_shadow == 1
        labels:
          severity: warning
        annotations: &not_closed
          summary: "Circuit {{ $labels.name }} has not been closed for {{ $value | humanizeDuration }}"

      # A dependency that takes part of the load may do so for days. Only 5 minutes without that page.
      - alert: CircuitBreakerNotClosed
        expr: >
          circuit_breaker_unhealthy_seconds >= 300
          and sum without (result) (rate(circuit_breaker_calls_total[3m])) > 0
          unless circuit_breaker_shadow == 1
          unless max_over_time(circuit_breaker_throttled[5m]) == 1
        labels:
          severity: critical
        annotations: *not_closed

      - alert: CircuitBreakerKeyNotClosed
        expr: >
          sum without (condition) (circuit_breaker_troubled_keys{condition=~"outage|throttled|forced_open"}) > 0
          and ignoring (cause) rate(circuit_breaker_rejections_total{cause="circuit"}[3m]) > 0
        for: 1m
        labels:
          severity: warning
        annotations:
          summary: "Breaker {{ $labels.name }} has {{ $value }} key(s) not closed"

      # One tenant's outage wakes nobody.
      - alert: CircuitBreakerMostKeysNotClosed
        expr: >
          sum without (condition) (circuit_breaker_troubled_keys{condition=~"outage|forced_open"})
          / circuit_breaker_keys > 0.5
          and sum without (result) (rate(circuit_breaker_calls_total[3m])) > 0
          unless circuit_breaker_shadow == 1
        for: 5m
        labels:
          severity: critical
        annotations:
          summary: "{{ $value | humanizePercentage }} of the keys of {{ $labels.name }} are not closed"

      - alert: CircuitBreakerRejectingCalls
        expr: >
          sum without (result) (rate(circuit_breaker_calls_total{result="rejected"}[5m]))
          / sum without (result) (rate(circuit_breaker_calls_total[5m])) > 0.5
        for: 1m
        labels:
          severity: warning
        annotations:
          summary: "Breaker {{ $labels.name }} rejects {{ $value | humanizePercentage }} of calls"

      # It still protects its own process, but hears of no trip and no forced mode from the others.
      - alert: CircuitBreakerCutOff
        expr: circuit_breaker_cut_off == 1
        for: 2m
        labels:
          severity: warning
        annotations:
          summary: "Breaker {{ $labels.name }} cannot reach its fleet, and is deciding alone"

      - alert: CircuitBreakerManyFallbacks
        expr: sum without (instance, pod) (increase(circuit_breaker_fallbacks_total[1h])) > 100
        labels:
          severity: warning
        annotations:
          summary: "Breaker {{ $labels.name }} fell back over 100 times in the last hour"
