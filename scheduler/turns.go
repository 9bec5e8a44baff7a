package scheduler

import (
	"context"
	"time"
)

const (
	turnsAtOnce = 4
	turnTimeout = time.Minute
)

// turns bounds the work that waits for the database. They are apart from
// other jobs' turns, which a database that hangs must not use up.
type turns chan struct{}

func newTurns() turns {
	return make(turns, turnsAtOnce)
}

// take does work once a turn is free, and for a bounded time. It fails if ctx ends first.
func (t turns) take(ctx context.Context, work func(context.Context) error) error {
	select {
	case t <- struct{}{}:
		defer func() { <-t }()
	case <-ctx.Done():
		return ctx.Err()
	}
	bounded, cancel := context.WithTimeout(ctx, turnTimeout)
	defer cancel()
	return work(bounded)
}
