# Prometheus rules. The chart puts them in a PrometheusRule; without the operator, load this file as it is.
groups:
  - name: gangway
    rules:
      - alert: GangwayNoLeader
        expr: max(gangway_leader) == 0 or absent(gangway_leader)
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: No replica of Gangway leads, so runs that wait are not released.
          description: Run `gangway doctor`.
      - alert: GangwayReviewsFailing
        expr: sum by (hook) (rate(gangway_reviews_total{result="error"}[5m])) > 0
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: Gangway cannot answer some reviews, so steps may fail.
          description: Its log has the cause for each.
      - alert: GangwayReviewsSlow
        expr: histogram_quantile(0.99, sum by (le) (rate(gangway_review_duration_seconds_bucket[5m]))) > 0.25
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: Gangway slows down the creation of pods.
          description: Check whether its pods are short of CPU.
      - alert: GangwayRefusesRequests
        expr: sum by (reason) (rate(gangway_refused_requests_total[5m])) > 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: Gangway keeps refusing requests before it reads them.
          description: Check that only the API server can reach its webhook port.
      - alert: GangwayReconcilesFailing
        expr: sum(rate(gangway_reconcile_errors_total[5m])) / sum(rate(gangway_reconciles_total[5m])) > 0.1
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: More than a tenth of Gangway's passes over a run fail.
          description: Run `gangway doctor`, and read the leader's log.
      - alert: GangwayApiErrors
        expr: >-
          sum(rate(gangway_api_requests_total{code=~"0|401|403|429|5.."}[5m]))
          / sum(rate(gangway_api_requests_total[5m])) > 0.1
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: More than a tenth of Gangway's requests to the API server fail.
          description: Run `gangway doctor` to check its permissions.
      - alert: GangwayCacheStale
        # A silent watch is given up and made again after ten minutes at most.
        expr: max by (resource) (gangway_cache_age_seconds) > 660
        for: 2m
        labels: {severity: warning}
        annotations:
          summary: Gangway decides from an old copy of a resource.
          description: Its log says why the watch fails.
      - alert: GangwayCertificateExpiring
        expr: min by (certificate) (gangway_certificate_expiry_timestamp_seconds) - time() < 86400
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: A certificate of Gangway's expires within a day, and then no step can start.
          description: Renew it, or read in Gangway's log why it has not done so.
      - alert: GangwayBadConfig
        expr: sum(increase(gangway_config_errors_total[1h])) > 0
        labels: {severity: warning}
        annotations:
          summary: Gangway refused a new config, and a replica that restarts will not come up.
          description: Run `gangway doctor` for the lines at fault.
      - alert: GangwayRunsBlocked
        expr: sum by (queue, reason) (gangway_waiting_runs{reason=~"Blocked|SizeUnknown"}) > 0
        for: 30m
        labels: {severity: warning}
        annotations:
          summary: Runs wait for something that will not come by itself.
          description: Run `gangway status -A` for the reason.
