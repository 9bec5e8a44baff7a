# Prometheus alert rules for duepost; docs/monitoring.md says what to do about each.
#
# Every node reports the same values, read from the store, so the rules take
# the worst report and never add them up.
groups:
  - name: duepost
    rules:
      - alert: DuepostDown
        expr: up{job="duepost"} == 0 or absent(up{job="duepost"})
        for: 2m
        labels:
          severity: critical
        annotations:
          summary: duepost cannot be scraped.

      - alert: DuepostStoreDown
        expr: min by (shard) (duepost_store_up{store="main"}) == 0
        for: 1m
        labels:
          severity: critical
        annotations:
          summary: The store does not answer, so publishes fail and deliveries wait.

      - alert: DuepostCacheDown
        expr: min by (shard) (duepost_store_up{store="cache"}) == 0
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: The cache does not answer.

      - alert: DuepostRefusingPublishes
        expr: min by (app) (duepost_app_accepting) == 0
        for: 1m
        labels:
          severity: critical
        annotations:
          summary: Publishes to {{ $labels.app }} are being refused.

      # A write that does not fit is refused before the app holds all of its quota.
      - alert: DuepostAppAtStoreQuota
        expr: >-
          sum by (app) (increase(duepost_app_quota_refusals_total{quota="store_bytes"}[5m])) > 0
          or sum by (app) (max by (app, kind) (duepost_app_bytes{kind!="history"}))
          >= max by (app) (duepost_app_quota{quota="store_bytes"})
        for: 1m
        labels:
          severity: warning
        annotations:
          summary: The app {{ $labels.app }} is at its quota storeBytes.

      # The cache is meant to evict. The store never is.
      - alert: DuepostStoreEvicting
        expr: max by (shard) (increase(duepost_store_evictions_total{store="main"}[1h])) > 0
        labels:
          severity: critical
        annotations:
          summary: The store has evicted keys, so messages may have been lost.

      # History gives way from 75%, and publishes are refused from 85%.
      - alert: DuepostStoreNearlyFull
        expr: max by (shard) (duepost_store_memory_bytes{store="main"} / duepost_store_memory_limit_bytes > 0.8)
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: The store is {{ $value | humanizePercentage }} full.

      - alert: DuepostOldestMessageTooOld
        expr: max by (app) (duepost_oldest_message_age_seconds) > 15 * 60
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: A message of {{ $labels.app }} has been due for {{ $value | humanizeDuration }}.

      # The counter, since deleting old dead letters would hide new ones in the gauge.
      - alert: DuepostDeadLettersGrowing
        expr: max by (app) (increase(duepost_messages_dead_lettered_total[15m])) > 0
        labels:
          severity: warning
        annotations:
          summary: "{{ $labels.app }} has new dead letters."

      - alert: DuepostDatabaseDown
        expr: min(duepost_database_up) == 0
        for: 2m
        labels:
          severity: critical
        annotations:
          summary: The database does not answer, so history and dead letters wait in the store.

      - alert: DuepostHistoryBehind
        expr: max by (app) (duepost_history_lag_seconds) > 5 * 60
        labels:
          severity: warning
        annotations:
          summary: The history of {{ $labels.app }} has waited {{ $value | humanizeDuration }} for the database.

      - alert: DuepostHistoryDropped
        expr: max by (app) (increase(duepost_history_dropped_events_total[1h])) > 0
        labels:
          severity: critical
        annotations:
          summary: History of {{ $labels.app }} was dropped before the database had it.

      - alert: DuepostHistoryShortened
        expr: max by (app) (duepost_history_shortened) == 1
        for: 15m
        labels:
          severity: warning
        annotations:
          summary: For lack of room, the history of {{ $labels.app }} is shorter than HISTORY_RETENTION.

      - alert: DuepostBackupFailing
        expr: max(duepost_backup_failing) == 1
        for: 15m
        labels:
          severity: critical
        annotations:
          summary: Scheduled backups are failing or late.

      - alert: DuepostVectorsNearlyFull
        expr: max by (app) (duepost_vector_bytes / duepost_vector_limit_bytes > 0.9)
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: The vectors of {{ $labels.app }} take {{ $value | humanizePercentage }} of its quota vectorBytes.

      - alert: DuepostScrapeIncomplete
        expr: max(duepost_scrape_incomplete) == 1
        for: 15m
        labels:
          severity: warning
        annotations:
          summary: Scrapes run out of time, so the other rules do not see every app.
