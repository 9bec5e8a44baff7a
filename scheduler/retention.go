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

// trimmer drops what one app no longer keeps.
type trimmer struct {
	app                 *store.App
	historyRetention    time.Duration
	deadLetterRetention time.Duration

	valuesCursor string
	historyBytes atomic.Int64
	wake         chan struct{}
}

func newTrimmer(app *store.App, history, deadLetters time.Duration) *trimmer {
	t := &trimmer{app: app, historyRetention: history, deadLetterRetention: deadLetters, valuesCursor: "0", wake: make(chan struct{}, 1)}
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
	for _, trim := range []func(context.Context) (bool, error){t.trimHistory, t.trimDeadLetters, t.forgetLanes, t.sweepValues} {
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
	return t.app.TrimHistory(ctx, t.historyRetention, t.historyBytes.Load())
}

func (t *trimmer) trimDeadLetters(ctx context.Context) (more bool, err error) {
	if t.deadLetterRetention == 0 {
		return false, nil
	}
	now, err := t.app.Now(ctx)
	if err != nil {
		return false, err
	}
	_, cursor, err := t.app.PurgeDeadLetters(ctx, store.Query{
		Filter: message.Filter{To: now.Add(-t.deadLetterRetention)},
		Count:  deadLettersPerRound,
	})
	return cursor != "", err
}

func (t *trimmer) forgetLanes(ctx context.Context) (more bool, err error) {
	return t.app.ForgetIdleLanes(ctx, min(idleLaneLifetime, t.historyRetention))
}

func (t *trimmer) sweepValues(ctx context.Context) (more bool, err error) {
	t.valuesCursor, more, err = t.app.SweepValues(ctx, t.valuesCursor)
	return more, err
}
