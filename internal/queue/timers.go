package queue

import (
	"context"
	"time"

	"github.com/duepost/duepost/internal/apps"
	"github.com/duepost/duepost/internal/redisx"
)

// timersPerScript is larger than redisx.ScriptLimit because only ids are moved.
const timersPerScript = 500

// PromoteTimers makes a page of due messages ready, claims what this node has room
// for, and returns the wait until the next one is due.
func PromoteTimers(_ context.Context, app *apps.App) (time.Duration, error) {
	microseconds, err := CommitBatch[int, int64](app, promoteScript, []int{timersPerScript})
	if len(microseconds) == 0 {
		return redisx.Never, err
	}
	return time.Duration(microseconds[0]) * time.Microsecond, err
}

// Reschedule makes a waiting message fall due at a time or, if that is zero,
// after a delay. It returns the new due time.
func Reschedule(ctx context.Context, app *apps.App, id string, at time.Time, delay time.Duration) (time.Time, error) {
	return reschedule(ctx, app, rescheduling{ID: id, DueTime: NewDueTime(at, delay)})
}

// RunNow ends a message's delay or backoff. One without is ErrNotWaiting.
func RunNow(ctx context.Context, app *apps.App, id string) error {
	_, err := reschedule(ctx, app, rescheduling{ID: id, OnlyTimers: true})
	return err
}

type rescheduling struct {
	ID         string `msgpack:"id"`
	DueTime    `msgpack:",inline"`
	OnlyTimers bool `msgpack:"only_timers"`
}

func reschedule(ctx context.Context, app *apps.App, input rescheduling) (time.Time, error) {
	defer app.MarkActive() // in case the notice is lost
	var result struct {
		Due       int64            `msgpack:"due"`
		Rejection redisx.Rejection `msgpack:"rejection"`
	}
	if err := app.RunScript(ctx, rescheduleScript, input, &result); err != nil {
		return time.Time{}, err
	}
	return time.UnixMilli(result.Due), Reasons.Err(result.Rejection)
}
