package scheduler

import (
	"context"
	"math"
	"sync/atomic"
	"time"

	"github.com/duepost/duepost/internal/apps"
	"github.com/duepost/duepost/internal/history"
	"github.com/duepost/duepost/internal/loop"
)

const (
	// DefaultCopyDelay gathers enough of a quiet app's history to be worth a transaction.
	DefaultCopyDelay = 3 * time.Second
	// copyPatience is how long a copy may take before the tail gives way to the memory limits.
	copyPatience = 5 * time.Second
	// eagerFor is how long a copier whose delay is shorter than a sweep goes on looking by itself.
	eagerFor = 2 * loop.Poll
)

// copyState is how copying an app's history is going on this node.
type copyState struct {
	wasStarted, isFailing atomic.Bool
	lastCopied            time.Time
}

// startCopying has the app's tail copied once it is large or old enough. The first
// round is at once, as the store may not know how much the database has.
func (s *Scheduler) startCopying(app *apps.App, c *appCheck) {
	if app.Database() == nil {
		return
	}
	if !s.states.Of(app).copy.wasStarted.Swap(true) || c.HistoryBytes >= history.BatchBytes {
		s.copying.After(app, 0)
	}
	if c.OldestHistory == 0 {
		return
	}
	s.copying.After(app, min(c.until(c.OldestHistory), 0)+s.CopyDelay) // the store's clock may have gone back
	if c.isOlder(c.OldestHistory, s.CopyDelay) {
		s.history.After(app, 0) // for what was copied, and then kept for an export
	}
}

// copyHistory never fails, as a node whose database is down has not stalled.
func (s *Scheduler) copyHistory(ctx context.Context, app *apps.App) (time.Duration, error) {
	state := &s.states.Of(app).copy
	if app.Removed() {
		s.outage.note(state, nil)
		return loop.Never, nil
	}
	copied, more, err := history.Copy(ctx, app)
	if isStopping(ctx) {
		return loop.Never, nil
	}
	state.isFailing.Store(err != nil)
	s.outage.note(state, err)
	if copied || state.lastCopied.IsZero() {
		state.lastCopied = time.Now()
		s.history.After(app, 0)
	}
	if copied && s.CopyDelay < loop.Poll {
		s.movingRuns.After(app, s.CopyDelay) // sooner than a sweep would
	}

	switch {
	case err != nil:
		return loop.Poll, nil
	case more:
		return 0, nil
	case s.CopyDelay < loop.Poll && time.Since(state.lastCopied) < eagerFor:
		return s.CopyDelay, nil
	}
	return loop.Never, nil
}

// tailLimit is the most history that the app may keep in the store. While the
// database takes it, a tail that is too long is copied sooner rather than dropped.
func (s *Scheduler) tailLimit(app *apps.App) int64 {
	state := s.states.Of(app)
	limit := state.historyLimit.Load()
	if app.Database() == nil || state.copy.isFailing.Load() || s.copying.BusyFor(app) >= copyPatience {
		return limit
	}
	if state.usage.Load().History > limit {
		s.copying.After(app, 0)
	}
	return math.MaxInt64
}
