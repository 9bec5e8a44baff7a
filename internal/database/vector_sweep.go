package database

import (
	"context"
	"database/sql"
)

// SweepVectors takes one short step of removing the rows of namespaces that were reset
// or deleted, and of giving their space back. It reports whether another is due.
func (db *DB) SweepVectors(ctx context.Context) (more bool, err error) {
	if more, err = db.sweepNamespace(ctx); more || err != nil || !db.vectors.db.migrated.Load() {
		return more, err
	}
	return db.vectors.db.Reclaim(ctx)
}

func (db *DB) sweepNamespace(ctx context.Context) (more bool, err error) {
	var id, vectors, bytes int64
	err = db.readVectors(ctx, func(ctx context.Context, q querier) error {
		return eachRow(ctx, q, func(rows *sql.Rows) error { return rows.Scan(&id, &vectors, &bytes) },
			`SELECT id, vectors, bytes FROM vector_namespaces WHERE index_id IS NULL LIMIT 1`)
	})
	if err != nil || id == 0 {
		return false, err
	}
	limit := max(1, min(stepDocuments, stepBytes*vectors/max(bytes, 1)))
	err = db.writeVectors(ctx, "", func(tx *Tx) error {
		err := tx.exec(`DELETE FROM vectors WHERE namespace = $1 AND key <= (
			SELECT key FROM (SELECT key FROM vectors WHERE namespace = $1 ORDER BY key LIMIT $2) step ORDER BY key DESC LIMIT 1)`, id, limit)
		if err != nil {
			return err
		}
		return tx.exec(`DELETE FROM vector_namespaces WHERE id = $1 AND NOT EXISTS (SELECT 1 FROM vectors WHERE namespace = $1)`, id)
	})
	return err == nil, err
}

// deleteVectorsOf deletes an app's indexes, and leaves their rows to SweepVectors.
func (db *DB) deleteVectorsOf(ctx context.Context, app string) error {
	if exists, err := db.hasVectors(ctx); !exists {
		return unlessMissing(err)
	}
	return db.writeVectors(ctx, app, func(tx *Tx) error { return deleteIndexes(tx, `app = $1`, app) })
}
