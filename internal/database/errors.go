package database

import (
	"context"
	"errors"
	"fmt"
)

var (
	// ErrUnavailable is any failure of the database other than ErrFull. A
	// write that fails with it may have been committed: read the position again.
	ErrUnavailable = errors.New("the database is unavailable")
	// ErrFull means that the database's disk has no room.
	ErrFull = errors.New("the database is full")
	// ErrMoved means that a collection's position is not what the writer read.
	ErrMoved = errors.New("the collection's position has moved")
	// ErrNewerSchema means that a later version has migrated the database. It comes with ErrUnavailable.
	ErrNewerSchema = errors.New("a newer version of duepost has migrated it")
)

// callerError marks an error that is not the database's, so that classify passes it on.
type callerError struct{ error }

// classify keeps only the text of a driver's error, because its value may hold
// the password, and so that a timeout here is not taken for the caller's.
func (db *DB) classify(ctx context.Context, err error) error {
	if err == nil {
		return nil
	}
	if caller, ok := errors.AsType[callerError](err); ok {
		return caller.error
	}
	switch {
	case errors.Is(ctx.Err(), context.Canceled):
		return ctx.Err()
	case ctx.Err() != nil:
		return fmt.Errorf("%w: %w", ErrUnavailable, ctx.Err())
	case errors.Is(err, ErrNewerSchema):
		return fmt.Errorf("%w: %w", ErrUnavailable, err)
	case db.engine.isFull(err):
		return fmt.Errorf("%w: %s", ErrFull, err.Error())
	default:
		return fmt.Errorf("%w: %s", ErrUnavailable, err.Error())
	}
}
