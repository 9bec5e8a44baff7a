-- +goose Up
CREATE EXTENSION IF NOT EXISTS vector;

CREATE TABLE vector_indexes (
    id         bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    app        text NOT NULL,
    name       bytea NOT NULL,
    dimension  integer NOT NULL,
    similarity text NOT NULL,
    UNIQUE (app, name)
);

-- One without an index has been deleted, and its vectors are being swept.
CREATE TABLE vector_namespaces (
    id       bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    index_id bigint,
    name     bytea NOT NULL,
    vectors  bigint NOT NULL DEFAULT 0,
    bytes    bigint NOT NULL DEFAULT 0,
    UNIQUE (index_id, name)
);

-- Filters read fields, and metadata is as it was given.
CREATE TABLE vectors (
    namespace bigint NOT NULL,
    bytes     bigint NOT NULL,
    norm      double precision NOT NULL,
    key       bytea NOT NULL,
    embedding vector NOT NULL,
    fields    jsonb,
    metadata  bytea,
    data      bytea,
    PRIMARY KEY (namespace, key)
);

-- A search reads every embedding, so it is the last to be moved out of its row.
ALTER TABLE vectors ALTER embedding SET STORAGE MAIN;
