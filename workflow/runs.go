package workflow

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strconv"
	"time"

	"github.com/duepost/duepost/internal/apps"
	"github.com/duepost/duepost/internal/queue"
	"github.com/duepost/duepost/internal/redisx"
)

// readRun asks for what decodeRun takes.
func readRun(app *apps.App, key string) redisx.Command {
	return redisx.Command{"HMGET", app.Key("run:" + key), "state", "template", "settings", "response"}
}

// decodeRun returns nil for a run that does not exist.
func decodeRun(reply redisx.Reply) (*Run, error) {
	fields, _ := reply.Strings()
	if fields[0] == "" {
		return nil, nil
	}
	run := &Run{}
	err := errors.Join(redisx.Decode(fields[0], &run.RunState), redisx.Decode(fields[2], &run.RunSettings), redisx.Decode(fields[1], nil /* route */, &run.Delivery))
	if fields[3] != "" {
		err = errors.Join(err, redisx.Decode(fields[3], &run.CallbackResponse))
	}
	return run, err
}

// Get returns the run with a key, and its entries as of the same moment.
func Get(ctx context.Context, app *apps.App, key string) (*Run, error) {
	replies, err := app.Snapshot(ctx, readRun(app, key), redisx.Command{"LRANGE", app.Key("run-log:" + key), 0, -1})
	if err != nil {
		return nil, err
	}
	run, err := decodeRun(replies[0])
	if run == nil || err != nil {
		return nil, cmp.Or(err, redisx.ErrNotFound)
	}
	entries, _ := replies[1].Strings()
	run.Entries = make([]Entry, len(entries))
	for i, packed := range entries {
		if err := redisx.Decode(packed, &run.Entries[i]); err != nil {
			return nil, err
		}
	}
	return run, nil
}

// GetWithoutEntries returns the run with a key, at a cost that its history does not add to.
func GetWithoutEntries(ctx context.Context, app *apps.App, key string) (*Run, error) {
	runs, err := runsWithoutEntries(ctx, app, []string{key})
	if err != nil || runs[0] == nil {
		return nil, cmp.Or(err, redisx.ErrNotFound)
	}
	return runs[0], nil
}

// runsWithoutEntries returns a run, or nil, for each key.
func runsWithoutEntries(ctx context.Context, app *apps.App, keys []string) ([]*Run, error) {
	var runs []*Run
	for page := range slices.Chunk(keys, redisx.ScriptLimit.Count) {
		reads := make([]redisx.Command, len(page))
		for i, key := range page {
			reads[i] = readRun(app, key)
		}
		replies, err := app.Snapshot(ctx, reads...)
		if err != nil {
			return nil, err
		}
		for _, reply := range replies {
			run, err := decodeRun(reply)
			if err != nil {
				return nil, err
			}
			runs = append(runs, run)
		}
	}
	return runs, nil
}

// Latest returns the latest run with an id, without its entries.
func Latest(ctx context.Context, app *apps.App, id string) (*Run, error) {
	return indexedRun(ctx, app, "run-keys", id)
}

// WithHook returns the live run that has a webhook, without its entries.
func WithHook(ctx context.Context, app *apps.App, hook string) (*Run, error) {
	return indexedRun(ctx, app, "run-hooks", hook)
}

func indexedRun(ctx context.Context, app *apps.App, index, name string) (*Run, error) {
	key, err := app.Do(ctx, "HGET", app.Key(index), name).Text()
	if err != nil {
		return nil, err
	}
	return GetWithoutEntries(ctx, app, key)
}

// Live is Latest for one that has not ended. Any other is ErrRunEnded.
func Live(ctx context.Context, app *apps.App, id string) (*Run, error) {
	run, err := Latest(ctx, app, id)
	if errors.Is(err, redisx.ErrNotFound) || (err == nil && run.Phase != Running) {
		return nil, ErrRunEnded
	}
	return run, err
}

// Progress returns a run's state, and whether the result of a step has been submitted.
func Progress(ctx context.Context, app *apps.App, step StepOfRun) (state RunState, submitted bool, err error) {
	fields, err := app.Do(ctx, "HMGET", app.Key("run:"+step.Key), "state", "step:"+strconv.Itoa(step.Step)).Strings()
	if err != nil || fields[0] == "" {
		return state, false, cmp.Or(err, redisx.ErrNotFound)
	}
	err = redisx.Decode(fields[0], &state)
	return state, fields[1] != "", err
}

// Query asks for a page of runs, newest first and without their entries.
type Query struct {
	// IDs, if any, are looked up directly, and make one page.
	IDs      []string
	OnlyLive bool
	// Predecessor, if set, picks the run that resumed or restarted the one with this key.
	Predecessor string
	// Matches, if set, picks the runs that belong on the page.
	Matches func(*Run) bool

	Cursor   string
	Count    int
	Deadline time.Time // as in Query
}

func (q *Query) picks(run *Run) bool {
	return (!q.OnlyLive || run.Phase == Running) &&
		(q.Predecessor == "" || (run.Predecessor != nil && run.Predecessor.Key == q.Predecessor)) &&
		(q.Matches == nil || q.Matches(run))
}

// List returns a page of runs.
func List(ctx context.Context, app *apps.App, query Query) (page queue.Page[*Run], err error) {
	offer := func(run *Run) {
		if run != nil && query.picks(run) {
			page.Items = append(page.Items, run)
		}
	}
	if len(query.IDs) > 0 {
		err = visitRunsWithIDs(ctx, app, query.IDs, offer)
		return page, err
	}

	index, from, to := "runs", "+", "-"
	if query.Predecessor != "" {
		to = "(" + query.Predecessor // keys sort by age
	}
	if query.OnlyLive {
		index = "live-runs"
	}
	if query.Cursor != "" {
		from = "[" + query.Cursor
	}
	for examined := 0; ; examined += redisx.ScriptLimit.Count {
		keys, err := app.Do(ctx, "ZREVRANGEBYLEX", app.Key(index), from, to, "LIMIT", 0, redisx.ScriptLimit.Count+1).Strings()
		if err != nil {
			return page, err
		}
		runs, err := runsWithoutEntries(ctx, app, keys[:min(len(keys), redisx.ScriptLimit.Count)])
		for i, run := range runs {
			if len(page.Items) == query.Count {
				page.Cursor = keys[i]
				return page, nil
			}
			offer(run)
		}
		if err != nil || len(keys) <= redisx.ScriptLimit.Count {
			return page, err
		}
		if from = "[" + keys[redisx.ScriptLimit.Count]; examined >= queue.MaxExamined || queue.IsPast(query.Deadline) {
			page.Cursor = keys[redisx.ScriptLimit.Count]
			return page, nil
		}
	}
}

// visitRunsWithIDs visits every run that has had one of the ids.
func visitRunsWithIDs(ctx context.Context, app *apps.App, ids []string, visit func(*Run)) error {
	for _, id := range slices.Compact(slices.Sorted(slices.Values(ids))) {
		run, err := Latest(ctx, app, id)
		for err == nil {
			if visit(run); run.Previous == "" {
				break
			}
			run, err = GetWithoutEntries(ctx, app, run.Previous)
		}
		if err != nil && !errors.Is(err, redisx.ErrNotFound) {
			return err
		}
	}
	return nil
}
