package scheduler

import (
	"context"
	"errors"
	"time"

	"github.com/duepost/duepost/internal/apps"
	"github.com/duepost/duepost/internal/loop"
)

const (
	databaseRoundsAtOnce = 4
	databaseRoundTimeout = time.Minute
)

// newDatabaseJob returns a job whose rounds wait for the database, a few at once and for a bounded
// time. They take no turn from other jobs, which a database that hangs must not use up.
func newDatabaseJob(round func(context.Context, *apps.App) (time.Duration, error)) *apps.Job {
	return loop.NewLimitedJob(databaseRoundsAtOnce, func(ctx context.Context, app *apps.App) (time.Duration, error) {
		ctx, cancel := context.WithTimeout(ctx, databaseRoundTimeout)
		defer cancel()
		return round(ctx, app)
	})
}

// isStopping tells the node's end from a round's timeout.
func isStopping(ctx context.Context) bool {
	return errors.Is(ctx.Err(), context.Canceled)
}
