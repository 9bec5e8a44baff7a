package database

import (
	"context"
	"fmt"
)

// GrowOnlyIf names what is asked before documents are put. While it says no, Put fails
// with ErrFull, and deleting goes on.
func (db *DB) GrowOnlyIf(hasRoom func() bool) {
	db.hasRoom.Store(&hasRoom)
}

type evenIfFullKey struct{}

// EvenIfFull returns a context whose writes disregard GrowOnlyIf.
func EvenIfFull(ctx context.Context) context.Context {
	return context.WithValue(ctx, evenIfFullKey{}, true)
}

func (db *DB) checkRoom(ctx context.Context) error {
	if hasRoom := db.hasRoom.Load(); hasRoom != nil && ctx.Value(evenIfFullKey{}) == nil && !(*hasRoom)() {
		return callerError{fmt.Errorf("%w: what is left of its disk is kept free", ErrFull)}
	}
	return nil
}

// CreatedOnlyIf returns the collection with a check that its first write must pass. The
// check runs within the transaction, so a write that has passed it ends before DeleteApp
// begins, and one that comes after DeleteApp is checked again.
func (c *Collection) CreatedOnlyIf(check func(context.Context) error) *Collection {
	checked := *c
	checked.mayCreate = check
	return &checked
}

func (c *Collection) checkCreation(ctx context.Context) error {
	if c.mayCreate == nil {
		return nil
	}
	if err := c.mayCreate(ctx); err != nil {
		return callerError{err}
	}
	return nil
}
