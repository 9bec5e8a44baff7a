package scheduler

import (
	"context"
	"errors"
	"math"
	"sync/atomic"
	"time"

	"github.com/duepost/duepost/internal/apps"
	"github.com/duepost/duepost/internal/deadletters"
	"github.com/duepost/duepost/internal/history"
	"github.com/duepost/duepost/internal/kv"
	"github.com/duepost/duepost/internal/lanes"
	"github.com/duepost/duepost/internal/loop"
	"github.com/duepost/duepost/internal/message"
	"github.com/duepost/duepost/internal/queue"
	"github.com/duepost/duepost/internal/redisx"
	"github.com/duepost/duepost/internal/topics"
)

const (
	// idleLaneLifetime is how long a flow-control key, or what is known of a host,
	// is remembered after its last use.
	idleLaneLifetime = 10 * time.Minute
	// deadLettersPerRound bounds one round's share of Redis's time.
	deadLettersPerRound = 200
	// unhurried is the rounds between chores that no size limit waits for, which
	// keeps an idle app cheap.
	unhurried = 5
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
	app *apps.App
	Retention

	chores       []chore
	rounds       int
	valuesCursor string
	historyBytes atomic.Int64
	wake         chan struct{}
}

// A chore drops a page of one kind of thing, and reports whether there is more.
type chore struct {
	trim   func(context.Context) (more bool, err error)
	every  int // rounds, while there is no more
	behind bool
}

func newTrimmer(app *apps.App, retention Retention) *trimmer {
	t := &trimmer{app: app, Retention: retention, valuesCursor: "0", wake: make(chan struct{}, 1)}
	t.historyBytes.Store(math.MaxInt64)
	t.chores = []chore{
		{trim: t.trimHistory, every: 1},
		{trim: t.trimTopics, every: 1},
		{trim: t.trimDeadLetters, every: unhurried},
		{trim: t.forgetLanes, every: unhurried},
		{trim: t.sweepValues, every: unhurried},
	}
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
	for i := range t.chores {
		c := &t.chores[i]
		if !c.behind && t.rounds%c.every != 0 {
			continue
		}
		var err error
		if c.behind, err = c.trim(ctx); errors.Is(err, redisx.ErrDamaged) {
			t.app.ReportDamage(err) // the other chores go on
		} else if err != nil {
			return 0, err
		} else if c.behind {
			sleep = 0
		}
	}
	t.rounds++
	return sleep, nil
}

func (t *trimmer) trimHistory(ctx context.Context) (more bool, err error) {
	return history.Trim(ctx, t.app, t.History, t.historyBytes.Load())
}

func (t *trimmer) trimDeadLetters(ctx context.Context) (more bool, err error) {
	if t.DeadLetters == 0 {
		return false, nil
	}
	now, err := t.app.Now(ctx)
	if err != nil {
		return false, err
	}
	_, cursor, err := deadletters.Purge(ctx, t.app, queue.Query{
		Filter: message.Filter{To: now.Add(-t.DeadLetters)},
		Count:  deadLettersPerRound,
	})
	return cursor != "", err
}

func (t *trimmer) forgetLanes(ctx context.Context) (more bool, err error) {
	return lanes.ForgetIdle(ctx, t.app, min(idleLaneLifetime, t.History))
}

func (t *trimmer) sweepValues(ctx context.Context) (more bool, err error) {
	t.valuesCursor, more, err = kv.Sweep(ctx, t.app, t.valuesCursor)
	return more, err
}

func (t *trimmer) trimTopics(ctx context.Context) (more bool, err error) {
	return topics.Trim(ctx, t.app, t.Topics, t.TopicBytes)
}
