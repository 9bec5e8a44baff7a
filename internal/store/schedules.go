package store

import (
	"context"
	"fmt"
	"iter"
	"maps"
	"slices"
	"time"

	"github.com/duepost/duepost/internal/cron"
	"github.com/duepost/duepost/internal/message"
	"github.com/duepost/duepost/internal/redisx"
)

// scheduleView is a schedule as lua/lib/schedules.lua describes it.
type scheduleView struct {
	ID        string   `msgpack:"id"`
	Plan      string   `msgpack:"plan"`
	Version   string   `msgpack:"version"`
	Created   int64    `msgpack:"created"`
	Paused    bool     `msgpack:"paused"`
	NextTick  int64    `msgpack:"next_tick"`
	LastTick  int64    `msgpack:"last_tick"`
	LastRun   []string `msgpack:"last_run"`
	LastError string   `msgpack:"last_error"`
}

// decodeSchedules leaves a damaged plan empty, and says so as the schedule's last error.
func (a *App) decodeSchedules(views []scheduleView) []*message.Schedule {
	const damage = "the schedule in the store is damaged: create it again with the same id"
	schedules := make([]*message.Schedule, len(views))
	for i, v := range views {
		schedules[i] = &message.Schedule{
			ID:        v.ID,
			Version:   v.Version,
			CreatedAt: time.UnixMilli(v.Created),
			Paused:    v.Paused,
			NextTick:  redisx.OptionalTime(v.NextTick),
			LastTick:  redisx.OptionalTime(v.LastTick),
			LastRun:   v.LastRun,
			LastError: v.LastError,
		}
		if s := schedules[i]; !a.Readable("schedule", v.ID, v.Plan, &s.Plan) {
			s.Plan, s.LastError = message.Plan{Content: damagedContent(damage)}, damage
		}
	}
	return schedules
}

// pausing is what putting a schedule does about a pause.
type pausing int

const (
	keepPause pausing = iota
	setPause
	liftPause
)

// PutSchedule creates a schedule or replaces its plan. One that is paused stays so.
func (a *App) PutSchedule(ctx context.Context, id string, plan message.Plan) error {
	return a.putPlan(ctx, id, plan, keepPause)
}

// PutActiveSchedule is PutSchedule that also resumes it.
func (a *App) PutActiveSchedule(ctx context.Context, id string, plan message.Plan) error {
	return a.putPlan(ctx, id, plan, liftPause)
}

// PutPausedSchedule is PutSchedule for one that must not fire until it is resumed.
func (a *App) PutPausedSchedule(ctx context.Context, id string, plan message.Plan) error {
	return a.putPlan(ctx, id, plan, setPause)
}

func (a *App) putPlan(ctx context.Context, id string, plan message.Plan, pause pausing) error {
	if err := a.refusal.get(); err != nil {
		return err
	}
	plan.Content.ScheduleID = id
	now, next, err := a.nextTick(ctx, plan.Cron)
	if err != nil {
		return err
	}
	if err := a.detachBodies(ctx, refuseWhenFull, &plan.Content); err != nil {
		return err
	}
	item := &scheduleItem{ID: id, Plan: plan, Created: now.UnixMilli()}
	if pause != setPause {
		item.NextTick = next.UnixMilli()
	}
	return a.putSchedule(ctx, item, pause == keepPause)
}

func (a *App) putSchedule(ctx context.Context, s *scheduleItem, keepsPause bool) error {
	input := map[string]any{
		"id": s.ID, "version": message.NewID(""), "cron": s.Plan.Cron, "plan": redisx.Encode(&s.Plan),
		"created": s.Created, "limit": message.MaxSchedules, "keeps_pause": keepsPause,
	}
	if s.NextTick != 0 {
		input["next_tick"] = s.NextTick
	}
	if blob := s.Plan.Content.Blob; blob != nil {
		input["blob"] = blob.ID
	}
	return a.RunRejectable(ctx, putScheduleScript, input, scheduleReasons)
}

func (a *App) nextTick(ctx context.Context, expression string) (now, next time.Time, err error) {
	parsed, err := cron.Parse(expression)
	if err != nil {
		return now, next, err
	}
	if now, err = a.Now(ctx); err != nil {
		return now, next, err
	}
	return now, parsed.Next(now), nil
}

// PauseSchedule drops a schedule's ticks until it is resumed.
func (a *App) PauseSchedule(ctx context.Context, id string) error {
	return a.RunRejectable(ctx, pauseScheduleScript, map[string]any{"id": id}, scheduleReasons)
}

// ResumeSchedule lets a paused schedule fire again, from its next tick.
func (a *App) ResumeSchedule(ctx context.Context, id string) error {
	// The script passes over a schedule that was replaced since it was read, and
	// the replacement keeps the pause.
	for resumed := ""; ; {
		schedule, err := a.Schedule(ctx, id)
		if err != nil || schedule.Version == resumed || (resumed != "" && !schedule.Paused) {
			return err
		}
		if err := a.resume(ctx, schedule); err != nil {
			return err
		}
		resumed = schedule.Version
	}
}

func (a *App) resume(ctx context.Context, schedule *message.Schedule) error {
	if schedule.Content.Damage != "" {
		return fmt.Errorf("%w: schedule %s cannot be resumed", redisx.ErrDamaged, schedule.ID)
	}
	_, next, err := a.nextTick(ctx, schedule.Cron)
	if err != nil {
		return err
	}
	return a.RunRejectable(ctx, pauseScheduleScript, map[string]any{"id": schedule.ID, "version": schedule.Version, "next_tick": next.UnixMilli()}, scheduleReasons)
}

// DeleteSchedule removes a schedule if it exists.
func (a *App) DeleteSchedule(ctx context.Context, id string) error {
	return a.RunScript(ctx, deleteScheduleScript, id, nil)
}

// Schedule returns one schedule.
func (a *App) Schedule(ctx context.Context, id string) (*message.Schedule, error) {
	schedules, err := a.schedules(ctx, []string{id})
	if err != nil {
		return nil, err
	}
	if len(schedules) == 0 {
		return nil, redisx.ErrNotFound
	}
	return schedules[0], nil
}

// Schedules yields every schedule, ordered by id. It reads a page at a time.
func (a *App) Schedules(ctx context.Context) iter.Seq2[*message.Schedule, error] {
	return a.SchedulesAfter(ctx, "")
}

// SchedulesAfter is Schedules for those whose ids come after one.
func (a *App) SchedulesAfter(ctx context.Context, after string) iter.Seq2[*message.Schedule, error] {
	return func(yield func(*message.Schedule, error) bool) {
		states, err := a.ReadHash(ctx, "schedule-states")
		if err != nil {
			yield(nil, err)
			return
		}
		maps.DeleteFunc(states, func(id, _ string) bool { return id <= after })
		for page := range slices.Chunk(slices.Sorted(maps.Keys(states)), redisx.ScriptLimit.Count) {
			schedules, err := a.schedules(ctx, page)
			if err != nil {
				yield(nil, err)
				return
			}
			for _, schedule := range schedules {
				if !yield(schedule, nil) {
					return
				}
			}
		}
	}
}

func (a *App) schedules(ctx context.Context, ids []string) ([]*message.Schedule, error) {
	var views []scheduleView
	if err := a.RunScript(ctx, readSchedulesScript, ids, &views); err != nil {
		return nil, err
	}
	return a.decodeSchedules(views), nil
}

// LastRun returns those messages of a schedule's last tick that the store still knows.
func (a *App) LastRun(ctx context.Context, schedule *message.Schedule) (map[string]*message.Message, error) {
	return a.messages(ctx, schedule.LastRun)
}
