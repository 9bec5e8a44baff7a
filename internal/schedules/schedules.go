package schedules

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"iter"
	"maps"
	"slices"
	"time"

	"github.com/duepost/duepost/internal/apps"
	"github.com/duepost/duepost/internal/auth"
	"github.com/duepost/duepost/internal/cron"
	"github.com/duepost/duepost/internal/database"
	"github.com/duepost/duepost/internal/destination"
	"github.com/duepost/duepost/internal/message"
	"github.com/duepost/duepost/internal/queue"
	"github.com/duepost/duepost/internal/redisx"
)

// view is a schedule as lua/lib/schedules.lua describes it.
type view struct {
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

// decodeAll leaves a damaged plan empty, and says so as the schedule's last error.
func decodeAll(app *apps.App, views []view) []*Schedule {
	const damage = "the schedule in the store is damaged: create it again with the same id"
	schedules := make([]*Schedule, len(views))
	for i, v := range views {
		schedules[i] = &Schedule{
			ID:        v.ID,
			Version:   v.Version,
			CreatedAt: time.UnixMilli(v.Created),
			Paused:    v.Paused,
			NextTick:  redisx.OptionalTime(v.NextTick),
			LastTick:  redisx.OptionalTime(v.LastTick),
			LastRun:   v.LastRun,
			LastError: v.LastError,
		}
		if s := schedules[i]; !app.Readable("schedule", v.ID, v.Plan, &s.Plan) {
			s.Plan, s.LastError = Plan{Content: queue.DamagedContent(damage)}, damage
		}
	}
	return schedules
}

// Pausing is what putting a schedule does about a pause.
type Pausing int

// A new schedule runs unless it is put with SetPause.
const (
	KeepPause Pausing = iota
	SetPause
	LiftPause
)

// NewID returns an id for a schedule whose owner chose none.
func NewID() string {
	return message.NewID("scd_")
}

// conditions are what must hold in the store for a schedule to be put.
type conditions struct {
	OnlyNew  bool
	Replaces string // a version
	Queue    string // that must exist
}

// Create is Put for an id that must not be in use, and a queue that must exist.
func Create(ctx context.Context, caller *apps.Caller, id string, plan Plan) error {
	return putIf(ctx, caller, id, plan, KeepPause, conditions{OnlyNew: true, Queue: plan.Content.Queue})
}

// Put creates a schedule or replaces its plan. groups.Address gives the plan's content its destination.
func Put(ctx context.Context, caller *apps.Caller, id string, plan Plan, pause Pausing) error {
	return putIf(ctx, caller, id, plan, pause, conditions{})
}

func putIf(ctx context.Context, caller *apps.Caller, id string, plan Plan, pause Pausing, when conditions) (err error) {
	defer caller.Audit(ctx, "schedule.put", id, &err)
	if err := caller.Require(auth.Manage); err != nil {
		return err
	}
	_, badCron := cron.ParseNew(plan.Cron)
	if plan.Cron == "" {
		badCron = errors.New("a schedule needs a cron expression")
	}
	app := caller.App
	if err := cmp.Or(
		apps.InvalidField("id", message.CheckName(id)), apps.InvalidField("cron", badCron),
		queue.CheckContent(caller, &plan.Content), app.StoreBlocked(),
	); err != nil {
		return err
	}
	plan.Content.ScheduleID, plan.Content.Trace = id, nil // each tick is a trace of its own
	if err := keepSignature(ctx, app, id, &plan.Content); err != nil {
		return err
	}
	now, next, err := nextTick(ctx, app, plan.Cron)
	if err != nil {
		return err
	}
	done, err := app.AdmitBytes(ctx, estimateBytes(id, plan), func() int64 { return app.CountedSize(ctx, "config-sizes", "schedule:"+id) })
	if err != nil {
		return err
	}
	defer done()
	if err := queue.DetachBodies(ctx, app, queue.RefuseWhenFull, &plan.Content); err != nil {
		return err
	}
	item := &Item{ID: id, Plan: plan, Created: now.UnixMilli()}
	if pause != SetPause {
		item.NextTick = next.UnixMilli()
	}
	return queue.NameMissing(put(ctx, app, item, pause == KeepPause, when), when.Queue)
}

// keepSignature signs content as the schedule that it replaces is signed, if both go to the same
// receivers. Those may hold only a secret that derives from their URL, which no caller can ask for.
func keepSignature(ctx context.Context, app *apps.App, id string, content *message.Content) error {
	stored, err := getAll(ctx, app, []string{id})
	if len(stored) == 0 {
		return err
	}
	was := &stored[0].Content
	before, _ := destination.Parse(was.URL) // a group's schedule has none
	after, _ := destination.Parse(content.URL)
	if was.Group == content.Group && before.Origin == after.Origin && before.Path == after.Path {
		content.StandardWebhook = was.StandardWebhook
	}
	return nil
}

// estimateBytes is about what a schedule holds in the store, wherever its body is.
func estimateBytes(id string, plan Plan) int {
	const overhead = 400 // Redis's own, and the state
	bytes := overhead + 4*len(id) + len(plan.Content.Body)
	if blob := plan.Content.Blob; blob != nil {
		bytes += blob.Size
	}
	plan.Content.Body, plan.Content.Blob = nil, nil
	return bytes + len(redisx.Encode(&plan))
}

func put(ctx context.Context, app *apps.App, s *Item, keepsPause bool, when conditions) error {
	defer app.MarkActive() // in case the notice is lost
	input := map[string]any{
		"id": s.ID, "version": message.NewID(""), "cron": s.Plan.Cron, "plan": redisx.Encode(&s.Plan),
		"created": s.Created, "limit": message.MaxSchedules, "keeps_pause": keepsPause, "only_new": when.OnlyNew,
		"bytes": estimateBytes(s.ID, s.Plan),
	}
	if when.Replaces != "" {
		input["replaces"] = when.Replaces
	}
	if when.Queue != "" {
		input["needs_queue"] = when.Queue
	}
	if s.NextTick != 0 {
		input["next_tick"] = s.NextTick
	}
	if blob := s.Plan.Content.Blob; blob != nil {
		input["blob"] = blob.ID
	}
	return app.RunRejectable(ctx, putScheduleScript, input, reasons)
}

func nextTick(ctx context.Context, app *apps.App, expression string) (now, next time.Time, err error) {
	parsed, err := cron.Parse(expression)
	if err != nil {
		return now, next, err
	}
	if now, err = app.Now(ctx); err != nil {
		return now, next, err
	}
	return now, parsed.Next(now), nil
}

// Pause drops a schedule's ticks until it is resumed.
func Pause(ctx context.Context, caller *apps.Caller, id string) (err error) {
	defer caller.Audit(ctx, "schedule.pause", id, &err)
	if err := caller.Require(auth.Manage); err != nil {
		return err
	}
	return apps.Missing(caller.App.RunRejectable(ctx, pauseScheduleScript, map[string]any{"id": id}, reasons), "schedule", id)
}

// Resume lets a paused schedule fire again, from its next tick.
func Resume(ctx context.Context, caller *apps.Caller, id string) (err error) {
	defer caller.Audit(ctx, "schedule.resume", id, &err)
	if err := caller.Require(auth.Manage); err != nil {
		return err
	}
	// The script passes over a schedule that was replaced since it was read, and
	// the replacement keeps the pause.
	for resumed := ""; ; {
		schedule, err := Get(ctx, caller.App, id)
		if err != nil || schedule.Version == resumed || (resumed != "" && !schedule.Paused) {
			return err
		}
		if err := resume(ctx, caller.App, schedule); err != nil {
			return apps.Missing(err, "schedule", id)
		}
		resumed = schedule.Version
	}
}

func resume(ctx context.Context, app *apps.App, schedule *Schedule) error {
	defer app.MarkActive() // in case the notice is lost
	if schedule.Content.Damage != "" {
		return fmt.Errorf("%w: schedule %s cannot be resumed", redisx.ErrDamaged, schedule.ID)
	}
	_, next, err := nextTick(ctx, app, schedule.Cron)
	if err != nil {
		return err
	}
	return app.RunRejectable(ctx, pauseScheduleScript, map[string]any{"id": schedule.ID, "version": schedule.Version, "next_tick": next.UnixMilli()}, reasons)
}

// Delete removes a schedule if it exists.
func Delete(ctx context.Context, caller *apps.Caller, id string) (err error) {
	defer caller.Audit(ctx, "schedule.delete", id, &err)
	if err := caller.Require(auth.Manage); err != nil {
		return err
	}
	return caller.App.RunScript(ctx, deleteScheduleScript, id, nil)
}

// Get returns one schedule.
func Get(ctx context.Context, app *apps.App, id string) (*Schedule, error) {
	schedules, err := getAll(ctx, app, []string{id})
	if err != nil {
		return nil, err
	}
	if len(schedules) == 0 {
		return nil, &apps.NotFoundError{Kind: "schedule", Name: id}
	}
	return schedules[0], nil
}

// List yields every schedule, ordered by id. It reads a page at a time.
func List(ctx context.Context, app *apps.App) iter.Seq2[*Schedule, error] {
	return ListAfter(ctx, app, "")
}

// ListAfter is List for those whose ids come after one.
func ListAfter(ctx context.Context, app *apps.App, after string) iter.Seq2[*Schedule, error] {
	return func(yield func(*Schedule, error) bool) {
		states, err := app.ReadHash(ctx, "schedule-states")
		if err != nil {
			yield(nil, err)
			return
		}
		maps.DeleteFunc(states, func(id, _ string) bool { return id <= after })
		for page := range slices.Chunk(slices.Sorted(maps.Keys(states)), redisx.ScriptLimit.Count) {
			schedules, err := getAll(ctx, app, page)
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

func getAll(ctx context.Context, app *apps.App, ids []string) ([]*Schedule, error) {
	var views []view
	if err := app.RunScript(ctx, readSchedulesScript, ids, &views); err != nil {
		return nil, err
	}
	return decodeAll(app, views), nil
}

// LastRun returns those messages of a schedule's last tick that are still known. Schedules
// can be read while the database is down, without those that have ended.
func LastRun(ctx context.Context, app *apps.App, schedule *Schedule) (map[string]*message.Message, error) {
	found, err := queue.GetAll(ctx, app, schedule.LastRun)
	if errors.Is(err, database.ErrUnavailable) {
		return found, nil
	}
	return found, err
}
