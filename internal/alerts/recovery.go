package alerts

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/duepost/duepost/internal/message"
	"github.com/duepost/duepost/internal/redisx"
	"github.com/duepost/duepost/internal/schedules"
	"github.com/duepost/duepost/internal/sources"
	"github.com/duepost/duepost/internal/vector"
	"github.com/duepost/duepost/internal/webhooks"
)

const (
	// stillFailingFor is how long a last failure stands without a success. It outlasts the gap between daily messages.
	stillFailingFor = 25 * time.Hour
	// rateQuiet without a refusal ends the trouble of a rate.
	rateQuiet = time.Minute
	// An app stays at its quota until this part of it is free.
	freePartOfQuota = 10
)

// hasRecovered reports whether the cause of a trouble's incidents is gone.
func (l *look) hasRecovered(ctx context.Context, t *tracked) (bool, error) {
	quietFor := func(d time.Duration) bool { return l.now.Sub(t.Last) >= l.pace.of(d) }
	switch {
	case t.Subject == "", t.Kind == ofDeadLetters && t.Origin == "": // no one success speaks for it
		return quietFor(quietEnd), nil
	case t.Kind == ofDeadLetters, t.Kind == ofRun:
		return quietFor(stillFailingFor) || !slices.ContainsFunc(l.signs.Failing, func(f failing) bool { return f.Path == t.Subject }), nil
	case t.Kind == ofQuota && t.Subject == rateQuota:
		return quietFor(rateQuiet), nil
	case t.Kind == ofQuota && t.Subject == vectorQuota:
		hasRoom, err := l.hasRoomForVectors(ctx)
		return hasRoom && quietFor(rateQuiet), err
	case t.Kind == ofQuota:
		return l.app.QuotaLeft() > l.app.Quotas().StoreBytes/freePartOfQuota, nil
	case t.Kind == ofSource:
		activity, err := sources.ReadActivity(ctx, l.app, t.Subject)
		isDeleted := activity.Refused == 0
		return isDeleted || activity.LastEventAt.After(lastRefusal(activity)) || quietFor(stillFailingFor), err
	case t.Kind == ofEndpoint:
		isDisabled, err := webhooks.IsDisabledForFailing(ctx, l.app, t.Subject)
		return !isDisabled, err
	}
	return l.scheduleHasRecovered(ctx, t)
}

func (l *look) hasRoomForVectors(ctx context.Context) (bool, error) {
	indexes, err := vector.Indexes(ctx, l.app)
	limit := l.app.Quotas().VectorLimit()
	left := limit
	for _, index := range indexes {
		left -= index.Bytes
	}
	return left > limit/freePartOfQuota, err
}

func lastRefusal(activity *sources.Activity) time.Time {
	if len(activity.Refusals) == 0 {
		return time.Time{}
	}
	return time.UnixMilli(activity.Refusals[0].LastAt)
}

// scheduleHasRecovered waits for a whole run to succeed, however long that takes.
func (l *look) scheduleHasRecovered(ctx context.Context, t *tracked) (bool, error) {
	schedule, err := schedules.Get(ctx, l.app, t.Subject)
	switch {
	case errors.Is(err, redisx.ErrNotFound):
		return true, nil
	case err != nil:
		return false, err
	case t.Kind == ofSkippedTick:
		return schedule.LastError == "" || schedule.Paused, nil
	}
	run, err := schedules.LastRun(ctx, l.app, schedule)
	hasFailed := func(id string) bool { return run[id] == nil || run[id].Phase != message.Delivered }
	return len(run) > 0 && !slices.ContainsFunc(schedule.LastRun, hasFailed), err
}
