package database

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"maps"
	"slices"
)

// CopyTo copies every collection, with its position, and all vectors into an empty database,
// and then gives that one this database's ID. Nothing may write to either
// meanwhile. A copy that did not finish has not got the ID, and the next call
// starts it again. progress, if not nil, is told how many documents and vectors are copied.
func (db *DB) CopyTo(ctx context.Context, target *DB, progress func(done, total int64)) error {
	id, err := db.ID(ctx)
	if err != nil {
		return err
	}
	usages, err := db.Usages(ctx)
	if err != nil {
		return err
	}
	indexes, err := db.vectorIndexes(ctx)
	if err != nil {
		return err
	}
	targetID, err := target.ID(ctx)
	if err != nil {
		return err
	}
	if targetID == id {
		same, err := target.holds(ctx, usages)
		if same {
			same, err = target.holdsVectors(ctx, indexes)
		}
		if same || err != nil {
			return err
		}
		return fmt.Errorf("%s is a finished copy of %s, and one of them has changed since: copy into an empty database", target, db)
	}
	if err := target.beginCopy(ctx, id); err != nil {
		return err
	}

	var done, total int64
	for _, usage := range usages {
		total += usage.Documents
	}
	for _, index := range slices.Concat(slices.Collect(maps.Values(indexes))...) {
		total += index.Vectors
	}
	copied := func(count int) {
		if done += int64(count); progress != nil {
			progress(done, total)
		}
	}
	// First, so that a target without pgvector is refused at once.
	if err := db.copyVectors(ctx, target, indexes, copied); err != nil {
		return err
	}
	for _, usage := range usages {
		err := db.Collection(usage.App, usage.Name).copyTo(ctx, target.Collection(usage.App, usage.Name), usage.Position, copied)
		if err != nil {
			return err
		}
	}
	if err := db.verifyCopy(ctx, target, usages); err != nil {
		return err
	}
	return target.transact(ctx, "", func(tx *Tx) error {
		if err := tx.exec(`UPDATE properties SET value = $1 WHERE name = 'id'`, id); err != nil {
			return err
		}
		return tx.exec(`DELETE FROM properties WHERE name = 'copying'`)
	})
}

// beginCopy marks the database as an unfinished copy, and clears an earlier one of the same source.
func (db *DB) beginCopy(ctx context.Context, sourceID string) error {
	apps, err := db.Apps(ctx)
	if err != nil {
		return err
	}
	var copying string
	err = db.read(ctx, func(rows *sql.Rows) error { return rows.Scan(&copying) }, `SELECT value FROM properties WHERE name = 'copying'`)
	if err != nil {
		return err
	}
	if len(apps) > 0 && copying != sourceID {
		return fmt.Errorf("%s is not empty", db)
	}
	for _, app := range apps {
		for more := true; more; {
			if more, err = db.DeleteApp(ctx, app); err != nil {
				return err
			}
		}
	}
	return db.transact(ctx, "", func(tx *Tx) error {
		return tx.exec(`INSERT INTO properties VALUES ('copying', $1) ON CONFLICT (name) DO UPDATE SET value = excluded.value`, sourceID)
	})
}

// copyTo moves documents as they are stored, without decompressing their data.
func (c *Collection) copyTo(ctx context.Context, target *Collection, position string, copied func(documents int)) error {
	prefix, err := c.prefix(ctx)
	if err != nil {
		return err
	}
	for after, limit := prefix, 1; ; {
		var page []row
		largest := 1
		err := c.db.read(ctx, func(rows *sql.Rows) error {
			var r row
			err := rows.Scan(&r.key, &r.time, &r.items, &r.terms, &r.data)
			page, largest = append(page, r), max(largest, len(r.terms)+len(r.data))
			return err
		}, `SELECT key, time, items, terms, data FROM documents WHERE key > $1 AND key <= $2 ORDER BY key LIMIT $3`,
			[]byte(after), []byte(prefix+afterAllKeys), limit)
		if err != nil {
			return err
		}
		if len(page) == 0 {
			return target.Write(ctx, "", position, func(*Tx) error { return nil })
		}
		after, limit = string(page[len(page)-1].key), max(1, min(4*limit, stepDocuments, stepBytes/largest))
		err = target.Update(ctx, func(tx *Tx) error {
			return tx.step(target, func(s *state) error {
				for i, r := range page {
					page[i].key = slices.Concat([]byte(s.prefix), r.key[len(prefix):])
				}
				return tx.insert(s, page)
			})
		})
		if err != nil {
			return err
		}
		copied(len(page))
	}
}

// verifyCopy checks that both databases have what the source had at the start.
func (db *DB) verifyCopy(ctx context.Context, target *DB, usages []Usage) error {
	now, err := db.Usages(ctx)
	if err != nil {
		return err
	}
	if !slices.Equal(now, usages) {
		return errors.New("the database changed while it was copied: stop every node, and copy it again")
	}
	if same, err := target.holds(ctx, usages); same || err != nil {
		return err
	}
	return fmt.Errorf("the copy in %s does not have the documents that %s counts", target, db)
}

// holds reports whether the database has just these collections, with their counts and positions.
func (db *DB) holds(ctx context.Context, want []Usage) (bool, error) {
	usages, err := db.Usages(ctx)
	if err != nil || len(usages) != len(want) {
		return false, err
	}
	has := map[Usage]bool{}
	for _, usage := range usages {
		usage.Bytes = 0 // differs between engines
		has[usage] = true
	}
	return !slices.ContainsFunc(want, func(usage Usage) bool {
		usage.Bytes = 0
		return !has[usage]
	}), nil
}
