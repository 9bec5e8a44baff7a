package database

import (
	"context"
	"crypto/rand"
	"database/sql"
	"errors"
	"fmt"
)

// ErrOtherOwner means that the database's owner is not the one expected.
var ErrOtherOwner = errors.New("it is being moved, or has been handed to another store")

// Identity tells a database from others, and says who may write to it.
type Identity struct {
	ID    string
	Owner string // empty until SetOwner
}

// Guard names what is asked before each use of the database, Identity and SetOwner aside.
// Its error refuses the use, and a transaction fails unless the database has the owner
// that it returns. Call Guard before anything else.
func (db *DB) Guard(guard func(context.Context) (owner string, err error)) {
	db.guard = guard
}

// Identity always asks the database.
func (db *DB) Identity(ctx context.Context) (identity Identity, err error) {
	err = db.runUnguarded(ctx, readTimeout, func(ctx context.Context) error {
		const query = `SELECT value, coalesce((SELECT value FROM properties WHERE name = 'owner'), '') FROM properties WHERE name = 'id'`
		return db.engine.readers().QueryRowContext(ctx, query).Scan(&identity.ID, &identity.Owner)
	})
	return identity, err
}

// SetOwner changes the owner, or fails with ErrOtherOwner if it is neither from nor to.
// Once it has returned, no transaction of the earlier owner can commit.
func (db *DB) SetOwner(ctx context.Context, from, to string) error {
	err := db.runUnguarded(ctx, writeTimeout, func(ctx context.Context) error {
		const query = `INSERT INTO properties VALUES ('owner', $1) ON CONFLICT (name)
			DO UPDATE SET value = excluded.value WHERE properties.value IN ($1, $2) RETURNING value`
		err := db.engine.writers().QueryRowContext(ctx, query, to, from).Scan(new(string))
		if errors.Is(err, sql.ErrNoRows) {
			return callerError{ErrOtherOwner}
		}
		return err
	})
	if err != nil {
		return err
	}
	return db.awaitVectorWriter(ctx)
}

// checkOwner keeps the owner from changing until tx ends.
func (db *DB) checkOwner(ctx context.Context, tx rowQuerier, want string) error {
	if db.guard == nil {
		return nil
	}
	query := `SELECT value FROM properties WHERE name = 'owner'`
	if db.Engine() == "postgres" { // SQLite has one writer at a time
		query += ` FOR SHARE`
	}
	var owner string
	err := tx.QueryRowContext(ctx, query).Scan(&owner)
	if err == nil && owner != want {
		return callerError{fmt.Errorf("%w: %w", ErrUnavailable, ErrOtherOwner)}
	}
	return err
}

func (db *DB) askGuard(ctx context.Context) (owner string, err error) {
	if db.guard == nil {
		return "", nil
	}
	return db.guard(ctx)
}

// Apps returns the name of every app that has vectors or a collection, some twice.
// Like Identity, it does not ask the guard.
func (db *DB) Apps(ctx context.Context) (names []string, err error) {
	if names, err = db.VectorApps(ctx); err != nil {
		return nil, err
	}
	err = db.runUnguarded(ctx, readTimeout, func(ctx context.Context) error {
		return eachRow(ctx, db.engine.readers(), appendTo(&names), `SELECT app FROM collections GROUP BY app ORDER BY max(id)`)
	})
	return names, err
}

// DiscardCopy makes a finished copy that was never used count as unfinished, so that CopyTo starts it again.
func (db *DB) DiscardCopy(ctx context.Context) error {
	return db.transact(ctx, "", func(tx *Tx) error {
		if err := tx.exec(`UPDATE properties SET name = 'copying' WHERE name = 'id'`); err != nil {
			return err
		}
		return tx.exec(`INSERT INTO properties VALUES ('id', $1)`, rand.Text())
	})
}
