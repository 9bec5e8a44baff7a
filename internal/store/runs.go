package store

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strconv"
	"time"

	"github.com/duepost/duepost/internal/message"
	"github.com/duepost/duepost/internal/redisx"
)

// readRun asks for what decodeRun takes.
func (a *App) readRun(key string) redisx.Command {
	return redisx.Command{"HMGET", a.Key("run:" + key), "state", "template", "settings", "response"}
}

// decodeRun returns nil for a run that does not exist.
func decodeRun(reply redisx.Reply) (*message.Run, error) {
	fields, _ := reply.Strings()
	if fields[0] == "" {
		return nil, nil
	}
	run := &message.Run{}
	err := errors.Join(redisx.Decode(fields[0], &run.RunState), redisx.Decode(fields[2], &run.RunSettings), redisx.Decode(fields[1], nil /* route */, &run.Delivery))
	if fields[3] != "" {
		err = errors.Join(err, redisx.Decode(fields[3], &run.CallbackResponse))
	}
	return run, err
}

// Run returns the run with a key, and its entries as of the same moment.
func (a *App) Run(ctx context.Context, key string) (*message.Run, error) {
	replies, err := a.Transaction(ctx, a.readRun(key), redisx.Command{"LRANGE", a.Key("run-log:" + key), 0, -1})
	if err != nil {
		return nil, err
	}
	run, err := decodeRun(replies[0])
	if run == nil || err != nil {
		return nil, cmp.Or(err, redisx.ErrNotFound)
	}
	entries, _ := replies[1].Strings()
	run.Entries = make([]message.Entry, len(entries))
	for i, packed := range entries {
		if err := redisx.Decode(packed, &run.Entries[i]); err != nil {
			return nil, err
		}
	}
	return run, nil
}

// RunWithoutEntries returns the run with a key, at a cost that its history does not add to.
func (a *App) RunWithoutEntries(ctx context.Context, key string) (*message.Run, error) {
	runs, err := a.runsWithoutEntries(ctx, []string{key})
	if err != nil || runs[0] == nil {
		return nil, cmp.Or(err, redisx.ErrNotFound)
	}
	return runs[0], nil
}

// runsWithoutEntries returns a run, or nil, for each key.
func (a *App) runsWithoutEntries(ctx context.Context, keys []string) ([]*message.Run, error) {
	var runs []*message.Run
	for page := range slices.Chunk(keys, redisx.ScriptLimit.Count) {
		reads := make([]redisx.Command, len(page))
		for i, key := range page {
			reads[i] = a.readRun(key)
		}
		replies, err := a.Transaction(ctx, reads...)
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

// LatestRun returns the latest run with an id, without its entries.
func (a *App) LatestRun(ctx context.Context, id string) (*message.Run, error) {
	return a.indexedRun(ctx, "run-keys", id)
}

// RunWithHook returns the live run that has a webhook, without its entries.
func (a *App) RunWithHook(ctx context.Context, hook string) (*message.Run, error) {
	return a.indexedRun(ctx, "run-hooks", hook)
}

func (a *App) indexedRun(ctx context.Context, index, name string) (*message.Run, error) {
	key, err := a.Do(ctx, "HGET", a.Key(index), name).Text()
	if err != nil {
		return nil, err
	}
	return a.RunWithoutEntries(ctx, key)
}

// LiveRun is LatestRun for one that has not ended. Any other is ErrRunEnded.
func (a *App) LiveRun(ctx context.Context, id string) (*message.Run, error) {
	run, err := a.LatestRun(ctx, id)
	if errors.Is(err, redisx.ErrNotFound) || (err == nil && run.Phase != message.Running) {
		return nil, ErrRunEnded
	}
	return run, err
}

// RunProgress returns a run's state, and whether the result of a step has been submitted.
func (a *App) RunProgress(ctx context.Context, step message.StepOfRun) (state message.RunState, submitted bool, err error) {
	fields, err := a.Do(ctx, "HMGET", a.Key("run:"+step.Key), "state", "step:"+strconv.Itoa(step.Step)).Strings()
	if err != nil || fields[0] == "" {
		return state, false, cmp.Or(err, redisx.ErrNotFound)
	}
	err = redisx.Decode(fields[0], &state)
	return state, fields[1] != "", err
}

// RunQuery asks for a page of runs, newest first and without their entries.
type RunQuery struct {
	// IDs, if any, are looked up directly, and make one page.
	IDs      []string
	OnlyLive bool
	// Matches, if set, picks the runs that belong on the page.
	Matches func(*message.Run) bool

	Cursor   string
	Count    int
	Deadline time.Time // as in Query
}

// Runs returns a page of runs.
func (a *App) Runs(ctx context.Context, query RunQuery) (page Page[*message.Run], err error) {
	offer := func(run *message.Run) {
		if run != nil && (!query.OnlyLive || run.Phase == message.Running) && (query.Matches == nil || query.Matches(run)) {
			page.Items = append(page.Items, run)
		}
	}
	if len(query.IDs) > 0 {
		err = a.visitRunsWithIDs(ctx, query.IDs, offer)
		return page, err
	}

	index, from := "runs", "+"
	if query.OnlyLive {
		index = "live-runs"
	}
	if query.Cursor != "" {
		from = "[" + query.Cursor
	}
	for examined := 0; ; examined += redisx.ScriptLimit.Count {
		keys, err := a.Do(ctx, "ZREVRANGEBYLEX", a.Key(index), from, "-", "LIMIT", 0, redisx.ScriptLimit.Count+1).Strings()
		if err != nil {
			return page, err
		}
		runs, err := a.runsWithoutEntries(ctx, keys[:min(len(keys), redisx.ScriptLimit.Count)])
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
		if from = "[" + keys[redisx.ScriptLimit.Count]; examined >= maxExamined || isPast(query.Deadline) {
			page.Cursor = keys[redisx.ScriptLimit.Count]
			return page, nil
		}
	}
}

// visitRunsWithIDs visits every run that has had one of the ids.
func (a *App) visitRunsWithIDs(ctx context.Context, ids []string, visit func(*message.Run)) error {
	for _, id := range slices.Compact(slices.Sorted(slices.Values(ids))) {
		run, err := a.LatestRun(ctx, id)
		for err == nil {
			if visit(run); run.Previous == "" {
				break
			}
			run, err = a.RunWithoutEntries(ctx, run.Previous)
		}
		if err != nil && !errors.Is(err, redisx.ErrNotFound) {
			return err
		}
	}
	return nil
}
