package webhooks

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/duepost/duepost/internal/apps"
	"github.com/duepost/duepost/internal/redisx"
)

const (
	// MaxRunningTasks is for each customer.
	MaxRunningTasks = 10
	// A task that has ended is kept for taskRetention, among its customer's last maxKeptTasks.
	maxKeptTasks  = 50
	taskRetention = 7 * 24 * time.Hour

	taskPrefix = "qtask_"
)

var (
	startTaskScript = redisx.Script{Name: "start_task", Confirmed: true}
	readTasksScript = redisx.Script{Name: "read_tasks"}
)

// TaskKind is what a task does, as the API spells it.
type TaskKind string

// The kinds of task.
const (
	RecoverTask       TaskKind = "endpoint.recover"
	ReplayMissingTask TaskKind = "endpoint.replay"
	BulkReplayTask    TaskKind = "endpoint.bulk-replay"
	ExpungeTask       TaskKind = "application.purge_content"
)

// TaskStatus is how far a task has come.
type TaskStatus string

// The statuses. A task has finished once its last message is stored.
const (
	TaskRunning  TaskStatus = "running"
	TaskFinished TaskStatus = "finished"
	TaskFailed   TaskStatus = "failed"
)

// Task is work on many webhooks, which goes on in the background.
type Task struct {
	ID       string   `msgpack:"i"`
	Kind     TaskKind `msgpack:"k"`
	Customer string   `msgpack:"c"`
	// Endpoint is empty for an ExpungeTask.
	Endpoint string       `msgpack:"e,omitempty"`
	Window   Window       `msgpack:"w"`
	Filter   ReplayFilter `msgpack:"f"`

	Status TaskStatus `msgpack:"-"`
	// Count is how many webhooks it has sent or expunged.
	Count int `msgpack:"-"`
	// Failure says why it has failed.
	Failure   string    `msgpack:"-"`
	UpdatedAt time.Time `msgpack:"-"`
}

// TaskFilter narrows a list of tasks by those of its fields that are set.
type TaskFilter struct {
	Status TaskStatus
	Kind   TaskKind
}

// taskView is a task as lua/lib/tasks.lua describes it.
type taskView struct {
	Spec    string     `msgpack:"spec"`
	Status  TaskStatus `msgpack:"status"`
	Failure string     `msgpack:"failure"`
	Count   int        `msgpack:"count"`
	Updated int64      `msgpack:"updated"`
	Version int64      `msgpack:"version"`
	Cursor  string     `msgpack:"cursor"`
}

func (v *taskView) task() (*Task, error) {
	task := &Task{}
	if err := redisx.Decode(v.Spec, task); err != nil {
		return nil, fmt.Errorf("a background task: %w", err)
	}
	task.Status, task.Count, task.Failure, task.UpdatedAt = v.Status, v.Count, v.Failure, time.UnixMilli(v.Updated)
	return task, nil
}

func startTask(ctx context.Context, app *apps.App, task *Task) (*Task, error) {
	if err := app.Stopped(); err != nil {
		return nil, err
	}
	task.ID = newID(taskPrefix)
	input := map[string]any{
		"id": task.ID, "customer": task.Customer, "spec": redisx.Encode(task), "max_running": MaxRunningTasks, "max_kept": maxKeptTasks,
	}
	var started *taskView
	if err := app.RunScript(ctx, startTaskScript, input, &started); err != nil {
		return nil, err
	} else if started == nil {
		return nil, apps.Errorf(apps.Conflict, "%d background tasks are running for this customer already: wait for one to finish", MaxRunningTasks)
	}
	return started.task()
}

// GetTask returns a task that is running, or has ended lately.
func GetTask(ctx context.Context, caller Caller, id string) (*Task, error) {
	if err := caller.require(toView); err != nil {
		return nil, err
	}
	tasks, err := readTasks(ctx, caller.App, id)
	if err != nil {
		return nil, err
	} else if len(tasks) == 0 || !caller.reaches(&Customer{ID: tasks[0].Customer}) {
		return nil, &apps.NotFoundError{Kind: "background task", Name: id}
	}
	return tasks[0], nil
}

// ListTasks lists the tasks of all customers, newest first.
func ListTasks(ctx context.Context, caller Caller, filter TaskFilter, paging Paging) (Page[*Task], error) {
	if err := cmp.Or(caller.require(toViewAsApp), filter.check()); err != nil {
		return Page[*Task]{}, err
	}
	return pageOf(paging, Descending, func(t *Task) string { return t.ID }, func(s span) (found []*Task, err error) {
		for len(found) < s.count {
			ids, err := taskIDs(ctx, caller.App, s)
			if err != nil || len(ids) == 0 {
				return found, err
			}
			tasks, err := readTasks(ctx, caller.App, ids...)
			if err != nil {
				return nil, err
			}
			found, s.after = append(found, slices.DeleteFunc(tasks, filter.excludes)...), ids[len(ids)-1]
		}
		return found[:s.count], nil
	})
}

func (f TaskFilter) check() error {
	if !slices.Contains([]TaskStatus{"", TaskRunning, TaskFinished, TaskFailed}, f.Status) {
		return invalidf("status", "must be %s, %s or %s", TaskRunning, TaskFinished, TaskFailed)
	} else if !slices.Contains([]TaskKind{"", RecoverTask, ReplayMissingTask, BulkReplayTask, ExpungeTask}, f.Kind) {
		return invalidf("task", "must be %s, %s, %s or %s", RecoverTask, ReplayMissingTask, BulkReplayTask, ExpungeTask)
	}
	return nil
}

func (f TaskFilter) excludes(t *Task) bool {
	return (f.Status != "" && f.Status != t.Status) || (f.Kind != "" && f.Kind != t.Kind)
}

func taskIDs(ctx context.Context, app *apps.App, s span) ([]string, error) {
	from, to, order := "-", "+", []any{"BYLEX"}
	if s.isDescending {
		from, to, order = to, from, append(order, "REV")
	}
	if s.after != "" {
		from = "(" + s.after
	}
	return app.Do(ctx, slices.Concat([]any{"ZRANGE", app.Key("webhook-tasks"), from, to}, order, []any{"LIMIT", 0, redisx.ScriptLimit.Count})...).Strings()
}

func readTasks(ctx context.Context, app *apps.App, ids ...string) ([]*Task, error) {
	var views []taskView
	err := app.RunScript(ctx, readTasksScript, ids, &views)
	tasks := make([]*Task, len(views))
	for i := 0; err == nil && i < len(views); i++ {
		tasks[i], err = views[i].task()
	}
	return tasks, err
}
