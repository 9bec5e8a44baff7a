package webhooks

import (
	"cmp"
	"context"
	"errors"
	"time"

	"github.com/duepost/duepost/internal/apps"
	"github.com/duepost/duepost/internal/loop"
	"github.com/duepost/duepost/internal/queue"
	"github.com/duepost/duepost/internal/redisx"
)

const (
	// A task has at most this much waiting or in flight, and adds more once half has ended.
	// So it goes at its endpoint's pace, and cannot fill the store.
	maxOpenMessages = 100
	maxOpenBytes    = 4 << 20

	// stepTime is how long a step searches before other tasks get their turns.
	stepTime = 250 * time.Millisecond
	// taskLease is how long a task waits after a step that has failed, or whose node has died.
	taskLease = 3 * time.Second
	// taskPatience is how long its steps may fail.
	taskPatience = 24 * time.Hour
	// stepPause leaves the store to others. The wait for messages to end grows from that to maxPause.
	stepPause = 10 * time.Millisecond
	maxPause  = 5 * time.Second
)

var (
	claimTaskScript   = redisx.Script{Name: "claim_task"}
	advanceTaskScript = redisx.Script{Name: "advance_task", Confirmed: true}
)

// taskClaim is the result of lua/claim_task.lua.
type taskClaim struct {
	Task      *taskView `msgpack:"task"`
	Open      []string  `msgpack:"open"`
	OpenBytes int       `msgpack:"open_bytes"`
	Idle      int64     `msgpack:"idle"`
	Wait      int64     `msgpack:"wait"`
}

// taskStep is the input of lua/advance_task.lua.
type taskStep struct {
	ID       string          `msgpack:"id"`
	Version  int64           `msgpack:"version"`
	Open     []string        `msgpack:"open,omitempty"`
	Resends  []resendRequest `msgpack:"resends,omitempty"`
	Count    int             `msgpack:"count"`
	Cursor   string          `msgpack:"cursor"`
	MayRecur bool            `msgpack:"may_recur"`
	Status   TaskStatus      `msgpack:"status"`
	Failure  string          `msgpack:"failure"`
	Wait     int64           `msgpack:"wait"`
	Kept     int64           `msgpack:"kept"`
}

// taskPage is what a task finds to send at a cursor.
type taskPage struct {
	resends []resend
	// next is empty after the last page.
	next string
	// mayRecur says that a later page can have the same webhooks.
	mayRecur bool
}

// taskRun is one step of a task in the making.
type taskRun struct {
	*Task
	app       *apps.App
	step      taskStep
	openBytes int
	// idle is how long ago it last stored a message.
	idle time.Duration
	// admitted ends the admission of the step's messages.
	admitted func()
}

// StepTask takes one step of the app's task that has waited longest, and returns the wait
// until another may be due. Any number of nodes may call it, and stop anywhere.
func StepTask(ctx context.Context, app *apps.App) (time.Duration, error) {
	var claim taskClaim
	if err := app.RunScript(ctx, claimTaskScript, map[string]any{"lease": taskLease.Milliseconds()}, &claim); err != nil || claim.Wait < 0 {
		return loop.Never, err
	} else if claim.Task == nil {
		return time.Duration(claim.Wait) * time.Millisecond, nil
	}
	task, err := claim.Task.task()
	if err != nil {
		return 0, err
	}
	unchanged := taskStep{
		ID: task.ID, Version: claim.Task.Version, Open: claim.Open, Cursor: claim.Task.Cursor,
		Status: TaskRunning, Wait: stepPause.Milliseconds(), Kept: taskRetention.Milliseconds(),
	}
	r := &taskRun{Task: task, app: app, step: unchanged, openBytes: claim.OpenBytes, idle: time.Duration(claim.Idle) * time.Millisecond, admitted: func() {}}
	defer func() { r.admitted() }()
	if err = r.prepare(ctx); err != nil {
		if time.Since(task.UpdatedAt) < taskPatience {
			return 0, err
		}
		r.step = unchanged
		r.fail("it could not go on for a day")
	}
	return 0, cmp.Or(app.RunScript(ctx, advanceTaskScript, &r.step, nil), err)
}

func (r *taskRun) fail(reason string) {
	r.step.Status, r.step.Failure = TaskFailed, reason
}

func (r *taskRun) moveTo(cursor string) {
	if r.step.Cursor = cursor; cursor == "" {
		r.step.Status = TaskFinished
	}
}

func (r *taskRun) prepare(ctx context.Context) error {
	if r.Kind == ExpungeTask {
		next, count, err := expungePage(ctx, r.app, r.Customer, r.Window.Until, r.step.Cursor)
		r.step.Count = count
		r.moveTo(next)
		return err
	}
	_, endpoint, err := readEndpoint(ctx, r.app, r.Customer, r.Endpoint)
	switch {
	case errors.Is(err, redisx.ErrNotFound):
		r.fail("the endpoint was deleted")
	case err != nil:
		return err
	case endpoint.Disabled:
		r.fail("the endpoint was disabled")
	case len(r.step.Open) > maxOpenMessages/2 || r.openBytes > maxOpenBytes/2:
		r.step.Wait = min(max(r.idle/2, stepPause), maxPause).Milliseconds()
	case r.Kind == RecoverTask:
		return r.send(ctx, r.recoverPage)
	default:
		return r.send(ctx, func(ctx context.Context, query queue.Query) (taskPage, error) {
			return r.replayPage(ctx, endpoint, query)
		})
	}
	return nil
}

// send takes as much of the next page as there is room for. The cursor moves only if that is all of it.
func (r *taskRun) send(ctx context.Context, read func(context.Context, queue.Query) (taskPage, error)) error {
	room := maxOpenMessages - len(r.step.Open)
	page, err := read(ctx, queue.Query{Order: queue.OldestFirst, Cursor: r.step.Cursor, Count: room, Deadline: time.Now().Add(stepTime)})
	if err != nil {
		return err
	}
	unsent, err := r.unsent(ctx, page.resends)
	if err != nil {
		return err
	}
	var taken []resend
	for ; len(unsent) > 0 && len(taken) < room && r.openBytes < maxOpenBytes; unsent = unsent[1:] {
		if err := unsent[0].loadPayload(ctx, r.app); err == nil {
			taken, r.openBytes = append(taken, unsent[0]), r.openBytes+unsent[0].size()
		} else if !errors.Is(err, errExpired) {
			return err
		}
	}
	if r.step.MayRecur = page.mayRecur || len(unsent) > 0; len(unsent) == 0 {
		r.moveTo(page.next)
	}
	done, err := admitResends(ctx, r.app, taken...)
	if err != nil {
		return err
	}
	r.admitted = done
	r.step.Resends, err = encodeResends(ctx, r.app, taken...)
	return err
}

// unsent leaves out the webhooks that the task has sent already, and any that come twice.
func (r *taskRun) unsent(ctx context.Context, resends []resend) (unsent []resend, err error) {
	if len(resends) == 0 {
		return nil, nil
	}
	read := redisx.Command{"HMGET", r.app.Key("webhook-task-sent:" + r.ID)}
	for _, next := range resends {
		read = append(read, next.of.Webhook.ID)
	}
	marks, err := r.app.Do(ctx, read...).Strings()
	seen := map[string]bool{}
	for i, mark := range marks {
		if id := resends[i].of.Webhook.ID; mark == "" && !seen[id] {
			seen[id], unsent = true, append(unsent, resends[i])
		}
	}
	return unsent, err
}
