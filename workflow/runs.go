package workflow

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strconv"

	"github.com/duepost/duepost/internal/apps"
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

// Get returns the run with a key, and its entries as of the same moment. A run
// leaves the store only once the database has it, so they are read in that order.
func Get(ctx context.Context, app *apps.App, key string) (*Run, error) {
	run, err := getFromStore(ctx, app, key)
	if errors.Is(err, redisx.ErrNotFound) {
		return getFromDatabase(ctx, app, key)
	}
	return run, err
}

func getFromStore(ctx context.Context, app *apps.App, key string) (*Run, error) {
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
	run.nameDocuments()
	return run, nil
}

// GetWithoutEntries returns the run with a key, at a cost that its history does not add to.
func GetWithoutEntries(ctx context.Context, app *apps.App, key string) (*Run, error) {
	return only(runsWithoutEntries(ctx, app, []string{key}))
}

// only returns the run that was read for one key.
func only(runs []*Run, err error) (*Run, error) {
	if err != nil || runs[0] == nil {
		return nil, cmp.Or(err, redisx.ErrNotFound)
	}
	return runs[0], nil
}

// runsWithoutEntries returns a run, or nil, for each key.
func runsWithoutEntries(ctx context.Context, app *apps.App, keys []string) ([]*Run, error) {
	runs, err := runsInStore(ctx, app, keys)
	if err != nil {
		return nil, err
	}
	return runs, fillFromDatabase(ctx, app, keys, runs)
}

// runsInStore is runsWithoutEntries for callers that must not wait for the database.
func runsInStore(ctx context.Context, app *apps.App, keys []string) ([]*Run, error) {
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
	run, err := latestInStore(ctx, app, id)
	if unlessGone(err) != nil || (err == nil && !run.Outlasted) {
		return run, err
	}
	keys, err := keysInDatabase(ctx, app, searchByID(id), 1)
	if run != nil {
		keys = append(keys, run.Key)
	}
	if err != nil || len(keys) == 0 {
		return nil, cmp.Or(err, redisx.ErrNotFound)
	}
	return GetWithoutEntries(ctx, app, slices.Max(keys))
}

func latestInStore(ctx context.Context, app *apps.App, id string) (*Run, error) {
	return indexedRun(ctx, app, "run-keys", id)
}

// IsKnown reports whether a run has had an id. It is for callers that must go on
// without the database, so a run that is only there may be missed.
func IsKnown(ctx context.Context, app *apps.App, id string) (bool, error) {
	if _, err := latestInStore(ctx, app, id); !errors.Is(err, redisx.ErrNotFound) {
		return err == nil, err
	}
	ctx, cancel := context.WithTimeout(ctx, databasePatience)
	defer cancel()
	keys, _ := keysInDatabase(ctx, app, searchByID(id), 1)
	return len(keys) > 0, nil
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
	return only(runsInStore(ctx, app, []string{key}))
}

// Live is Latest for one that has not ended. Any other is ErrRunEnded.
func Live(ctx context.Context, app *apps.App, id string) (*Run, error) {
	run, err := latestInStore(ctx, app, id)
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
