package database

import (
	"context"
	"time"
)

// scrubTimeout allows for reading the whole database.
const scrubTimeout = time.Hour

// Size returns the bytes that the database takes on disk.
func (db *DB) Size(ctx context.Context) (bytes int64, err error) {
	err = db.run(ctx, readTimeout, func(ctx context.Context) error {
		bytes, err = db.engine.size(ctx)
		return err
	})
	return bytes, err
}

// Reclaim takes one short step of giving the space of deleted documents back
// to the file system, and reports whether another is due. PostgreSQL's
// autovacuum does this itself: it frees the space for new documents, and
// shortens a table only when its end is empty.
func (db *DB) Reclaim(ctx context.Context) (more bool, err error) {
	err = db.run(ctx, writeTimeout, func(ctx context.Context) error {
		more, err = db.engine.reclaim(ctx)
		return err
	})
	return more, err
}

// Scrub removes what is left of replaced and deleted documents from SQLite's
// files, which it reads through while writers wait. On PostgreSQL it vacuums
// the tables, which frees such rows but neither overwrites them nor reaches the
// server's write-ahead log.
func (db *DB) Scrub(ctx context.Context) error {
	return db.run(ctx, scrubTimeout, db.engine.scrub)
}
