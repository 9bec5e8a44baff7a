// Package database keeps collections of compressed documents, and an index of
// their terms, in SQLite or PostgreSQL. It knows nothing of what they hold.
// It also keeps vectors, and has sqlite-vec or pgvector search them.
package database

import (
	"context"
	"database/sql"
	"errors"
	"log/slog"
	"strings"
	"sync/atomic"
	"time"
)

// How long one call waits for the database before it fails with ErrUnavailable.
const (
	readTimeout  = 10 * time.Second
	writeTimeout = 30 * time.Second
)

// DB is a database. It is safe for concurrent use.
type DB struct {
	// engine is an interface so that no driver's type is reachable from DB,
	// which would slow the compiling of every package that imports this one.
	engine engine
	schema schema
	log    *slog.Logger
	guard  func(context.Context) (owner string, err error)

	vectors *vectorStore // nil in the DB that is one

	migrating chan struct{} // a lock that a caller can give up waiting for
	migrated  atomic.Bool
	hasRoom   atomic.Pointer[func() bool]
}

// engine is all that differs between SQLite and PostgreSQL.
type engine interface {
	name() string
	// address says where the database is, without credentials.
	address() string
	readers() *sql.DB
	writers() *sql.DB
	// lockSchema keeps other processes from migrating until unlock is called.
	lockSchema(ctx context.Context) (unlock func(), err error)
	// lockApp makes tx the app's only writer until it ends.
	lockApp(ctx context.Context, tx *sql.Tx, app string) error
	// committed is called after each transaction.
	committed(ctx context.Context)
	// keyIn returns a condition that the column "key" is one of keys, and its argument, $1.
	keyIn(keys [][]byte) (condition string, argument any)
	insertDocuments(ctx context.Context, tx *sql.Tx, rows []row) error
	insertTerms(ctx context.Context, tx *sql.Tx, keys [][]byte) error
	// footprint estimates the disk that a row with an indexed key takes.
	footprint(table table, key, rest int) int64
	size(ctx context.Context) (int64, error)
	reclaim(ctx context.Context) (more bool, err error)
	scrub(ctx context.Context) error
	isFull(err error) bool
	// forVectors returns new pools for vectors, and how many searches may run at once.
	forVectors() (_ engine, _ vectorDialect, searches int, _ error)
}

// Open returns the database at url, which is sqlite:PATH or postgres://….
// It only checks the URL: the first use connects and migrates.
func Open(url string, log *slog.Logger) (*DB, error) {
	url = strings.TrimSpace(url)
	scheme, rest, _ := strings.Cut(url, ":")
	db := &DB{schema: documentSchema, log: log, migrating: make(chan struct{}, 1)}
	var err error
	switch strings.ToLower(scheme) {
	case "sqlite":
		db.engine, err = openSQLite(strings.TrimPrefix(rest, "//"))
	case "postgres", "postgresql":
		db.engine, err = openPostgres("postgres:" + rest)
	default:
		err = errors.New("a database URL starts with sqlite: or postgres://")
	}
	if err == nil {
		err = db.openVectors()
	}
	if err != nil {
		return nil, err
	}
	return db, nil
}

// Close closes the connections.
func (db *DB) Close() error {
	vectors := db.vectors.db.engine
	return errors.Join(db.engine.readers().Close(), db.engine.writers().Close(), vectors.readers().Close(), vectors.writers().Close())
}

// Engine returns "sqlite" or "postgres".
func (db *DB) Engine() string { return db.engine.name() }

// String returns the database's URL without credentials or options.
func (db *DB) String() string { return db.engine.address() }

// ID returns the random name that the database got when it was created, or
// that of the database it was copied from. It always asks the database.
func (db *DB) ID(ctx context.Context) (id string, err error) {
	err = db.run(ctx, readTimeout, func(ctx context.Context) error {
		return db.engine.readers().QueryRowContext(ctx, `SELECT value FROM properties WHERE name = 'id'`).Scan(&id)
	})
	return id, err
}

// run is runUnguarded, if the guard allows it.
func (db *DB) run(ctx context.Context, timeout time.Duration, use func(context.Context) error) error {
	if _, err := db.askGuard(ctx); err != nil {
		return err
	}
	return db.runUnguarded(ctx, timeout, use)
}

// runUnguarded calls use on a migrated database, within a time limit, and classifies its error.
func (db *DB) runUnguarded(ctx context.Context, timeout time.Duration, use func(context.Context) error) error {
	limited, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	err := db.migrate(limited)
	if err == nil {
		err = use(limited)
	}
	return db.classify(ctx, err)
}

// read runs a query outside any transaction, and calls scan for each row.
func (db *DB) read(ctx context.Context, scan func(*sql.Rows) error, query string, args ...any) error {
	return db.run(ctx, readTimeout, func(ctx context.Context) error {
		return eachRow(ctx, db.engine.readers(), scan, query, args...)
	})
}

type querier interface {
	QueryContext(ctx context.Context, query string, args ...any) (*sql.Rows, error)
}

func eachRow(ctx context.Context, q querier, scan func(*sql.Rows) error, query string, args ...any) error {
	rows, err := q.QueryContext(ctx, query, args...)
	if err != nil {
		return err
	}
	defer rows.Close()
	for rows.Next() {
		if err := scan(rows); err != nil {
			return err
		}
	}
	return rows.Err()
}
