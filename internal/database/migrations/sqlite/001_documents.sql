-- +goose Up
CREATE TABLE properties (
    name  TEXT PRIMARY KEY,
    value TEXT NOT NULL
) STRICT, WITHOUT ROWID;

INSERT INTO properties VALUES ('id', lower(hex(randomblob(16))));

CREATE TABLE collections (
    id        INTEGER PRIMARY KEY AUTOINCREMENT,
    app       TEXT NOT NULL,
    name      TEXT NOT NULL,
    position  BLOB NOT NULL DEFAULT x'',
    bytes     INTEGER NOT NULL DEFAULT 0,
    documents INTEGER NOT NULL DEFAULT 0,
    items     INTEGER NOT NULL DEFAULT 0,
    UNIQUE (app, name)
) STRICT;

-- Keeps its rowid: without one, a row of over 1 KB would take a whole overflow page.
CREATE TABLE documents (
    key   BLOB NOT NULL UNIQUE,
    time  INTEGER NOT NULL,
    items INTEGER NOT NULL,
    bytes INTEGER NOT NULL,
    terms BLOB NOT NULL,
    data  BLOB NOT NULL
) STRICT;

CREATE TABLE terms (
    key BLOB PRIMARY KEY
) STRICT, WITHOUT ROWID;
