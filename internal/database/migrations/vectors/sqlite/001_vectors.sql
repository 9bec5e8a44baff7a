-- +goose Up
CREATE TABLE vector_indexes (
    id         INTEGER PRIMARY KEY AUTOINCREMENT,
    app        TEXT NOT NULL,
    name       BLOB NOT NULL,
    dimension  INTEGER NOT NULL,
    similarity TEXT NOT NULL,
    UNIQUE (app, name)
) STRICT;

-- One without an index has been deleted, and its vectors are being swept.
CREATE TABLE vector_namespaces (
    id       INTEGER PRIMARY KEY AUTOINCREMENT,
    index_id INTEGER,
    name     BLOB NOT NULL,
    vectors  INTEGER NOT NULL DEFAULT 0,
    bytes    INTEGER NOT NULL DEFAULT 0,
    UNIQUE (index_id, name)
) STRICT;

-- What a search reads comes first. Filters read fields, and metadata is as it was given.
CREATE TABLE vectors (
    namespace INTEGER NOT NULL,
    key       BLOB NOT NULL,
    bytes     INTEGER NOT NULL,
    norm      REAL NOT NULL,
    embedding BLOB NOT NULL,
    fields    BLOB,
    metadata  BLOB,
    data      BLOB,
    UNIQUE (namespace, key)
) STRICT;

-- Lets a search read a namespace in the order of the file.
CREATE INDEX vectors_by_namespace ON vectors (namespace);
