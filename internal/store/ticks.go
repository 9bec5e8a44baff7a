package store

import (
	"context"
	"time"

	"github.com/duepost/duepost/internal/message"
)

// DueSchedules is a page of the schedules whose tick has come.
type DueSchedules struct {
	Now       time.Time
	Schedules []*message.Schedule
	// Wait is the time until the earliest tick of all.
	Wait time.Duration
}

// DueSchedules finds schedules to fire. Other nodes may find the same ones.
func (a *App) DueSchedules(ctx context.Context) (DueSchedules, error) {
	var result struct {
		Now      int64          `msgpack:"now"`
		Due      []scheduleView `msgpack:"due"`
		NextTick int64          `msgpack:"next_tick"`
	}
	if err := a.run(ctx, dueSchedulesScript, scriptLimit.Count, &result); err != nil {
		return DueSchedules{}, err
	}

	schedules, err := decodeSchedules(result.Due)
	due := DueSchedules{Now: time.UnixMilli(result.Now), Schedules: schedules, Wait: Never}
	if result.NextTick != 0 {
		due.Wait = time.UnixMilli(result.NextTick).Sub(due.Now)
	}
	return due, err
}

// Firing is what a due schedule publishes, and when it is next due.
type Firing struct {
	Schedule *message.Schedule
	NextTick time.Time
	Drafts   []*message.Draft
	Failure  string // why there are no drafts
}

type firing struct {
	ID       string  `msgpack:"id"`
	Version  string  `msgpack:"version"`
	Tick     int64   `msgpack:"tick"`
	NextTick int64   `msgpack:"next_tick"`
	Drafts   []draft `msgpack:"drafts"`
	Failure  string  `msgpack:"failure,omitempty"`
}

// Fire publishes each firing and advances its schedule, unless another node has
// done so or the schedule has changed. It returns how many it fired.
func (a *App) Fire(ctx context.Context, firings []Firing) (fired int, err error) {
	input := make([]firing, len(firings))
	for i, f := range firings {
		drafts, _, err := a.prepare(ctx, f.Drafts)
		if err != nil {
			return 0, err
		}
		input[i] = firing{
			ID: f.Schedule.ID, Version: f.Schedule.Version, Tick: f.Schedule.NextTick.UnixMilli(),
			NextTick: f.NextTick.UnixMilli(), Drafts: drafts, Failure: f.Failure,
		}
	}
	err = a.run(ctx, fireSchedulesScript, input, &fired)
	return fired, err
}
