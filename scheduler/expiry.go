package scheduler

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"maps"
	"slices"
	"time"

	"github.com/duepost/duepost/internal/apps"
	"github.com/duepost/duepost/internal/blocks"
	"github.com/duepost/duepost/internal/database"
	"github.com/duepost/duepost/internal/history"
	"github.com/duepost/duepost/internal/limits"
	"github.com/duepost/duepost/internal/loop"
	"github.com/duepost/duepost/internal/queue"
	"github.com/duepost/duepost/workflow"
)

const (
	// expiryInterval is the longest between two looks at the database's totals.
	expiryInterval = 5 * time.Second
	// blobsPerSweep is at most what queue.SweepBlobs looks at.
	blobsPerSweep = 100
)

// expiring is a collection that is kept for HISTORY_RETENTION.
type expiring struct {
	name string
	// byAge is the collection whose first document is the next to expire.
	byAge  string
	expire func(ctx context.Context, app *apps.App, before time.Time, maxBytes int64) (more bool, err error)
}

var expirings = []expiring{
	{blocks.CollectionName, blocks.CollectionName, func(ctx context.Context, app *apps.App, before time.Time, maxBytes int64) (bool, error) {
		return blocks.Of(app).Expire(ctx, before, maxBytes)
	}},
	{workflow.Collection, workflow.EndsCollection, workflow.Expire},
}

// historyCollections are those whose bytes count as an app's history.
var historyCollections = []string{blocks.CollectionName, workflow.Collection, workflow.EndsCollection, queue.BlobCollection}

// expiry deletes from the database the history that is too old, or that there is no room for.
type expiry struct {
	*Scheduler
	db *database.DB
	// known spares an idle app any query of its own.
	known map[*apps.App]*keptHistory
}

// keptHistory is what one app has in the database that can expire.
type keptHistory struct {
	app    *apps.App
	totals map[string]database.Usage
	bytes  int64
	// oldest is by collection, as of its last step, and zero before the first.
	oldest map[string]time.Time
	// sweeps counts the sweeps of its blobs since history last expired.
	sweeps int64
}

// runExpiry blocks until ctx ends. A database that is down stalls nothing else.
func (s *Scheduler) runExpiry(ctx context.Context) {
	e := &expiry{Scheduler: s, db: s.Store.Database()}
	for wait := time.Duration(0); e.db != nil && loop.Sleep(ctx, wait); {
		more, err := e.round(ctx)
		s.outage.note(e, err)
		if wait = max(min(expiryInterval, s.Retention.History), loop.Poll); more && err == nil {
			wait = 0
		}
	}
}

// round takes a short step for each app that needs one.
func (e *expiry) round(ctx context.Context) (more bool, err error) {
	// First, as the disk's free space means little while deleted pages are in the file.
	if more, err = e.db.Reclaim(ctx); more || err != nil {
		return more, err
	}
	if err := e.readTotals(ctx); err != nil {
		return false, err
	}
	var sizes []int64
	for _, kept := range e.known {
		sizes = append(sizes, kept.bytes)
	}
	budget, err := e.historyBudget(ctx, sizes)
	if err != nil {
		return false, err
	}
	limit, now := fairShare(sizes, budget), time.Now()
	due := slices.DeleteFunc(slices.Collect(maps.Values(e.known)), func(kept *keptHistory) bool { return !e.isDue(kept, now, limit) })
	if len(due) == 0 {
		return false, nil
	}
	err = limits.WhileLocked(ctx, e.Store.Server(), "expiry", rand.Text(), func(ctx context.Context) (err error) {
		for _, kept := range due {
			changed, failure := e.expire(ctx, kept, now, limit)
			if more, err = more || changed, errors.Join(err, failure); errors.Is(failure, database.ErrUnavailable) {
				break
			}
		}
		return err
	})
	return more, err
}

func (e *expiry) readTotals(ctx context.Context) error {
	totals, err := e.db.Totals(ctx)
	if err != nil {
		return err
	}
	known := map[*apps.App]*keptHistory{}
	for _, usage := range totals {
		app := e.Store.App(apps.AppInDatabaseName(usage.App))
		if usage.Documents == 0 || !slices.Contains(historyCollections, usage.Name) || app == nil || app.DatabaseName() != usage.App {
			continue
		}
		kept := known[app]
		if kept == nil {
			kept = cmp.Or(e.known[app], &keptHistory{app: app, oldest: map[string]time.Time{}})
			known[app], kept.totals, kept.bytes = kept, map[string]database.Usage{}, 0
		}
		kept.totals[usage.Name], kept.bytes = usage, kept.bytes+usage.Bytes
	}
	e.known = known
	return nil
}

// cutoff is zero for an app that is suspended, whose history only gives way to others'.
func (e *expiry) cutoff(app *apps.App, now time.Time) time.Time {
	if app.Stopped() != nil {
		return time.Time{}
	}
	return now.Add(-e.Retention.History)
}

func (e *expiry) isDue(kept *keptHistory, now time.Time, limit int64) bool {
	return kept.needsSweep() || slices.ContainsFunc(expirings, func(c expiring) bool {
		return kept.totals[c.name].Documents > 0 && (kept.bytes > limit || kept.oldest[c.name].Before(e.cutoff(kept.app, now)))
	})
}

// needsSweep holds until the sweeps have been through all of the app's blobs.
func (k *keptHistory) needsSweep() bool {
	blobs := k.totals[queue.BlobCollection].Documents
	return blobs > 0 && k.sweeps <= 2+blobs/blobsPerSweep
}

// expire reports whether another step is due at once.
func (e *expiry) expire(ctx context.Context, kept *keptHistory, now time.Time, limit int64) (more bool, err error) {
	for _, c := range expirings {
		if kept.totals[c.name].Documents == 0 {
			continue
		}
		hasMore, err := e.expireOne(ctx, kept, c, now, limit)
		if more = more || hasMore; err != nil {
			return false, err
		}
	}
	for hasMore := kept.needsSweep(); hasMore; kept.sweeps++ {
		if hasMore, err = queue.SweepBlobs(ctx, kept.app); err != nil {
			return false, err
		}
	}
	return more, nil
}

// expireOne goes by age first, so that it is known when room has cut the history short.
func (e *expiry) expireOne(ctx context.Context, kept *keptHistory, c expiring, now time.Time, limit int64) (more bool, err error) {
	app, total := kept.app, kept.totals[c.name]
	if more, err = c.expire(ctx, app, e.cutoff(app, now), 0); err != nil {
		return false, err
	}
	left, err := app.Collection(c.name).Usage(ctx)
	isCut := err == nil && kept.bytes > limit && left.Documents >= total.Documents
	if isCut { // each collection gives its share, and the blobs go with it
		more, err = c.expire(ctx, app, time.Time{}, max(int64(float64(total.Bytes)*float64(limit)/float64(kept.bytes)), 1))
	}
	if err != nil {
		return false, err
	}

	next, err := app.Collection(c.byAge).Usage(ctx)
	if err != nil {
		return false, err
	}
	if isCut || left.Documents < total.Documents || !next.Oldest.Equal(kept.oldest[c.name]) {
		kept.oldest[c.name], kept.sweeps = next.Oldest, 0
	}
	if !isCut {
		return more || kept.bytes > limit, nil
	}
	defer e.reachLog.After(app, 0)
	return more, history.NoteCut(ctx, app, cmp.Or(next.Oldest, now))
}
