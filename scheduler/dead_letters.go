package scheduler

import (
	"cmp"
	"context"
	"sync/atomic"
	"time"

	"github.com/duepost/duepost/internal/apps"
	"github.com/duepost/duepost/internal/deadletters"
	"github.com/duepost/duepost/internal/loop"
	"github.com/duepost/duepost/internal/message"
	"github.com/duepost/duepost/internal/queue"
	"github.com/duepost/duepost/internal/webhooks"
)

const (
	// lettersGather lets a burst of failures share its transactions.
	lettersGather = 100 * time.Millisecond
	// purgedPerRound is no more than a move deletes from the database, so tombstones do not pile up.
	purgedPerRound = 1000
	// maxPurgeInterval is between searches of the database for letters that have expired.
	maxPurgeInterval = time.Minute
)

// letterState is how an app's dead letters are going on this node.
type letterState struct {
	ordinary, webhooks  listState
	isFailing, isBehind bool
	gatherUntil         time.Time // zero between bursts
}

// gather returns how much longer to wait before a move, for the letters that follow the first.
func (l *letterState) gather(pause time.Duration) time.Duration {
	if l.isFailing {
		pause = loop.Poll // however many notices come
	}
	if l.gatherUntil.IsZero() && !l.isBehind {
		l.gatherUntil = time.Now().Add(pause)
	}
	if left := time.Until(l.gatherUntil); left > 0 {
		return left
	}
	l.gatherUntil = time.Time{}
	return 0
}

// listState is that for one deadletters.Kind.
type listState struct {
	isPurgeDue atomic.Bool
	// lastPurge is in Unix milliseconds.
	lastPurge atomic.Int64
}

func (l *letterState) of(kind deadletters.Kind) *listState {
	if kind == deadletters.Webhooks {
		return &l.webhooks
	}
	return &l.ordinary
}

// letterCheck is what check.lua says of one list.
type letterCheck struct {
	Kind          deadletters.Kind `msgpack:"kind"`
	Oldest        int64            `msgpack:"oldest"`
	Moved         *int64           `msgpack:"moved"`
	HasTombstones bool             `msgpack:"tombstones"`
}

func (s *Scheduler) letterRetention(kind deadletters.Kind) time.Duration {
	if kind == deadletters.Webhooks {
		return webhooks.FailedRetention
	}
	return s.Retention.DeadLetters
}

// startLetters has the app's dead letters moved and purged, if a check shows the need.
func (s *Scheduler) startLetters(app *apps.App, c *appCheck) {
	for _, list := range c.Letters {
		state, retention := s.states.Of(app).letters.of(list.Kind), s.letterRetention(list.Kind)
		sincePurge := time.Since(time.UnixMilli(state.lastPurge.Load()))
		// With no count, the store has yet to learn what the database has.
		isUncounted, hasMoved := list.Moved == nil, list.Moved != nil && *list.Moved > 0
		if retention > 0 && (c.isOlder(list.Oldest, retention) || (hasMoved && sincePurge >= min(retention/10, maxPurgeInterval))) {
			state.isPurgeDue.Store(true)
		}
		if state.isPurgeDue.Load() || (app.Database() != nil && (list.Oldest != 0 || list.HasTombstones || isUncounted)) {
			s.deadLetters.After(app, 0)
		}
	}
}

// tendLetters never fails, as a node whose database is down has not stalled.
func (s *Scheduler) tendLetters(ctx context.Context, app *apps.App) (time.Duration, error) {
	state := &s.states.Of(app).letters
	if app.Removed() {
		return loop.Never, nil
	} else if wait := state.gather(min(s.CopyDelay, lettersGather)); wait > 0 {
		return wait, nil
	}

	var more bool
	var err error
	for _, kind := range deadletters.Kinds {
		purgeErr := s.purgeLetters(ctx, app, kind, state.of(kind))
		hasMore, moveErr := kind.Move(ctx, app)
		more, err = more || hasMore || state.of(kind).isPurgeDue.Load(), cmp.Or(err, moveErr, purgeErr)
	}
	if isStopping(ctx) {
		return loop.Never, nil
	}
	if err != nil && !state.isFailing {
		s.Log.Warn("cannot move or purge dead letters; they stay where they are", "app", app.Name(), "error", err)
	} else if err == nil && state.isFailing {
		s.Log.Info("moving and purging dead letters again", "app", app.Name())
	}
	state.isFailing, state.isBehind = err != nil, err == nil && more
	if app.CheckOnce(); state.isFailing || state.isBehind {
		return 0, nil
	}
	return loop.Never, nil
}

func (s *Scheduler) purgeLetters(ctx context.Context, app *apps.App, kind deadletters.Kind, state *listState) error {
	if !state.isPurgeDue.Swap(false) || app.Stopped() != nil {
		return nil
	}
	state.lastPurge.Store(time.Now().UnixMilli())
	now, err := app.Now(ctx)
	if err != nil {
		return err
	}
	deleted, cursor, err := kind.Purge(ctx, app, queue.Query{
		Filter: message.Filter{To: now.Add(-s.letterRetention(kind)), WithWebhooks: true},
		Count:  purgedPerRound,
	})
	app.ReportDamage(err)
	state.isPurgeDue.Store(cursor != "" && deleted > 0)
	return err
}
