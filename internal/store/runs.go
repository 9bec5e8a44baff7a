package store

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strconv"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/duepost/duepost/internal/message"
	"github.com/duepost/duepost/internal/store/conn"
)

// runFields are those of a run's hash that decodeRun takes.
var runFields = []string{"state", "template", "settings", "response"}

// decodeRun returns nil for a run that does not exist.
func decodeRun(fields []any) (*message.Run, error) {
	text := func(i int) string { value, _ := fields[i].(string); return value }
	if text(0) == "" {
		return nil, nil
	}
	run := &message.Run{}
	err := errors.Join(decode(text(0), &run.RunState), decode(text(2), &run.RunSettings), decode(text(1), nil /* route */, &run.Delivery))
	if text(3) != "" {
		err = errors.Join(err, decode(text(3), &run.CallbackResponse))
	}
	return run, err
}

// Run returns the run with a key, and its entries as of the same moment.
func (a *App) Run(ctx context.Context, key string) (*message.Run, error) {
	pipe := conn.Client(a.store.redis).TxPipeline()
	fields, entries := pipe.HMGet(ctx, a.key("run:"+key), runFields...), pipe.LRange(ctx, a.key("run-log:"+key), 0, -1)
	if _, err := pipe.Exec(ctx); err != nil {
		return nil, a.store.classify(err)
	}
	run, err := decodeRun(fields.Val())
	if run == nil || err != nil {
		return nil, cmp.Or(err, ErrNotFound)
	}
	run.Entries = make([]message.Entry, len(entries.Val()))
	for i, packed := range entries.Val() {
		if err := decode(packed, &run.Entries[i]); err != nil {
			return nil, err
		}
	}
	return run, nil
}

// RunWithoutEntries returns the run with a key, at a cost that its history does not add to.
func (a *App) RunWithoutEntries(ctx context.Context, key string) (*message.Run, error) {
	runs, err := a.runsWithoutEntries(ctx, []string{key})
	if err != nil || runs[0] == nil {
		return nil, cmp.Or(err, ErrNotFound)
	}
	return runs[0], nil
}

// runsWithoutEntries returns a run, or nil, for each key.
func (a *App) runsWithoutEntries(ctx context.Context, keys []string) ([]*message.Run, error) {
	var runs []*message.Run
	for page := range slices.Chunk(keys, scriptLimit.Count) {
		replies, err := conn.Client(a.store.redis).Pipelined(ctx, func(pipe redis.Pipeliner) error {
			for _, key := range page {
				pipe.HMGet(ctx, a.key("run:"+key), runFields...)
			}
			return nil
		})
		if err != nil {
			return nil, a.store.classify(err)
		}
		for _, reply := range replies {
			run, err := decodeRun(reply.(*redis.SliceCmd).Val())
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
	key, err := conn.Client(a.store.redis).HGet(ctx, a.key(index), name).Result()
	if err != nil {
		return nil, a.store.classify(err)
	}
	return a.RunWithoutEntries(ctx, key)
}

// LiveRun is LatestRun for one that has not ended. Any other is ErrRunEnded.
func (a *App) LiveRun(ctx context.Context, id string) (*message.Run, error) {
	run, err := a.LatestRun(ctx, id)
	if errors.Is(err, ErrNotFound) || (err == nil && run.Phase != message.Running) {
		return nil, ErrRunEnded
	}
	return run, err
}

// RunProgress returns a run's state, and whether the result of a step has been submitted.
func (a *App) RunProgress(ctx context.Context, step message.StepOfRun) (state message.RunState, submitted bool, err error) {
	fields, err := conn.Client(a.store.redis).HMGet(ctx, a.key("run:"+step.Key), "state", "step:"+strconv.Itoa(step.Step)).Result()
	if err != nil || fields[0] == nil {
		return state, false, cmp.Or(a.store.classify(err), ErrNotFound)
	}
	err = decode(fields[0].(string), &state)
	return state, fields[1] != nil, err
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
	for examined := 0; ; examined += scriptLimit.Count {
		keys, err := conn.Client(a.store.redis).ZRevRangeByLex(ctx, a.key(index), &redis.ZRangeBy{Min: "-", Max: from, Count: int64(scriptLimit.Count) + 1}).Result()
		if err != nil {
			return page, a.store.classify(err)
		}
		runs, err := a.runsWithoutEntries(ctx, keys[:min(len(keys), scriptLimit.Count)])
		for i, run := range runs {
			if len(page.Items) == query.Count {
				page.Cursor = keys[i]
				return page, nil
			}
			offer(run)
		}
		if err != nil || len(keys) <= scriptLimit.Count {
			return page, err
		}
		if from = "[" + keys[scriptLimit.Count]; examined >= maxExamined || isPast(query.Deadline) {
			page.Cursor = keys[scriptLimit.Count]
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
		if err != nil && !errors.Is(err, ErrNotFound) {
			return err
		}
	}
	return nil
}
