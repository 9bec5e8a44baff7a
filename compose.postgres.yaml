# Adds PostgreSQL to compose.yaml, in place of SQLite. docs/deploy.md has the steps.
services:
  duepost:
    environment:
      DATABASE_URL: postgres://duepost@postgres/duepost
      PGPASSWORD: &password ${DATABASE_PASSWORD:?set it in .env, as docs/deploy.md shows}
    depends_on:
      postgres: { condition: service_started } # duepost does not wait for its database

  postgres:
    image: ${POSTGRES_IMAGE:-pgvector/pgvector:pg17}
    restart: unless-stopped
    user: postgres
    read_only: true
    cap_drop: [ALL]
    security_opt: [no-new-privileges:true]
    logging:
      driver: local
    environment:
      POSTGRES_USER: duepost
      POSTGRES_PASSWORD: *password
      PGDATA: /var/lib/postgresql/data
    networks: [stores]
    tmpfs: [/tmp, "/var/run/postgresql:mode=1777"]
    volumes:
      - postgres:/var/lib/postgresql/data
    healthcheck:
      interval: 5s
      timeout: 5s
      start_period: 5m
      test: [CMD, pg_isready, --host, 127.0.0.1, --username, duepost]

volumes:
  postgres:
