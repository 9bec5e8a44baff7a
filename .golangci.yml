version: "2"

run:
  tests: true
  build-tags:
    - deploy
    - packaging
    - tmpfs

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
          files: ["${base-path}/api/**", "!$test"]
          deny:
            - { pkg: github.com/duepost/duepost/delivery, desc: see docs/architecture.md }
            - { pkg: github.com/duepost/duepost/scheduler, desc: see docs/architecture.md }
        delivery:
          files: ["${base-path}/delivery/**", "!$test"]
          deny:
            - { pkg: github.com/duepost/duepost/api, desc: see docs/architecture.md }
            - { pkg: github.com/duepost/duepost/scheduler, desc: see docs/architecture.md }
            - { pkg: github.com/duepost/duepost/workflow, desc: see docs/architecture.md }
        below:
          files: ["${base-path}/scheduler/**", "${base-path}/workflow/**", "${base-path}/internal/store/**", "!$test"]
          deny:
            - { pkg: github.com/duepost/duepost/api, desc: see docs/architecture.md }
            - { pkg: github.com/duepost/duepost/delivery, desc: see docs/architecture.md }
            - { pkg: github.com/duepost/duepost/scheduler, desc: see docs/architecture.md }
            - { pkg: github.com/duepost/duepost/workflow, desc: see docs/architecture.md }
        redis:
          files: ["$all", "!${base-path}/internal/store/**", "!${base-path}/internal/embedded/**", "!${base-path}/internal/testkit/**", "!${base-path}/bench/**", "!$test"]
          deny:
            - { pkg: github.com/redis/go-redis, desc: only the store knows Redis }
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
