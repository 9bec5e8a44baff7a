package scheduler

import (
	"context"
	"math"
	"sync/atomic"
	"time"

	"github.com/duepost/duepost/internal/loop"
	"github.com/duepost/duepost/internal/message"
	"github.com/duepost/duepost/internal/store"
)

const (
	// idleLaneLifetime is how long a flow-control key, or what is known of a host,
	// is remembered after its last use.
	idleLaneLifetime = 10 * time.Minute
	// deadLettersPerRound bounds one round's share of Redis's time.
	deadLettersPerRound = 200
)

// Retention says how much of what has been dealt with is kept.
type Retention struct {
	History     time.Duration
	DeadLetters time.Duration // zero means for ever
	Topics      time.Duration
	TopicBytes  int64 // of each
}

// trimmer drops what one app no longer keeps.
type trimmer struct {
	app *store.App
	Retention

	valuesCursor string
	historyBytes atomic.Int64
	wake         chan struct{}
}

func newTrimmer(app *store.App, retention Retention) *trimmer {
	t := &trimmer{app: app, Retention: retention, valuesCursor: "0", wake: make(chan struct{}, 1)}
	t.historyBytes.Store(math.MaxInt64)
	return t
}

func (t *trimmer) limitHistory(limit, current int64) {
	t.historyBytes.Store(limit)
	if current > limit {
		loop.Wake(t.wake)
	}
}

func (t *trimmer) round(ctx context.Context) (time.Duration, error) {
	sleep := loop.Poll
	for _, trim := range []func(context.Context) (bool, error){t.trimHistory, t.trimDeadLetters, t.forgetLanes, t.sweepValues, t.trimTopics} {
		more, err := trim(ctx)
		if err != nil {
			return 0, err
		}
		if more {
			sleep = 0
		}
	}
	return sleep, nil
}

func (t *trimmer) trimHistory(ctx context.Context) (more bool, err error) {
	return t.app.TrimHistory(ctx, t.History, t.historyBytes.Load())
}

func (t *trimmer) trimDeadLetters(ctx context.Context) (more bool, err error) {
	if t.DeadLetters == 0 {
		return false, nil
	}
	now, err := t.app.Now(ctx)
	if err != nil {
		return false, err
	}
	_, cursor, err := t.app.PurgeDeadLetters(ctx, store.Query{
		Filter: message.Filter{To: now.Add(-t.DeadLetters)},
		Count:  deadLettersPerRound,
	})
	return cursor != "", err
}

func (t *trimmer) forgetLanes(ctx context.Context) (more bool, err error) {
	return t.app.ForgetIdleLanes(ctx, min(idleLaneLifetime, t.History))
}

func (t *trimmer) sweepValues(ctx context.Context) (more bool, err error) {
	t.valuesCursor, more, err = t.app.SweepValues(ctx, t.valuesCursor)
	return more, err
}

func (t *trimmer) trimTopics(ctx context.Context) (more bool, err error) {
	return t.app.TrimTopics(ctx, t.Topics, t.TopicBytes)
}
