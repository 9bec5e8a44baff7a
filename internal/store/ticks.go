package store

import (
	"context"
	"errors"
	"time"

	"github.com/duepost/duepost/internal/message"
	"github.com/duepost/duepost/internal/redisx"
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
	if err := a.RunScript(ctx, dueSchedulesScript, redisx.ScriptLimit.Count, &result); err != nil {
		return DueSchedules{}, err
	}

	due := DueSchedules{Now: time.UnixMilli(result.Now), Schedules: a.decodeSchedules(result.Due), Wait: redisx.Never}
	if result.NextTick != 0 {
		due.Wait = time.UnixMilli(result.NextTick).Sub(due.Now)
	}
	return due, nil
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
	Drafts   []draft `msgpack:"drafts,omitempty"`
	Failure  string  `msgpack:"failure,omitempty"`

	SkipIfRunning bool `msgpack:"skip_if_running,omitempty"`
}

// Fire publishes each firing and advances its schedule, unless another node has
// done so or the schedule has changed. It returns how many it fired.
func (a *App) Fire(ctx context.Context, firings []Firing) (fired int, err error) {
	if err := a.refusal.get(); errors.Is(err, redisx.ErrFull) {
		return 0, err
	}
	for len(firings) > 0 {
		var input []firing
		for drafts := 0; len(firings) > 0 && drafts < redisx.ScriptLimit.Count; firings = firings[1:] {
			encoded, err := a.prepareFiring(ctx, firings[0])
			if err != nil {
				return fired, err
			}
			input, drafts = append(input, encoded), drafts+len(encoded.Drafts)
		}
		var count int
		if err := a.RunScript(ctx, fireSchedulesScript, input, &count); err != nil {
			return fired, err
		}
		fired += count
	}
	return fired, nil
}

func (a *App) prepareFiring(ctx context.Context, f Firing) (firing, error) {
	drafts, _, err := a.prepare(ctx, f.Drafts, refuseWhenFull)
	if errors.Is(err, redisx.ErrTooLarge) {
		f.Failure, err = err.Error(), nil // this schedule's trouble must not stop the others
	}
	return firing{
		ID: f.Schedule.ID, Version: f.Schedule.Version, Tick: f.Schedule.NextTick.UnixMilli(), NextTick: f.NextTick.UnixMilli(),
		Drafts: drafts, Failure: f.Failure, SkipIfRunning: f.Schedule.SkipIfRunning,
	}, err
}
