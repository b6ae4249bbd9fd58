# Prometheus alert rules for cb. Test them with `promtool test rules alerts.test.yml`.
#
# A failing circuit goes from open to half-open and back at each probe, which would restart a `for`
# on `circuit_breaker_state`. These rules read the time since it was last closed instead.
groups:
  - name: circuit-breakers
    rules:
      - alert: CircuitBreakerNotClosed
        expr: circuit_breaker_unhealthy_seconds >= 60
        labels:
          severity: warning
        annotations: &not_closed
          summary: "Circuit {{ $labels.name }} has not been closed for {{ $value | humanizeDuration }}"

      - alert: CircuitBreakerNotClosed
        expr: circuit_breaker_unhealthy_seconds >= 300
        labels:
          severity: critical
        annotations: *not_closed

      # `open_keys` counts half-open keys too, so a probe does not restart these two. A key that is
      # never called again stays half-open for ever, so both also ask that calls are being rejected.
      - alert: CircuitBreakerKeyNotClosed
        expr: >
          circuit_breaker_open_keys > 0
          and ignoring (result) rate(circuit_breaker_calls_total{result="rejected"}[5m]) > 0
        for: 1m
        labels:
          severity: warning
        annotations:
          summary: "Breaker {{ $labels.name }} has {{ $value }} key(s) not closed"

      # One tenant's outage wakes nobody.
      - alert: CircuitBreakerMostKeysNotClosed
        expr: >
          circuit_breaker_open_keys / circuit_breaker_keys > 0.5
          and ignoring (result) rate(circuit_breaker_calls_total{result="rejected"}[5m]) > 0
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

      - alert: CircuitBreakerManyFallbacks
        expr: sum without (instance, pod) (increase(circuit_breaker_fallbacks_total[1h])) > 100
        labels:
          severity: warning
        annotations:
          summary: "Breaker {{ $labels.name }} fell back over 100 times in the last hour"
