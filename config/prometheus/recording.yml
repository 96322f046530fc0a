# Rates and ratios for each daemon, which the alerts build on.
groups:
  - name: csidhd-recording
    rules:
      - record: instance:csidhd_requests:rate5m
        expr: sum without (call, suite, result) (rate(csidhd_requests_total{call!~"GetStatus|ListKeys"}[5m]))

      - record: instance_path:csidhd_actions:rate5m
        expr: sum without (suite) (rate(csidhd_actions_total[5m]))

      - record: instance_suite:csidhd_request_duration_seconds:p99_5m
        expr: histogram_quantile(0.99, sum without (call) (rate(csidhd_request_duration_seconds_bucket[5m])))

      - record: instance:csidhd_batch_lanes:mean5m
        expr: rate(csidhd_batch_lanes_sum[5m]) / rate(csidhd_batch_lanes_count[5m])

      # Refusals for overload. A bad key is the caller's mistake, and does not count.
      - record: instance:csidhd_shed:rate5m
        expr: sum without (reason) (rate(csidhd_refusals_total{reason=~"QUEUE_FULL|WOULD_MISS_DEADLINE|DEADLINE_PASSED"}[5m]))

      # Refilling the key pool uses only time that requests leave over, so it does not count.
      - record: instance:csidhd_worker_utilisation:ratio5m
        expr: rate(csidhd_worker_busy_seconds_total{work="requests"}[5m]) / ignoring (work) csidhd_workers

      - record: instance_suite:csidhd_pool_misses:ratio5m
        expr: >
          rate(csidhd_pool_requests_total{result="miss"}[5m])
          / ignoring (result) sum without (result) (rate(csidhd_pool_requests_total[5m]))
