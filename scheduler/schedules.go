package scheduler

import (
	"context"
	"errors"
	"time"

	"github.com/duepost/duepost/internal/apps"
	"github.com/duepost/duepost/internal/cron"
	"github.com/duepost/duepost/internal/groups"
	"github.com/duepost/duepost/internal/loop"
	"github.com/duepost/duepost/internal/message"
	"github.com/duepost/duepost/internal/redisx"
	"github.com/duepost/duepost/internal/schedules"
)

func (s *Scheduler) fireSchedules(ctx context.Context, app *apps.App) (time.Duration, error) {
	due, err := schedules.FindDue(ctx, app)
	if err != nil || len(due.Schedules) == 0 {
		return due.Wait, err
	}

	firings := make([]schedules.Firing, len(due.Schedules))
	next := nextTicks{due.Now, map[string]time.Time{}}
	for i, schedule := range due.Schedules {
		if firings[i], err = s.plan(ctx, app, schedule, next); err != nil {
			return 0, err
		}
	}
	_, err = schedules.Fire(ctx, app, firings)
	if errors.Is(err, redisx.ErrFull) {
		return loop.Poll, nil // the ticks stay due, and fire once there is memory
	}
	return 0, err
}

// nextTicks counts from now, not from the tick that is due, so that a schedule fires
// once after downtime rather than once for each tick it missed. Schedules that are due
// together mostly share an expression, so it works each out once.
type nextTicks struct {
	now    time.Time
	byCron map[string]time.Time
}

func (n nextTicks) of(text string) (time.Time, error) {
	if tick, known := n.byCron[text]; known {
		return tick, nil
	}
	expression, err := cron.Parse(text)
	if err != nil {
		return time.Time{}, err
	}
	n.byCron[text] = expression.Next(n.now)
	return n.byCron[text], nil
}

func (s *Scheduler) plan(ctx context.Context, app *apps.App, schedule *schedules.Schedule, next nextTicks) (schedules.Firing, error) {
	if damage := schedule.Content.Damage; damage != "" {
		return schedules.Firing{Schedule: schedule, NextTick: next.now.Add(time.Hour), Failure: damage}, nil
	}
	tick, err := next.of(schedule.Cron)
	if err != nil {
		// It parsed when it was stored, so this node lacks its time zone.
		s.Log.Error("cannot read a schedule; trying again in an hour", "app", app.Name(), "schedule", schedule.ID, "error", err)
		return schedules.Firing{Schedule: schedule, NextTick: next.now.Add(time.Hour), Failure: err.Error()}, nil
	}

	firing := schedules.Firing{Schedule: schedule, NextTick: tick}
	draft := &message.Draft{Content: schedule.Content, Delay: schedule.Delay}
	if draft.Group == "" {
		firing.Drafts = []*message.Draft{draft}
		return firing, nil
	}
	switch group, err := groups.Get(ctx, app, draft.Group); {
	case errors.Is(err, redisx.ErrNotFound):
		firing.Failure = groups.Kind + " " + draft.Group + " not found"
	case errors.Is(err, redisx.ErrDamaged):
		app.ReportDamage(err)
		firing.Failure = groups.Kind + " " + draft.Group + " is damaged in the store"
	case err != nil:
		return firing, err
	case len(group.Endpoints) == 0:
		firing.Failure = groups.Kind + " " + draft.Group + " has no endpoints"
	default:
		firing.Drafts = group.FanOut(draft)
	}
	return firing, nil
}
