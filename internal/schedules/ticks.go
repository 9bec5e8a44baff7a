package schedules

import (
	"context"
	"errors"
	"time"

	"github.com/duepost/duepost/internal/apps"
	"github.com/duepost/duepost/internal/message"
	"github.com/duepost/duepost/internal/queue"
	"github.com/duepost/duepost/internal/redisx"
)

// Due is a page of the schedules whose tick has come.
type Due struct {
	Now       time.Time
	Schedules []*Schedule
	// Wait is the time until the earliest tick of all.
	Wait time.Duration
}

// FindDue finds schedules to fire. Other nodes may find the same ones.
func FindDue(ctx context.Context, app *apps.App) (Due, error) {
	var result struct {
		Now      int64  `msgpack:"now"`
		Due      []view `msgpack:"due"`
		NextTick int64  `msgpack:"next_tick"`
	}
	if err := app.RunScript(ctx, dueSchedulesScript, redisx.ScriptLimit.Count, &result); err != nil {
		return Due{}, err
	}

	due := Due{Now: time.UnixMilli(result.Now), Schedules: decodeAll(app, result.Due), Wait: redisx.Never}
	if result.NextTick != 0 {
		due.Wait = time.UnixMilli(result.NextTick).Sub(due.Now)
	}
	return due, nil
}

// Firing is what a due schedule publishes, and when it is next due.
type Firing struct {
	Schedule *Schedule
	NextTick time.Time
	Drafts   []*message.Draft
	Failure  string // why there are no drafts
}

type firing struct {
	ID       string               `msgpack:"id"`
	Version  string               `msgpack:"version"`
	Tick     int64                `msgpack:"tick"`
	NextTick int64                `msgpack:"next_tick"`
	Drafts   []queue.EncodedDraft `msgpack:"drafts,omitempty"`
	Failure  string               `msgpack:"failure,omitempty"`

	SkipIfRunning bool `msgpack:"skip_if_running,omitempty"`
}

// Fire publishes each firing and advances its schedule, unless another node has
// done so or the schedule has changed. It returns how many it fired.
func Fire(ctx context.Context, app *apps.App, firings []Firing) (fired int, err error) {
	if err := app.PublishesBlocked(); errors.Is(err, redisx.ErrFull) {
		return 0, err
	}
	for len(firings) > 0 {
		var input []firing
		for drafts := 0; len(firings) > 0 && drafts < redisx.ScriptLimit.Count; firings = firings[1:] {
			encoded, err := prepareFiring(ctx, app, firings[0])
			if err != nil {
				return fired, err
			}
			input, drafts = append(input, encoded), drafts+len(encoded.Drafts)
		}
		results, err := queue.CommitBatch[firing, bool](app, fireSchedulesScript, input)
		if err != nil {
			return fired, err
		}
		for _, isFired := range results {
			if isFired {
				fired++
			}
		}
	}
	return fired, nil
}

func prepareFiring(ctx context.Context, app *apps.App, f Firing) (firing, error) {
	drafts, _, err := queue.Prepare(ctx, app, f.Drafts, queue.RefuseWhenFull)
	if errors.Is(err, redisx.ErrTooLarge) {
		f.Failure, err = err.Error(), nil // this schedule's trouble must not stop the others
	}
	return firing{
		ID: f.Schedule.ID, Version: f.Schedule.Version, Tick: f.Schedule.NextTick.UnixMilli(), NextTick: f.NextTick.UnixMilli(),
		Drafts: drafts, Failure: f.Failure, SkipIfRunning: f.Schedule.SkipIfRunning,
	}, err
}
