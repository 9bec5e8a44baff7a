package database

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"sync/atomic"
)

// vectorStore is the part of a database that keeps vectors. It has connections and a
// schema of its own, so that it holds up nothing else, and it is made by the first write.
type vectorStore struct {
	db      *DB
	dialect vectorDialect
	// searches has room for the queries that may run at once, which leave connections to other reads.
	searches chan struct{}
	// recorded is set once the database has the property that says it has vectors.
	recorded atomic.Bool
	hnsw     hnswBuilder
}

// vectorDialect is all that differs between sqlite-vec and pgvector.
type vectorDialect interface {
	// exists reports whether the store has been made.
	exists(ctx context.Context) (bool, error)
	// explain turns a failure to make the store into ErrNoVectors, if it will last.
	explain(err error) error
	// hasHNSW is a condition on the namespace n.
	hasHNSW() string
	bindValues(s *statement, values []float32) string
	// valuesColumn selects what decodeValues reads.
	valuesColumn() string
	decodeValues(data []byte) ([]float32, error)
	toJSONB(text string) string
	// distance is exact, and is what score takes.
	distance(s *statement, similarity Similarity, values []float32, norm float64) string
	filterDialect
}

var errVectorsMissing = errors.New("its vectors are missing")

func (db *DB) openVectors() error {
	engine, dialect, searches, err := db.engine.forVectors()
	if err != nil {
		return err
	}
	db.vectors = &vectorStore{
		db:      &DB{engine: engine, schema: vectorSchema, log: db.log, migrating: make(chan struct{}, 1)},
		dialect: dialect, searches: make(chan struct{}, searches), hnsw: hnswBuilder{minVectors: HNSWMinVectors},
	}
	return nil
}

// hasVectors reports whether the store of vectors has been made, if the guard allows its use.
func (db *DB) hasVectors(ctx context.Context) (bool, error) {
	if _, err := db.askGuard(ctx); err != nil {
		return false, err
	}
	return db.hasVectorsUnguarded(ctx)
}

// hasVectorsUnguarded fails if a SQLite file has been left behind, which must not read as empty.
func (db *DB) hasVectorsUnguarded(ctx context.Context) (exists bool, err error) {
	if db.vectors.db.migrated.Load() {
		return true, nil
	}
	err = db.runUnguarded(ctx, readTimeout, func(ctx context.Context) error {
		var recorded []string
		if err := eachRow(ctx, db.engine.readers(), appendTo(&recorded), `SELECT value FROM properties WHERE name = 'vectors'`); err != nil {
			return err
		}
		if exists, err = db.vectors.dialect.exists(ctx); err == nil && !exists && len(recorded) > 0 {
			return callerError{fmt.Errorf("%w: %w: put %s back, or make an empty file of that name to go on without them",
				ErrUnavailable, errVectorsMissing, db.vectors.db)}
		}
		return err
	})
	return exists && err == nil, err
}

// readVectors calls use within a time limit, unless there have never been vectors.
func (db *DB) readVectors(ctx context.Context, use func(context.Context, querier) error) error {
	if exists, err := db.hasVectors(ctx); !exists {
		return err
	}
	store := db.vectors.db
	return store.runUnguarded(ctx, readTimeout, func(ctx context.Context) error { return use(ctx, store.engine.readers()) })
}

// writeVectors calls write in a transaction that is the only writer of the app's vectors.
func (db *DB) writeVectors(ctx context.Context, app string, write func(*Tx) error) error {
	owner, err := db.askGuard(ctx)
	if err != nil {
		return err
	}
	// The lock is not the one on the app's collections.
	return db.vectors.db.transact(ctx, "vectors of "+app, func(tx *Tx) error {
		var properties rowQuerier = tx.sql
		if db.Engine() == "sqlite" { // they are in the other file, so SetOwner waits for this one too
			properties = db.engine.readers()
		}
		if err := db.checkOwner(tx.ctx, properties, owner); err != nil {
			return err
		}
		return write(tx)
	})
}

// awaitVectorWriter returns once any transaction that was open on SQLite's file of vectors has ended.
func (db *DB) awaitVectorWriter(ctx context.Context) error {
	if db.Engine() != "sqlite" {
		return nil
	}
	if exists, err := db.vectors.dialect.exists(ctx); !exists {
		return db.classify(ctx, err)
	}
	return db.vectors.db.transact(ctx, "", func(*Tx) error { return nil })
}

// Prepare makes the store of vectors, or fails with ErrNoVectors.
func (v Vectors) Prepare(ctx context.Context) error {
	return v.create(ctx, func(*Tx) error { return nil })
}

// create is writeVectors for a write that makes the store if it must.
func (v Vectors) create(ctx context.Context, write func(*Tx) error) error {
	db, store := v.db, v.db.vectors
	exists, err := db.hasVectors(ctx)
	if err == nil && !exists {
		limited, cancel := context.WithTimeout(ctx, writeTimeout)
		defer cancel()
		err = db.classify(ctx, store.dialect.explain(store.db.migrate(limited)))
	}
	if err == nil && db.Engine() == "sqlite" && !store.recorded.Load() {
		err = db.transact(ctx, "", func(tx *Tx) error { return tx.exec(`INSERT OR IGNORE INTO properties VALUES ('vectors', '')`) })
		store.recorded.Store(err == nil)
	}
	if err != nil {
		return err
	}
	return db.writeVectors(ctx, v.app, write)
}

// VectorApps returns the name of every app that has an index. Like Apps, it does not ask the guard.
func (db *DB) VectorApps(ctx context.Context) (names []string, err error) {
	if exists, err := db.hasVectorsUnguarded(ctx); !exists {
		return nil, unlessMissing(err)
	}
	store := db.vectors.db
	err = store.runUnguarded(ctx, readTimeout, func(ctx context.Context) error {
		return eachRow(ctx, store.engine.readers(), appendTo(&names), `SELECT app FROM vector_indexes GROUP BY app ORDER BY max(id)`)
	})
	return names, err
}

// unlessMissing lets work that is not about vectors go on without their file.
func unlessMissing(err error) error {
	if errors.Is(err, errVectorsMissing) {
		return nil
	}
	return err
}

type rowQuerier interface {
	QueryRowContext(ctx context.Context, query string, args ...any) *sql.Row
}
