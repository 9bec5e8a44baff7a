package store

import (
	"context"
	"time"

	"github.com/duepost/duepost/internal/redisx"
)

// timersPerScript is larger than redisx.ScriptLimit because only ids are moved.
const timersPerScript = 500

// PromoteTimers makes a page of due messages ready, and returns the wait until
// the next one is due.
func (a *App) PromoteTimers(ctx context.Context) (time.Duration, error) {
	var milliseconds *int64
	err := a.RunScript(ctx, promoteScript, timersPerScript, &milliseconds)
	return redisx.WaitOrNever(milliseconds), err
}

// Reschedule makes a waiting message fall due at a time or, if that is zero,
// after a delay. It returns the new due time.
func (a *App) Reschedule(ctx context.Context, id string, at time.Time, delay time.Duration) (time.Time, error) {
	return a.reschedule(ctx, rescheduling{ID: id, dueTime: newDueTime(at, delay)})
}

// RunNow ends a message's delay or backoff. One without is ErrNotWaiting.
func (a *App) RunNow(ctx context.Context, id string) error {
	_, err := a.reschedule(ctx, rescheduling{ID: id, OnlyTimers: true})
	return err
}

type rescheduling struct {
	ID         string `msgpack:"id"`
	dueTime    `msgpack:",inline"`
	OnlyTimers bool `msgpack:"only_timers"`
}

func (a *App) reschedule(ctx context.Context, input rescheduling) (time.Time, error) {
	var result struct {
		Due     int64            `msgpack:"due"`
		Refusal redisx.Rejection `msgpack:"refusal"`
	}
	if err := a.RunScript(ctx, rescheduleScript, input, &result); err != nil {
		return time.Time{}, err
	}
	return time.UnixMilli(result.Due), reasons.Err(result.Refusal)
}
