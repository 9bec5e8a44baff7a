package database

import (
	"bytes"
	"context"
	"database/sql"
	"fmt"
	"slices"
)

// Tx is a transaction on the collections of one app. While it lasts the app has
// no other writer, so what Get and Find return, which is the state before the
// transaction, stays true. Do not start another write from within it.
type Tx struct {
	ctx    context.Context
	db     *DB
	sql    *sql.Tx
	app    string
	states map[string]*state // by collection
	failed error             // the first failure, which rules out a commit
}

// state is a collection's row as the transaction has left it so far.
type state struct {
	id                      int64
	prefix, position        string
	bytes, documents, items int64
}

// Write calls write in a transaction that also moves the collection's position
// from one value to another. It fails with ErrMoved, before calling write, if
// the position is not from. An error from write undoes everything and is returned.
func (c *Collection) Write(ctx context.Context, from, to string, write func(*Tx) error) error {
	return c.db.transact(ctx, c.app, func(tx *Tx) error {
		s, err := tx.state(c)
		if err != nil {
			return err
		}
		if s.position != from {
			return callerError{ErrMoved}
		}
		s.position = to
		return tx.call(write)
	})
}

// Update is Write for a change that neither checks nor moves the position.
func (c *Collection) Update(ctx context.Context, write func(*Tx) error) error {
	return c.db.transact(ctx, c.app, func(tx *Tx) error { return tx.call(write) })
}

// Put stores documents in a collection of the transaction's app. Each replaces
// any earlier one with its key, terms and all.
func (tx *Tx) Put(c *Collection, docs ...Document) error {
	return tx.step(c, func(s *state) error {
		if len(docs) == 0 {
			return nil
		} else if err := tx.db.checkRoom(tx.ctx); err != nil {
			return err
		}
		rows, err := encodeDocuments(s.prefix, docs)
		if err != nil {
			return callerError{err}
		}
		keys := make([][]byte, len(rows))
		for i, r := range rows {
			keys[i] = r.key
		}
		if err := tx.remove(s, keys); err != nil {
			return err
		}
		return tx.insert(s, rows)
	})
}

// Delete removes the documents with these keys, if they exist.
func (tx *Tx) Delete(c *Collection, keys ...string) error {
	return tx.step(c, func(s *state) error { return tx.remove(s, storedKeys(s.prefix, keys)) })
}

func (db *DB) transact(ctx context.Context, app string, write func(*Tx) error) error {
	owner, err := db.askGuard(ctx)
	if err != nil {
		return err
	}
	return db.runUnguarded(ctx, writeTimeout, func(ctx context.Context) error {
		sqlTx, err := db.engine.writers().BeginTx(ctx, nil)
		if err != nil {
			return err
		}
		defer sqlTx.Rollback() //nolint:errcheck // there is nothing to undo after a commit or a lost connection
		if err := db.engine.lockApp(ctx, sqlTx, app); err != nil {
			return err
		}
		if err := db.checkOwner(ctx, sqlTx, owner); err != nil {
			return err
		}
		tx := &Tx{ctx: ctx, db: db, sql: sqlTx, app: app, states: map[string]*state{}}
		if err := write(tx); err != nil {
			return err
		}
		for _, s := range tx.states {
			err := tx.exec(`UPDATE collections SET position = $1, bytes = $2, documents = $3, items = $4 WHERE id = $5`,
				[]byte(s.position), s.bytes, s.documents, s.items, s.id)
			if err != nil {
				return err
			}
		}
		if err := sqlTx.Commit(); err != nil {
			return err
		}
		db.engine.committed(ctx)
		return nil
	})
}

// call runs a caller's function. A failed step fails it even if the caller ignored that.
func (tx *Tx) call(write func(*Tx) error) error {
	err := write(tx)
	if tx.failed != nil {
		return tx.failed
	}
	if err != nil {
		return callerError{err}
	}
	return nil
}

func (tx *Tx) step(c *Collection, change func(*state) error) error {
	if tx.failed == nil {
		var s *state
		if s, tx.failed = tx.state(c); tx.failed == nil {
			tx.failed = change(s)
		}
	}
	return tx.db.classify(tx.ctx, tx.failed)
}

func (tx *Tx) exec(query string, args ...any) error {
	_, err := tx.sql.ExecContext(tx.ctx, query, args...)
	return err
}

// state reads a collection's row, and creates it if there is none.
func (tx *Tx) state(c *Collection) (*state, error) {
	s, err := tx.existingState(c)
	if err != nil || s != nil {
		return s, err
	}
	if err := c.checkCreation(tx.ctx); err != nil {
		return nil, err
	}
	if err := tx.exec(`INSERT INTO collections (app, name) VALUES ($1, $2)`, c.app, c.name); err != nil {
		return nil, err
	}
	return tx.existingState(c)
}

// existingState returns nil for a collection that has never been written.
func (tx *Tx) existingState(c *Collection) (*state, error) {
	if c.app != tx.app {
		return nil, callerError{fmt.Errorf("a transaction of the app %q cannot write to %q", tx.app, c.app)}
	}
	if s := tx.states[c.name]; s != nil {
		return s, nil
	}
	err := eachRow(tx.ctx, tx.sql, func(rows *sql.Rows) error {
		s := new(state)
		err := rows.Scan(&s.id, &s.position, &s.bytes, &s.documents, &s.items)
		s.prefix = collectionPrefix(s.id)
		tx.states[c.name] = s
		return err
	}, `SELECT id, position, bytes, documents, items FROM collections WHERE app = $1 AND name = $2`, c.app, c.name)
	return tx.states[c.name], err
}

// insert adds documents that the collection does not have, and their terms.
func (tx *Tx) insert(s *state, rows []row) error {
	engine := tx.db.engine
	var terms [][]byte
	for i := range rows {
		r := &rows[i]
		packed, err := r.decompress(r.terms)
		if err != nil {
			return err
		}
		r.bytes = engine.footprint(documentsTable, len(r.key), len(r.terms)+len(r.data))
		for _, key := range termKeys(s.prefix, r.key, packed) {
			terms = append(terms, key)
			r.bytes += engine.footprint(termsTable, len(key), 0)
		}
		s.bytes += r.bytes
		s.items += r.items
		s.documents++
	}
	for chunk := range slices.Chunk(rows, keysPerStatement) {
		if err := engine.insertDocuments(tx.ctx, tx.sql, chunk); err != nil {
			return err
		}
	}
	slices.SortFunc(terms, bytes.Compare)
	for chunk := range slices.Chunk(terms, keysPerStatement) {
		if err := engine.insertTerms(tx.ctx, tx.sql, chunk); err != nil {
			return err
		}
	}
	return nil
}

// remove deletes documents by their stored keys, and their terms.
func (tx *Tx) remove(s *state, keys [][]byte) error {
	var terms [][]byte
	for chunk := range slices.Chunk(keys, keysPerStatement) {
		condition, list := tx.db.engine.keyIn(chunk)
		err := eachRow(tx.ctx, tx.sql, func(rows *sql.Rows) error {
			var r row
			if err := rows.Scan(&r.key, &r.items, &r.bytes, &r.terms); err != nil {
				return err
			}
			s.bytes -= r.bytes
			s.items -= r.items
			s.documents--
			packed, err := r.decompress(r.terms)
			terms = append(terms, termKeys(s.prefix, r.key, packed)...)
			return err
		}, `DELETE FROM documents WHERE `+condition+` RETURNING key, items, bytes, terms`, list)
		if err != nil {
			return err
		}
	}
	slices.SortFunc(terms, bytes.Compare)
	for chunk := range slices.Chunk(terms, keysPerStatement) {
		condition, list := tx.db.engine.keyIn(chunk)
		if err := tx.exec(`DELETE FROM terms WHERE `+condition, list); err != nil {
			return err
		}
	}
	return nil
}
