package database

import (
	"bytes"
	"context"
	"database/sql"
	"slices"
	"time"
)

// keysPerStatement bounds the list of keys in one statement.
const keysPerStatement = 4096

// Document is what a collection holds.
type Document struct {
	Key   string    // 1 to MaxKey bytes of any kind; older documents should sort first
	Time  time.Time // what Expire judges, kept to the microsecond
	Terms []string  // what a Search finds it by; they are not read back
	Data  []byte
	Items int // what it adds to Usage.Items
}

// Usage is the state of a collection.
type Usage struct {
	App, Name string
	Bytes     int64 // an estimate of the disk that the documents and their terms take
	Documents int64
	Items     int64
	Oldest    time.Time // of the first key; zero if there is none
	Position  string
}

// Collection is a set of documents ordered by key. It is empty, with the position "", until written.
type Collection struct {
	db        *DB
	app, name string
	mayCreate func(context.Context) error
}

// Collection returns an app's collection without asking the database.
func (db *DB) Collection(app, name string) *Collection {
	return &Collection{db: db, app: app, name: name}
}

// Usage returns the collection's totals and position.
func (c *Collection) Usage(ctx context.Context) (Usage, error) {
	usages, err := c.db.usages(ctx, `WHERE app = $1 AND name = $2`, c.app, c.name)
	if err != nil || len(usages) == 0 {
		return Usage{App: c.app, Name: c.name}, err
	}
	return usages[0], nil
}

// Usages returns the Usage of every collection that has been written, by app and name.
func (db *DB) Usages(ctx context.Context) ([]Usage, error) {
	return db.usages(ctx, `ORDER BY app, name`)
}

func (db *DB) usages(ctx context.Context, clause string, args ...any) ([]Usage, error) {
	var usages []Usage
	var prefixes []string
	err := db.read(ctx, func(rows *sql.Rows) error {
		var u Usage
		var id int64
		err := rows.Scan(&id, &u.App, &u.Name, &u.Position, &u.Bytes, &u.Documents, &u.Items)
		usages, prefixes = append(usages, u), append(prefixes, collectionPrefix(id))
		return err
	}, `SELECT id, app, name, position, bytes, documents, items FROM collections `+clause, args...)
	if err != nil {
		return nil, err
	}
	for i, prefix := range prefixes {
		if usages[i].Documents == 0 {
			continue
		}
		err := db.read(ctx, func(rows *sql.Rows) error {
			var oldest int64
			err := rows.Scan(&oldest)
			usages[i].Oldest = time.UnixMicro(oldest)
			return err
		}, `SELECT time FROM documents WHERE key BETWEEN $1 AND $2 ORDER BY key LIMIT 1`, []byte(prefix), []byte(prefix+afterAllKeys))
		if err != nil {
			return nil, err
		}
	}
	return usages, nil
}

// Get returns the documents that have these keys, in the order of their keys
// and each once. It leaves out those that do not exist.
func (c *Collection) Get(ctx context.Context, keys ...string) ([]Document, error) {
	if len(keys) == 0 {
		return nil, nil
	}
	prefix, err := c.prefix(ctx)
	if err != nil || prefix == "" {
		return nil, err
	}
	rows, err := c.db.fetch(ctx, prefix, slices.Compact(slices.Sorted(slices.Values(keys))))
	if err != nil {
		return nil, err
	}
	return decodeDocuments(prefix, rows)
}

// prefix returns what the collection's stored keys start with, or "" if it has never been written.
func (c *Collection) prefix(ctx context.Context) (prefix string, err error) {
	err = c.db.read(ctx, func(rows *sql.Rows) error {
		var id int64
		err := rows.Scan(&id)
		prefix = collectionPrefix(id)
		return err
	}, `SELECT id FROM collections WHERE app = $1 AND name = $2`, c.app, c.name)
	return prefix, err
}

// fetch reads documents without their terms, in ascending order.
func (db *DB) fetch(ctx context.Context, prefix string, keys []string) ([]row, error) {
	found := make([]row, 0, len(keys))
	for chunk := range slices.Chunk(storedKeys(prefix, keys), keysPerStatement) {
		condition, list := db.engine.keyIn(chunk)
		err := db.read(ctx, func(rows *sql.Rows) error {
			var r row
			err := rows.Scan(&r.key, &r.time, &r.items, &r.data)
			found = append(found, r)
			return err
		}, `SELECT key, time, items, data FROM documents WHERE `+condition, list)
		if err != nil {
			return nil, err
		}
	}
	slices.SortFunc(found, func(a, b row) int { return bytes.Compare(a.key, b.key) })
	return found, nil
}

func storedKeys(prefix string, keys []string) [][]byte {
	stored := make([][]byte, len(keys))
	for i, key := range keys {
		stored[i] = []byte(prefix + key)
	}
	return stored
}
