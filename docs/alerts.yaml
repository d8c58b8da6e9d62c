# Prometheus alerting rules for Flotilla. The thresholds are starting points.
# See docs/reference/hub.md#metrics.
groups:
  - name: flotilla
    rules:
      - alert: FlotillaHubDown
        expr: absent(flotilla_redis_up)
        for: 2m
        labels: { severity: critical }
        annotations: { summary: No hub answers. Members keep running what they have. }
      - alert: FlotillaRedisDown
        expr: max(flotilla_redis_up) == 0
        for: 2m
        labels: { severity: critical }
        annotations: { summary: No hub can read Redis. }
      - alert: FlotillaClusterNotReady
        expr: max by (cluster) (flotilla_cluster_ready) == 0
        for: 5m
        labels: { severity: critical }
        annotations: { summary: '{{ $labels.cluster }} is down, or no agent serves it.' }
      - alert: FlotillaQueueStuck
        expr: |
          max by (cluster) (flotilla_queue_oldest_age_seconds) > 300
          and max by (cluster) (flotilla_cluster_ready) == 1
        labels: { severity: warning }
        annotations: { summary: 'A change has waited for over 5 minutes to reach {{ $labels.cluster }}.' }
      - alert: FlotillaAppliesSlow
        expr: histogram_quantile(0.95, sum by (cluster, le) (rate(flotilla_apply_duration_seconds_bucket[15m]))) > 30
        for: 15m
        labels: { severity: warning }
        annotations: { summary: 'Changes take over 30 s to reach {{ $labels.cluster }}.' }
      - alert: FlotillaWorksFailing
        expr: max by (cluster, state) (flotilla_works{state=~"Failed|Retrying"}) > 0
        for: 10m
        labels: { severity: warning }
        annotations: { summary: '{{ $value }} Works are {{ $labels.state }} on {{ $labels.cluster }}.' }
      - alert: FlotillaDrift
        expr: max by (cluster) (flotilla_drifted_works) > 0
        for: 30m
        labels: { severity: warning }
        annotations: { summary: '{{ $labels.cluster }} has drift that is not being repaired.' }
      - alert: FlotillaRivalWriter
        expr: |
          sum by (cluster) (increase(flotilla_drift_repairs_total[15m]) + increase(flotilla_conflicts_total[15m])) > 50
        labels: { severity: warning }
        annotations: { summary: 'Something else keeps writing the same objects on {{ $labels.cluster }}.' }
      - alert: FlotillaRemovalsHeld
        expr: max by (cluster) (flotilla_held_removals) > 0
        for: 15m
        labels: { severity: warning }
        annotations: { summary: 'The deletion brake holds {{ $value }} removals on {{ $labels.cluster }}.' }
      - alert: FlotillaRolloutStopped
        expr: max by (namespace, name, phase) (flotilla_rollout_phase{phase=~"Failed|RolledBack|Blocked"}) == 1
        for: 5m
        labels: { severity: warning }
        annotations: { summary: 'The rollout {{ $labels.name }} is {{ $labels.phase }}.' }
      - alert: FlotillaSuspended
        expr: max by (scope) (flotilla_suspensions) > 0
        for: 2h
        labels: { severity: warning }
        annotations: { summary: 'A suspension, or the pause after a restore, has not been lifted.' }
