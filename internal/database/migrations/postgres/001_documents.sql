-- +goose Up
CREATE TABLE properties (
    name  text PRIMARY KEY,
    value text NOT NULL
);

INSERT INTO properties VALUES ('id', replace(gen_random_uuid()::text, '-', ''));

CREATE TABLE collections (
    id        bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    app       text NOT NULL,
    name      text NOT NULL,
    position  bytea NOT NULL DEFAULT '',
    bytes     bigint NOT NULL DEFAULT 0,
    documents bigint NOT NULL DEFAULT 0,
    items     bigint NOT NULL DEFAULT 0,
    UNIQUE (app, name)
);

-- Autovacuum runs early and at full speed, so that new rows reuse the space of expired ones.
CREATE TABLE documents (
    time  bigint NOT NULL,
    items bigint NOT NULL,
    bytes bigint NOT NULL,
    key   bytea PRIMARY KEY,
    terms bytea NOT NULL,
    data  bytea NOT NULL
) WITH (
    autovacuum_vacuum_scale_factor = 0.02, autovacuum_vacuum_cost_delay = 0,
    toast.autovacuum_vacuum_scale_factor = 0.02, toast.autovacuum_vacuum_cost_delay = 0
);

-- Both arrive compressed.
ALTER TABLE documents ALTER terms SET STORAGE EXTERNAL, ALTER data SET STORAGE EXTERNAL;

CREATE TABLE terms (
    key bytea PRIMARY KEY
) WITH (autovacuum_vacuum_scale_factor = 0.02, autovacuum_vacuum_cost_delay = 0);
