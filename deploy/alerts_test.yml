# Run by test-alerts.sh. Samples are a minute apart, from minute 0: "1x3" is four
# ones, and "0+60x2" is 0, 60, 120. A check without exp_alerts expects silence.
rule_files: [alerts.yml]

tests:
  - name: a node that stays down is reported, but not a restart or another job
    interval: 1m
    input_series:
      - { series: 'up{job="duepost", instance="a"}', values: 1 0 1 1 0x5 }
      - { series: 'up{job="duepost", instance="b"}', values: 1x9 }
      - { series: 'up{job="other", instance="c"}', values: 0x9 }
    alert_rule_test:
      - { alertname: DuepostDown, eval_time: 1m }
      - alertname: DuepostDown
        eval_time: 6m
        exp_alerts:
          - exp_labels: { severity: critical, job: duepost, instance: a }
            exp_annotations: { summary: duepost cannot be scraped. }

  - name: having no duepost to scrape is reported
    interval: 1m
    input_series:
      - { series: 'up{job="other", instance="c"}', values: 1x9 }
    alert_rule_test:
      - alertname: DuepostDown
        eval_time: 2m
        exp_alerts:
          - exp_labels: { severity: critical, job: duepost }
            exp_annotations: { summary: duepost cannot be scraped. }

  - name: a store that even one node has lost is reported, but not one failed read
    interval: 1m
    input_series:
      - { series: 'duepost_store_up{store="main", shard="0", instance="a"}', values: 1 0 1 0x9 }
      - { series: 'duepost_store_up{store="main", shard="0", instance="b"}', values: 1x12 }
      - { series: 'duepost_store_up{store="main", shard="1", instance="a"}', values: 1x12 }
    alert_rule_test:
      - { alertname: DuepostStoreDown, eval_time: 1m }
      - { alertname: DuepostCacheDown, eval_time: 12m }
      - alertname: DuepostStoreDown
        eval_time: 4m
        exp_alerts:
          - exp_labels: { severity: critical, shard: "0" }
            exp_annotations: { summary: "The store does not answer, so publishes fail and deliveries wait." }

  - name: a cache that is down is only a warning
    interval: 1m
    input_series:
      - { series: 'duepost_store_up{store="cache", shard="0"}', values: 1 0x9 }
    alert_rule_test:
      - { alertname: DuepostStoreDown, eval_time: 6m }
      - { alertname: DuepostCacheDown, eval_time: 5m }
      - alertname: DuepostCacheDown
        eval_time: 6m
        exp_alerts:
          - exp_labels: { severity: warning, shard: "0" }
            exp_annotations: { summary: The cache does not answer. }

  - name: only the app that is refused is reported, and only while it is
    interval: 1m
    input_series:
      - { series: 'duepost_app_accepting{app="shop", instance="a"}', values: 1 0 0 1 }
      - { series: 'duepost_app_accepting{app="shop", instance="b"}', values: 1 0 0 1 }
      - { series: 'duepost_app_accepting{app="blog", instance="a"}', values: 1x3 }
    alert_rule_test:
      - { alertname: DuepostRefusingPublishes, eval_time: 1m }
      - alertname: DuepostRefusingPublishes
        eval_time: 2m
        exp_alerts:
          - exp_labels: { severity: critical, app: shop }
            exp_annotations: { summary: Publishes to shop are being refused. }
      - { alertname: DuepostRefusingPublishes, eval_time: 3m }

  - name: an app that is full or refused under its quota gets a warning, and its history does not count
    interval: 1m
    input_series:
      - { series: 'duepost_app_quota{app="full", quota="store_bytes", instance="a"}', values: 100x5 }
      - { series: 'duepost_app_bytes{app="full", kind="pending", instance="a"}', values: 0 60x4 }
      - { series: 'duepost_app_bytes{app="full", kind="config", instance="a"}', values: 40x5 }
      - { series: 'duepost_app_quota_refusals_total{app="refused", quota="store_bytes", instance="a"}', values: 0 1x4 }
      - { series: 'duepost_app_quota{app="blog", quota="store_bytes", instance="a"}', values: 100x5 }
      - { series: 'duepost_app_bytes{app="blog", kind="pending", instance="a"}', values: 60x5 }
      - { series: 'duepost_app_bytes{app="blog", kind="pending", instance="b"}', values: 60x5 }
      - { series: 'duepost_app_bytes{app="blog", kind="history", instance="a"}', values: 40x5 }
      - { series: 'duepost_app_quota_refusals_total{app="blog", quota="messages_per_second", instance="a"}', values: 0+9x5 }
    alert_rule_test:
      - { alertname: DuepostAppAtStoreQuota, eval_time: 1m }
      - alertname: DuepostAppAtStoreQuota
        eval_time: 2m
        exp_alerts:
          - exp_labels: { severity: warning, app: full }
            exp_annotations: { summary: The app full is at its quota storeBytes. }
          - exp_labels: { severity: warning, app: refused }
            exp_annotations: { summary: The app refused is at its quota storeBytes. }

  - name: one eviction from the store is reported at once, and any number from the cache never
    interval: 1m
    input_series:
      - { series: 'duepost_store_evictions_total{store="main", shard="0", instance="a"}', values: 0x9 1x70 }
      - { series: 'duepost_store_evictions_total{store="main", shard="0", instance="b"}', values: 0x9 1x70 }
      - { series: 'duepost_store_evictions_total{store="cache", shard="0", instance="a"}', values: 0+1000x80 }
    alert_rule_test:
      - { alertname: DuepostStoreEvicting, eval_time: 9m }
      - alertname: DuepostStoreEvicting
        eval_time: 10m
        exp_alerts:
          - exp_labels: { severity: critical, shard: "0" }
            exp_annotations: { summary: "The store has evicted keys, so messages may have been lost." }
      - { alertname: DuepostStoreEvicting, eval_time: 75m }

  - name: a store near refusing is reported, but not one full of history, or a full cache
    interval: 1m
    input_series:
      - { series: 'duepost_store_memory_bytes{store="main", shard="0", instance="a"}', values: 75x9 82x9 }
      - { series: 'duepost_store_memory_bytes{store="main", shard="0", instance="b"}', values: 75x9 82x9 }
      - { series: 'duepost_store_memory_bytes{store="cache", shard="0", instance="a"}', values: 100x19 }
      - { series: 'duepost_store_memory_limit_bytes{store="main", shard="0", instance="a"}', values: 100x19 }
      - { series: 'duepost_store_memory_limit_bytes{store="main", shard="0", instance="b"}', values: 100x19 }
      - { series: 'duepost_store_memory_limit_bytes{store="cache", shard="0", instance="a"}', values: 100x19 }
    alert_rule_test:
      - { alertname: DuepostStoreNearlyFull, eval_time: 14m }
      - alertname: DuepostStoreNearlyFull
        eval_time: 15m
        exp_alerts:
          - exp_labels: { severity: warning, shard: "0" }
            exp_annotations: { summary: The store is 82% full. }

  - name: a stuck message is reported once, and nodes' reports are not added up
    interval: 1m
    input_series:
      - { series: 'duepost_oldest_message_age_seconds{app="shop", instance="a"}', values: 0+60x21 0 }
      - { series: 'duepost_oldest_message_age_seconds{app="shop", instance="b"}', values: 0+60x21 0 }
      - { series: 'duepost_oldest_message_age_seconds{app="blog", instance="a"}', values: 600x22 }
      - { series: 'duepost_oldest_message_age_seconds{app="blog", instance="b"}', values: 600x22 }
    alert_rule_test:
      - { alertname: DuepostOldestMessageTooOld, eval_time: 20m }
      - alertname: DuepostOldestMessageTooOld
        eval_time: 21m
        exp_alerts:
          - exp_labels: { severity: warning, app: shop }
            exp_annotations: { summary: A message of shop has been due for 21m 0s. }
      - { alertname: DuepostOldestMessageTooOld, eval_time: 22m }

  - name: a new dead letter is reported, but not old ones, even by a new node
    interval: 1m
    input_series:
      - { series: 'duepost_messages_dead_lettered_total{app="shop", instance="a"}', values: 7x9 8x20 }
      - { series: 'duepost_messages_dead_lettered_total{app="shop", instance="b"}', values: _x5 7x4 8x20 }
      - { series: 'duepost_messages_dead_lettered_total{app="blog", instance="a"}', values: 500x30 }
    alert_rule_test:
      - { alertname: DuepostDeadLettersGrowing, eval_time: 9m }
      - alertname: DuepostDeadLettersGrowing
        eval_time: 10m
        exp_alerts:
          - exp_labels: { severity: warning, app: shop }
            exp_annotations: { summary: shop has new dead letters. }
      - { alertname: DuepostDeadLettersGrowing, eval_time: 30m }

  - name: a database that one node cannot reach is reported, and then the history that waits for it
    interval: 1m
    input_series:
      - { series: 'duepost_database_up{instance="a"}', values: 1 0x7 1 }
      - { series: 'duepost_database_up{instance="b"}', values: 1x9 }
      - { series: 'duepost_history_lag_seconds{app="shop", instance="a"}', values: 0+60x8 2 }
      - { series: 'duepost_history_lag_seconds{app="blog", instance="a"}', values: 3x9 }
    alert_rule_test:
      - { alertname: DuepostDatabaseDown, eval_time: 2m }
      - alertname: DuepostDatabaseDown
        eval_time: 3m
        exp_alerts:
          - exp_labels: { severity: critical }
            exp_annotations: { summary: "The database does not answer, so history and dead letters wait in the store." }
      - { alertname: DuepostDatabaseDown, eval_time: 9m }
      - { alertname: DuepostHistoryBehind, eval_time: 5m }
      - alertname: DuepostHistoryBehind
        eval_time: 6m
        exp_alerts:
          - exp_labels: { severity: warning, app: shop }
            exp_annotations: { summary: The history of shop has waited 6m 0s for the database. }
      - { alertname: DuepostHistoryBehind, eval_time: 9m }

  - name: history that is dropped or cut short is reported, but not an old loss
    interval: 1m
    input_series:
      - { series: 'duepost_history_dropped_events_total{app="shop"}', values: 0x9 900x70 }
      - { series: 'duepost_history_dropped_events_total{app="blog"}', values: 500x80 }
      - { series: 'duepost_history_shortened{app="shop"}', values: 1x20 0 }
      - { series: 'duepost_history_shortened{app="blog"}', values: 0x21 }
    alert_rule_test:
      - { alertname: DuepostHistoryDropped, eval_time: 9m }
      - alertname: DuepostHistoryDropped
        eval_time: 10m
        exp_alerts:
          - exp_labels: { severity: critical, app: shop }
            exp_annotations: { summary: History of shop was dropped before the database had it. }
      - { alertname: DuepostHistoryDropped, eval_time: 75m }
      - { alertname: DuepostHistoryShortened, eval_time: 14m }
      - alertname: DuepostHistoryShortened
        eval_time: 15m
        exp_alerts:
          - exp_labels: { severity: warning, app: shop }
            exp_annotations: { summary: "For lack of room, the history of shop is shorter than HISTORY_RETENTION." }
      - { alertname: DuepostHistoryShortened, eval_time: 21m }

  - name: backups that go on failing are reported, but not one that a retry mends
    interval: 1m
    input_series:
      - { series: 'duepost_backup_failing{instance="a"}', values: 0 1 0 1x20 0 }
    alert_rule_test:
      - { alertname: DuepostBackupFailing, eval_time: 17m }
      - alertname: DuepostBackupFailing
        eval_time: 18m
        exp_alerts:
          - exp_labels: { severity: critical }
            exp_annotations: { summary: Scheduled backups are failing or late. }
      - { alertname: DuepostBackupFailing, eval_time: 24m }

  - name: only the app whose vectors are near its quota is reported
    interval: 1m
    input_series:
      - { series: 'duepost_vector_bytes{app="shop"}', values: 80 95x9 }
      - { series: 'duepost_vector_limit_bytes{app="shop"}', values: 100x10 }
      - { series: 'duepost_vector_bytes{app="blog"}', values: 95x10 }
      - { series: 'duepost_vector_limit_bytes{app="blog"}', values: 1000x10 }
    alert_rule_test:
      - { alertname: DuepostVectorsNearlyFull, eval_time: 5m }
      - alertname: DuepostVectorsNearlyFull
        eval_time: 6m
        exp_alerts:
          - exp_labels: { severity: warning, app: shop }
            exp_annotations: { summary: The vectors of shop take 95% of its quota vectorBytes. }

  - name: scrapes that go on leaving apps out are reported
    interval: 1m
    input_series:
      - { series: 'duepost_scrape_incomplete{instance="a"}', values: 0 1x20 }
      - { series: 'duepost_scrape_incomplete{instance="b"}', values: 0x21 }
    alert_rule_test:
      - { alertname: DuepostScrapeIncomplete, eval_time: 15m }
      - alertname: DuepostScrapeIncomplete
        eval_time: 16m
        exp_alerts:
          - exp_labels: { severity: warning }
            exp_annotations: { summary: "Scrapes run out of time, so the other rules do not see every app." }
