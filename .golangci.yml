version: "2"

run:
  tests: true
  build-tags:
    - deploy
    - packaging
    - pgvector
    - s3
    - tmpfs
    - upgrade

linters:
  default: standard
  enable:
    - bodyclose
    - depguard
    - errorlint
    - gocritic
    - misspell
    - revive
    - unconvert
  settings:
    depguard:
      rules: # imports point down
        api:
          files:
            - "${base-path}/api/**"
            - "!$test"
          deny:
            - { pkg: github.com/duepost/duepost/delivery, desc: &layers see docs/architecture.md }
            - { pkg: github.com/duepost/duepost/scheduler, desc: *layers }
        delivery:
          files:
            - "${base-path}/delivery/**"
            - "!$test"
          deny:
            - { pkg: github.com/duepost/duepost/api, desc: *layers }
            - { pkg: github.com/duepost/duepost/scheduler, desc: *layers }
            - { pkg: github.com/duepost/duepost/workflow, desc: *layers }
        scheduler:
          files:
            - "${base-path}/scheduler/**"
            - "!$test"
          deny:
            - { pkg: github.com/duepost/duepost/api, desc: *layers }
            - { pkg: github.com/duepost/duepost/delivery, desc: *layers }
        subjects:
          files:
            - "${base-path}/internal/admin/**"
            - "${base-path}/internal/alerts/**"
            - "${base-path}/internal/credentials/**"
            - "${base-path}/internal/deadletters/**"
            - "${base-path}/internal/erasure/**"
            - "${base-path}/internal/groups/**"
            - "${base-path}/internal/history/**"
            - "${base-path}/internal/lanes/**"
            - "${base-path}/internal/pull/**"
            - "${base-path}/internal/schedules/**"
            - "${base-path}/internal/sources/**"
            - "${base-path}/internal/stats/**"
            - "${base-path}/internal/vector/**"
            - "${base-path}/internal/webhooks/**"
            - "${base-path}/workflow/**"
            - "!$test"
          deny:
            - { pkg: github.com/duepost/duepost/api, desc: *layers }
            - { pkg: github.com/duepost/duepost/delivery, desc: *layers }
            - { pkg: github.com/duepost/duepost/scheduler, desc: *layers }
            - { pkg: github.com/duepost/duepost/internal/backup, desc: *layers }
            - { pkg: github.com/duepost/duepost/internal/node, desc: *layers }
            - { pkg: github.com/duepost/duepost/internal/subjects, desc: *layers }
        engine:
          files:
            - "${base-path}/internal/blocks/**"
            - "${base-path}/internal/queue/**"
            - "!$test"
          list-mode: lax
          deny: [{ pkg: github.com/duepost/duepost, desc: *layers }]
          allow:
            - github.com/duepost/duepost/internal/apps
            - github.com/duepost/duepost/internal/auth
            - github.com/duepost/duepost/internal/blocks
            - github.com/duepost/duepost/internal/budget
            - github.com/duepost/duepost/internal/database
            - github.com/duepost/duepost/internal/loop
            - github.com/duepost/duepost/internal/message
            - github.com/duepost/duepost/internal/redisx
            - github.com/duepost/duepost/internal/destination
        standalone:
          files:
            - "${base-path}/internal/kv/**"
            - "${base-path}/internal/limits/**"
            - "${base-path}/internal/once/**"
            - "${base-path}/internal/topics/**"
            - "!$test"
          list-mode: lax
          deny: [{ pkg: github.com/duepost/duepost, desc: *layers }]
          allow:
            - github.com/duepost/duepost/internal/apps
            - github.com/duepost/duepost/internal/auth
            - github.com/duepost/duepost/internal/budget
            - github.com/duepost/duepost/internal/loop
            - github.com/duepost/duepost/internal/message
            - github.com/duepost/duepost/internal/redisx
        apps:
          files:
            - "${base-path}/internal/apps/**"
            - "!$test"
          list-mode: lax
          deny: [{ pkg: github.com/duepost/duepost, desc: *layers }]
          allow:
            - github.com/duepost/duepost/internal/auth
            - github.com/duepost/duepost/internal/database
            - github.com/duepost/duepost/internal/loop
            - github.com/duepost/duepost/internal/message
            - github.com/duepost/duepost/internal/redisx
            - github.com/duepost/duepost/signing
        redisx:
          files:
            - "${base-path}/internal/redisx/**"
            - "!$test"
          list-mode: lax
          deny: [{ pkg: github.com/duepost/duepost, desc: *layers }]
          allow:
            - github.com/duepost/duepost/internal/budget
            - github.com/duepost/duepost/internal/loop
            - github.com/duepost/duepost/internal/redisx
        database:
          files:
            - "${base-path}/internal/database/**"
            - "!$test"
          list-mode: lax
          deny: [{ pkg: github.com/duepost/duepost, desc: *layers }]
          allow:
            - github.com/duepost/duepost/internal/vector/filter
        sql:
          files: ["$all", "!${base-path}/internal/database/**", "!${base-path}/internal/testkit/**", "!${base-path}/bench/**", "!$test"]
          deny:
            - { pkg: database/sql, desc: &drivers only internal/database knows SQL }
            - { pkg: github.com/jackc/pgx, desc: *drivers }
            - { pkg: modernc.org/sqlite, desc: *drivers }
        redis:
          files: ["$all", "!${base-path}/internal/redisx/**", "!${base-path}/internal/embedded/**", "!${base-path}/internal/testkit/**", "!${base-path}/bench/**", "!$test"]
          deny:
            - { pkg: github.com/redis/go-redis, desc: only redisx knows the client }
  exclusions:
    presets:
      - std-error-handling
    paths:
      - node_modules

formatters:
  enable:
    - gofmt
    - goimports
  settings:
    goimports:
      local-prefixes:
        - github.com/duepost/duepost
  exclusions:
    paths:
      - node_modules

issues:
  max-issues-per-linter: 0
  max-same-issues: 0
