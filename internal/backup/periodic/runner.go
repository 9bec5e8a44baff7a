// Package periodic makes backups on a schedule, on one node at a time.
package periodic

import (
	"context"
	"errors"
	"log/slog"
	"strings"
	"sync"
	"time"

	"filippo.io/age"

	"github.com/duepost/duepost/internal/apps"
	"github.com/duepost/duepost/internal/backup"
	"github.com/duepost/duepost/internal/backup/location"
	"github.com/duepost/duepost/internal/cron"
	"github.com/duepost/duepost/internal/limits"
	"github.com/duepost/duepost/internal/loop"
	"github.com/duepost/duepost/internal/message"
)

const (
	firstRetry   = 5 * time.Second
	slowestRetry = 30 * time.Minute
	// busyWait is for a lock that is held, or a store that is away.
	busyWait = 5 * time.Second
	// longestSleep is how soon a node notices a clock that has jumped, or a store that was emptied.
	longestSleep = time.Minute
)

// Options say where backups go, and when.
type Options struct {
	Store *apps.Store
	// WithEveryApp lends the store as an export sees it, with the apps that are not served.
	WithEveryApp func(context.Context, func(*apps.Store) error) error
	Location     location.Location
	Cron         *cron.Schedule
	Keep         int
	// Recipients can decrypt a backup. With none, it is not encrypted.
	Recipients []age.Recipient
	Log        *slog.Logger
}

// Runner is one node's part in making backups.
type Runner struct{ Options }

// New also makes backup.ReadStatus report on this location.
func New(options Options) *Runner {
	backup.SetPlan(options.Store, backup.Plan{Location: options.Location.String(), Cron: options.Cron, Since: time.Now()})
	return &Runner{options}
}

// Run makes each backup that is due, and keeps the list of revoked tokens beside them, until ctx ends.
func (r *Runner) Run(ctx context.Context) {
	var listing sync.WaitGroup
	defer listing.Wait()
	listing.Go(func() { r.followRevocations(ctx) })
	for wait := time.Duration(0); loop.Sleep(ctx, min(wait, longestSleep)); {
		var err error
		if wait, err = r.round(ctx); err != nil {
			wait = busyWait // the store logs its own outages
		}
	}
}

func (r *Runner) round(ctx context.Context) (wait time.Duration, err error) {
	status, err := backup.ReadStatus(ctx, r.Store)
	if err != nil {
		return 0, err
	} else if wait = time.Until(nextAttempt(status)); wait > 0 {
		return wait, nil
	}
	return 0, limits.WhileLocked(ctx, r.Store.Server(), "backup", message.NewID(""), func(ctx context.Context) error {
		status, err := backup.ReadStatus(ctx, r.Store) // another node may have just finished
		if err != nil || time.Until(nextAttempt(status)) > 0 {
			return err
		}
		return r.attempt(ctx, status)
	})
}

// nextAttempt does not wait out a failure from before the node started, whose cause may have been mended.
func nextAttempt(status backup.Status) time.Time {
	due := status.Due()
	if status.Failure == "" || status.FailedAt.Before(status.Plan.Since) {
		return due
	}
	retry := status.FailedAt.Add(min(firstRetry<<min(max(status.Failures-1, 0), 16), slowestRetry))
	if retry.After(due) {
		return retry
	}
	return due
}

// attempt makes one backup, and records how that went.
func (r *Runner) attempt(ctx context.Context, status backup.Status) error {
	began, isFirst := time.Now(), status.LastGood.IsZero()
	name := location.Name(began, len(r.Recipients) > 0)
	working, pulse, stop := untilStalled(ctx)
	defer stop()

	clearing := r.Location.ClearUnfinished(working) // first, as they may be what fills the disk
	size, err := r.take(working, name, isFirst, pulse)
	if err == nil {
		r.Log.Info("made a backup", "location", r.Location.String(), "name", name, "bytes", size)
		status.LastGood, status.Bytes = began, size
		err = r.tidy(working, name, isFirst, clearing)
	}
	switch {
	case err == nil || ctx.Err() != nil && status.LastGood.Equal(began):
		status.Failure, status.FailedAt, status.Failures = "", time.Time{}, 0
	case ctx.Err() != nil || errors.Is(err, limits.ErrLocked):
		return err // a stop, or an export that is running, is no failure
	default:
		if working.Err() != nil {
			err = context.Cause(working)
		}
		r.Log.Error("a backup failed", "location", r.Location.String(), "error", err)
		status.Failure, status.FailedAt = strings.ReplaceAll(err.Error(), "\n", "; "), time.Now()
		status.Failures++
	}
	return status.Save(context.WithoutCancel(ctx), r.Store)
}
