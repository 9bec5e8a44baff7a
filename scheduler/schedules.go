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
	for i, schedule := range due.Schedules {
		if firings[i], err = s.plan(ctx, app, schedule, due.Now); err != nil {
			return 0, err
		}
	}
	_, err = schedules.Fire(ctx, app, firings)
	if errors.Is(err, redisx.ErrFull) {
		return loop.Poll, nil // the ticks stay due, and fire once there is memory
	}
	return 0, err
}

// plan counts the next tick from now, not from this one, so that a schedule
// fires once after downtime rather than once for each tick it missed.
func (s *Scheduler) plan(ctx context.Context, app *apps.App, schedule *schedules.Schedule, now time.Time) (schedules.Firing, error) {
	if damage := schedule.Content.Damage; damage != "" {
		return schedules.Firing{Schedule: schedule, NextTick: now.Add(time.Hour), Failure: damage}, nil
	}
	expression, err := cron.Parse(schedule.Cron)
	if err != nil {
		// It parsed when it was stored, so this node lacks its time zone.
		s.Log.Error("cannot read a schedule; trying again in an hour", "app", app.Name(), "schedule", schedule.ID, "error", err)
		return schedules.Firing{Schedule: schedule, NextTick: now.Add(time.Hour), Failure: err.Error()}, nil
	}

	firing := schedules.Firing{Schedule: schedule, NextTick: expression.Next(now)}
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
