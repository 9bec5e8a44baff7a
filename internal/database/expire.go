package database

import (
	"context"
	"database/sql"
	"math"
	"time"
)

// One step of deleting or copying stops at either limit, so that other writers wait little.
const (
	stepDocuments = 1000
	stepBytes     = 4 << 20
)

// Expire deletes documents from the lowest key up, for as long as the next is
// older than before or the collection has more than maxBytes. A zero before or
// maxBytes sets no limit. It takes one short step, and reports whether another is due.
func (c *Collection) Expire(ctx context.Context, before time.Time, maxBytes int64) (more bool, err error) {
	if maxBytes <= 0 {
		maxBytes = math.MaxInt64
	}
	// Most calls find nothing to do, and need not wait for the writer.
	usage, err := c.Usage(ctx)
	if err != nil || usage.Documents == 0 || (usage.Bytes <= maxBytes && !usage.Oldest.Before(before)) {
		return false, err
	}
	err = c.db.transact(ctx, c.app, func(tx *Tx) error {
		s, err := tx.existingState(c)
		if err != nil || s == nil {
			return err
		}
		more, err = tx.removeOldest(s, before, maxBytes)
		return err
	})
	return more && err == nil, err
}

// DeleteApp takes one short step of deleting an app's collections, with their
// positions, and its vectors. It reports whether another is due.
func (db *DB) DeleteApp(ctx context.Context, app string) (more bool, err error) {
	if err := db.deleteVectorsOf(ctx, app); err != nil {
		return false, err
	}
	err = db.transact(ctx, app, func(tx *Tx) error {
		var names []string
		err := eachRow(tx.ctx, tx.sql, func(rows *sql.Rows) error {
			var name string
			err := rows.Scan(&name)
			names = append(names, name)
			return err
		}, `SELECT name FROM collections WHERE app = $1`, app)
		if err != nil {
			return err
		}
		for _, name := range names {
			s, err := tx.state(db.Collection(app, name))
			if err != nil {
				return err
			}
			if more, err = tx.removeOldest(s, time.Time{}, 0); more || err != nil {
				return err
			}
		}
		return tx.exec(`DELETE FROM collections WHERE app = $1`, app)
	})
	return more && err == nil, err
}

func (tx *Tx) removeOldest(s *state, before time.Time, maxBytes int64) (more bool, err error) {
	var oldest []row
	err = eachRow(tx.ctx, tx.sql, func(rows *sql.Rows) error {
		var r row
		err := rows.Scan(&r.key, &r.time, &r.bytes)
		oldest = append(oldest, r)
		return err
	}, `SELECT key, time, bytes FROM documents WHERE key BETWEEN $1 AND $2 ORDER BY key LIMIT $3`,
		[]byte(s.prefix), []byte(s.prefix+afterAllKeys), stepDocuments+1)
	if err != nil {
		return false, err
	}
	var keys [][]byte
	var freed int64
	for _, r := range oldest {
		if s.bytes-freed <= maxBytes && !time.UnixMicro(r.time).Before(before) {
			break
		}
		if more = len(keys) == stepDocuments || freed >= stepBytes; more {
			break
		}
		keys, freed = append(keys, r.key), freed+r.bytes
	}
	return more, tx.remove(s, keys)
}
