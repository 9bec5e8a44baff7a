# duepost on one server, behind Caddy. docs/deploy.md has the steps.
name: duepost

x-service: &service
  restart: unless-stopped
  read_only: true
  cap_drop: [ALL]
  security_opt: [no-new-privileges:true]
  logging:
    driver: local # which rotates

x-health: &health
  interval: 5s
  timeout: 5s
  start_period: 5m # a large store takes a while to load

x-valkey: &valkey
  <<: *service
  image: ${VALKEY_IMAGE:-valkey/valkey:9.1-alpine}
  user: valkey
  entrypoint: [sh, /start-valkey.sh]
  networks: [stores]
  healthcheck:
    <<: *health
    test: [CMD, valkey-cli, -e, ping]

# Durations add up: "25s10s" is ten seconds more than duepost may take.
x-stop-grace: &stop-grace ${SHUTDOWN_GRACE:-25s}10s

services:
  caddy:
    <<: *service
    image: ${CADDY_IMAGE:-caddy:2.11-alpine}
    entrypoint: [sh, /start-caddy.sh]
    cap_add: [NET_BIND_SERVICE]
    environment:
      BASE_URL: ${BASE_URL:?set it in .env to this server's address, such as https://duepost.example.com}
    ports: ["80:80", "443:443"]
    networks:
      front:
        ipv4_address: &caddy-address ${NETWORK_PREFIX:-10.203.84}.2
    volumes:
      - ./deploy/start-caddy.sh:/start-caddy.sh:ro
      - ./deploy/Caddyfile:/etc/caddy/Caddyfile:ro
      - certificates:/data
    stop_grace_period: *stop-grace
    healthcheck:
      <<: *health
      test: [CMD, wget, -q, --spider, "http://127.0.0.1:2020"]

  duepost:
    <<: *service
    image: duepost
    build:
      context: .
      pull: true # the newest patch of Go
    pull_policy: never
    env_file: .env
    environment:
      # duepost needs one of the first two, and says so. A restore brings the rest.
      ADMIN_TOKEN: ${ADMIN_TOKEN:-}
      HTTP_TOKENS: ${HTTP_TOKENS:-}
      SIGNING_KEYS: ${SIGNING_KEYS:-}
      LISTEN_ADDR: ":8080"
      REDIS_URL: redis://:${STORE_PASSWORD}@store:6379
      CACHE_REDIS_URL: redis://:${CACHE_PASSWORD}@cache:6379
      DATABASE_URL: ${DATABASE_URL:-sqlite:/data/duepost.db}
      TRUSTED_PROXIES: *caddy-address
    networks: [front, stores]
    volumes:
      - database:/data
    tmpfs: [/tmp] # where `import -` checks its input
    depends_on:
      store: { condition: service_healthy }
      cache: { condition: service_started }
    stop_grace_period: *stop-grace
    healthcheck:
      <<: *health
      test: [CMD, duepost, health]

  # What must last: on disk before it is acknowledged, and never evicted.
  store:
    <<: *valkey
    command: --appendonly yes --appendfsync always --maxmemory-policy noeviction
    environment:
      REDISCLI_AUTH: ${STORE_PASSWORD:?run duepost init, as docs/deploy.md shows}
      MAX_MEMORY: ${STORE_MAX_MEMORY:-512MiB}
    volumes:
      - ./deploy/start-valkey.sh:/start-valkey.sh:ro
      - store:/data

  # What may be lost: in memory only, and evicted when that is full.
  cache:
    <<: *valkey
    command: --appendonly no --maxmemory-policy allkeys-lru
    environment:
      REDISCLI_AUTH: ${CACHE_PASSWORD:?run duepost init, as docs/deploy.md shows}
      MAX_MEMORY: ${CACHE_MAX_MEMORY:-256MiB}
    volumes:
      - ./deploy/start-valkey.sh:/start-valkey.sh:ro

networks:
  front:
    ipam:
      config:
        - subnet: ${NETWORK_PREFIX:-10.203.84}.0/24
          gateway: ${NETWORK_PREFIX:-10.203.84}.1
          # Without Caddy's address, so that no other container is ever given it.
          ip_range: ${NETWORK_PREFIX:-10.203.84}.128/25
  stores:
    internal: true

volumes:
  store:
  database:
  certificates:
