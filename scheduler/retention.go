package scheduler

import (
	"context"
	"time"

	"github.com/duepost/duepost/internal/loop"
	"github.com/duepost/duepost/internal/message"
	"github.com/duepost/duepost/internal/store"
)

// Retention says how long finished work is remembered.
type Retention struct {
	History     time.Duration
	DeadLetters time.Duration // zero means for ever
}

// historyShare is the part of the store's memory that history may take.
const historyShare = 0.25

// idleFlowLifetime is how long a flow-control key can be read after its last use.
const idleFlowLifetime = 10 * time.Minute

// deadLettersPerRound bounds one round's share of Redis's time.
const deadLettersPerRound = 200

// trimmer drops what one app no longer keeps.
type trimmer struct {
	app       *store.App
	retention Retention
	sharers   int
}

func (t *trimmer) round(ctx context.Context) (time.Duration, error) {
	for _, trim := range []func(context.Context) (bool, error){t.trimHistory, t.trimDeadLetters, t.forgetFlows} {
		if more, err := trim(ctx); more || err != nil {
			return 0, err
		}
	}
	return loop.Poll, nil
}

func (t *trimmer) trimHistory(ctx context.Context) (more bool, err error) {
	memory, err := t.app.Memory(ctx)
	if err != nil {
		return false, err
	}
	maxBytes := int64(float64(memory.Limit) * historyShare / float64(t.sharers))
	return t.app.TrimHistory(ctx, t.retention.History, maxBytes)
}

func (t *trimmer) trimDeadLetters(ctx context.Context) (more bool, err error) {
	if t.retention.DeadLetters == 0 {
		return false, nil
	}
	now, err := t.app.Now(ctx)
	if err != nil {
		return false, err
	}
	_, cursor, err := t.app.PurgeDeadLetters(ctx, store.Query{
		Filter: message.Filter{To: now.Add(-t.retention.DeadLetters)},
		Count:  deadLettersPerRound,
	})
	return cursor != "", err
}

func (t *trimmer) forgetFlows(ctx context.Context) (more bool, err error) {
	return t.app.ForgetIdleFlows(ctx, min(idleFlowLifetime, t.retention.History))
}
