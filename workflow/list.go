package workflow

import (
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/duepost/duepost/internal/apps"
	"github.com/duepost/duepost/internal/message"
	"github.com/duepost/duepost/internal/queue"
	"github.com/duepost/duepost/internal/redisx"
)

// maxRunsWithID is the most runs with one id that are returned without paging.
const maxRunsWithID = 1000

// Query asks for a page of runs, newest first and without their entries.
type Query struct {
	// IDs, if any, are looked up directly. They make one page, unless very many runs have had one of them.
	IDs      []string
	OnlyLive bool
	Phases   []RunPhase
	// Predecessor, if set, picks the run that resumed or restarted the one with this key.
	Predecessor string
	// Matches, if set, picks the runs that belong on the page.
	Matches func(*Run) bool
	// Filter narrows the search of the database. It must allow the deliveries of
	// every run that Matches picks, and its dates are about when a run began.
	Filter message.Filter

	Cursor   string
	Count    int
	Deadline time.Time // as in queue.Query

	onlyStore bool
}

func (q *Query) picks(run *Run) bool {
	return run != nil && (!q.OnlyLive || run.Phase == Running) &&
		(len(q.IDs) == 0 || slices.Contains(q.IDs, run.ID)) &&
		(len(q.Phases) == 0 || slices.Contains(q.Phases, run.Phase)) &&
		(q.Predecessor == "" || (run.Predecessor != nil && run.Predecessor.Key == q.Predecessor)) &&
		(q.Matches == nil || q.Matches(run))
}

// List returns a page of runs.
func List(ctx context.Context, app *apps.App, query Query) (page queue.Page[*Run], err error) {
	query.onlyStore = query.onlyStore || query.OnlyLive
	if len(query.IDs) > 0 && query.Cursor == "" {
		if page.Items, err = query.lookUp(ctx, app); !errors.Is(err, errTooManyRuns) {
			return page, err
		}
	}
	read, perRead := runsWithoutEntries, redisx.ScriptLimit.Count
	if query.onlyStore {
		read = runsInStore
	}
	for examined := 0; ; examined += perRead {
		keys, err := query.keys(ctx, app, perRead+1)
		if err != nil {
			return page, err
		}
		runs, err := read(ctx, app, keys[:min(len(keys), perRead)])
		if err != nil {
			return page, err
		}
		for i, run := range runs {
			if len(page.Items) == query.Count {
				page.Cursor = keys[i]
				return page, nil
			} else if query.picks(run) {
				page.Items = append(page.Items, run)
			}
		}
		if len(keys) <= perRead {
			return page, nil
		}
		if query.Cursor = keys[perRead]; examined >= queue.MaxExamined || queue.IsPast(query.Deadline) {
			page.Cursor = query.Cursor
			return page, nil
		}
	}
}

// keys returns up to limit keys of runs that may match, from the cursor on.
func (q *Query) keys(ctx context.Context, app *apps.App, limit int) ([]string, error) {
	index, from, to := "runs", "+", "-"
	if q.Predecessor != "" {
		to = "(" + q.Predecessor // keys sort by age
	}
	if q.OnlyLive {
		index = "live-runs"
	}
	if q.Cursor != "" {
		from = "[" + q.Cursor
	}
	keys, err := app.Do(ctx, "ZREVRANGEBYLEX", app.Key(index), from, to, "LIMIT", 0, limit).Strings()
	if err != nil || q.onlyStore {
		return keys, err
	}
	moved, err := keysInDatabase(ctx, app, q.search(), limit)
	return newestOf(append(keys, moved...), limit), err
}

// newestOf returns up to limit distinct keys, newest first.
func newestOf(keys []string, limit int) []string {
	slices.Sort(keys)
	slices.Reverse(keys)
	keys = slices.Compact(keys)
	return keys[:min(len(keys), limit)]
}

var errTooManyRuns = errors.New("too many runs have had the id to make one page")

// lookUp returns the runs that the query picks, id by id.
func (q *Query) lookUp(ctx context.Context, app *apps.App) (picked []*Run, err error) {
	for _, id := range slices.Compact(slices.Sorted(slices.Values(q.IDs))) {
		runs, err := runsInStoreWithID(ctx, app, id)
		if err == nil && !q.onlyStore {
			runs, err = withMovedRuns(ctx, app, id, runs)
		}
		if err != nil {
			return nil, err
		}
		picked = append(picked, slices.DeleteFunc(runs, func(run *Run) bool { return !q.picks(run) })...)
	}
	return picked, nil
}

// runsInStoreWithID returns the store's runs that have had an id, latest first.
func runsInStoreWithID(ctx context.Context, app *apps.App, id string) (runs []*Run, err error) {
	for missing := ""; ; {
		key, err := app.Do(ctx, "HGET", app.Key("run-keys"), id).Text()
		for runs = nil; err == nil && key != ""; {
			var run *Run
			if run, err = only(runsInStore(ctx, app, []string{key})); err == nil {
				runs, key = append(runs, run), run.Previous
			}
		}
		// If a run left meanwhile, its neighbours have been linked, and a new walk finds the rest.
		if !errors.Is(err, redisx.ErrNotFound) || key == "" || key == missing {
			return runs, unlessGone(err)
		}
		missing = key
	}
}

// withMovedRuns adds the database's runs with an id to those of the store.
func withMovedRuns(ctx context.Context, app *apps.App, id string, runs []*Run) ([]*Run, error) {
	keys, err := keysInDatabase(ctx, app, searchByID(id), maxRunsWithID+1)
	if err != nil || len(keys) == 0 {
		return runs, err
	} else if len(keys) > maxRunsWithID {
		return nil, errTooManyRuns
	}
	keys = slices.DeleteFunc(keys, func(key string) bool {
		return slices.ContainsFunc(runs, func(run *Run) bool { return run.Key == key })
	})
	moved, err := runsWithoutEntries(ctx, app, keys)
	runs = append(runs, slices.DeleteFunc(moved, func(run *Run) bool { return run == nil })...)
	ended := runs
	if len(runs) > 0 && runs[0].Phase == Running {
		ended = runs[1:]
	}
	slices.SortFunc(ended, func(a, b *Run) int { return strings.Compare(b.Key, a.Key) })
	return runs, err
}
