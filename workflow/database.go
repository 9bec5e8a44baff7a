package workflow

import (
	"cmp"
	"context"
	"iter"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/duepost/duepost/internal/apps"
	"github.com/duepost/duepost/internal/database"
	"github.com/duepost/duepost/internal/redisx"
)

// In the database a run is several documents, so that a list reads little: <key> is an
// Item without its entries, <key>/entries has those, and each blob has one of its own.
const (
	// Collection has the ended runs that expire as the history does.
	Collection = "runs"
	// FailedCollection has the runs with a dead letter. Nothing in it expires.
	FailedCollection = "failed-runs"

	entriesSuffix = "/entries"
)

// databasePatience is how long an SDK's call about an ended run waits for the database.
const databasePatience = 2 * time.Second

// collections are in the order in which a run passes through them, so a reader misses none that moves.
func collections(app *apps.App) []*database.Collection {
	if app.Database() == nil {
		return nil
	}
	return []*database.Collection{app.Collection(FailedCollection), app.Collection(Collection)}
}

// dataOf yields each piece of data that a run holds, with a name that stays the same once it has ended.
func dataOf(state *RunState, entries []Entry) iter.Seq2[string, *Data] {
	return func(yield func(string, *Data) bool) {
		for i := range entries {
			if !yield(entryName(i), &entries[i].Data) {
				return
			}
		}
		for i := range state.Kept {
			if !yield("event-"+strconv.Itoa(i), &state.Kept[i].Data) {
				return
			}
		}
		if state.Result != nil {
			yield("result", state.Result)
		}
	}
}

func entryName(place int) string { return "entry-" + strconv.Itoa(place) }

// nameDocuments lets the run's blobs be loaded, even if it leaves the store first.
func (r *Run) nameDocuments() {
	for name, data := range dataOf(&r.RunState, r.Entries) {
		if data.Blob != "" {
			data.document, data.isMoved = r.Key+"/"+name, r.isMoved
		}
	}
}

// detach loads a blob that only the database has, so that the data stands by itself.
func (d *Data) detach(ctx context.Context, app *apps.App) error {
	if !d.isMoved {
		return nil
	}
	bytes, err := Load(ctx, app, *d)
	if err == nil {
		*d = NewData(bytes)
	}
	return err
}

// documentsOf writes a run for the database. kept is when its retention begins.
func documentsOf(ctx context.Context, app *apps.App, run *Run, kept time.Time) ([]database.Document, error) {
	head := itemOf(run)
	head.Entries, head.State.Previous, head.State.Stragglers, head.State.Outlasted = nil, "", nil, false
	documents := []database.Document{
		{Key: run.Key, Time: kept, Terms: termsOf(run), Data: []byte(redisx.Encode(head)), Items: 1},
		{Key: run.Key + entriesSuffix, Time: kept, Data: []byte(redisx.Encode(run.Entries))},
	}
	for _, data := range dataOf(&run.RunState, run.Entries) {
		if data.Blob == "" {
			continue
		}
		if bytes, err := Load(ctx, app, *data); err == nil {
			documents = append(documents, database.Document{Key: data.document, Time: kept, Data: bytes})
		} else if unlessGone(err) != nil {
			return nil, err
		}
	}
	return documents, nil
}

func decodeMovedRun(data []byte) (*Run, error) {
	var head Item
	err := redisx.Decode(string(data), &head)
	head.Settings.Delivery = head.Delivery
	return &Run{RunState: head.State, RunSettings: head.Settings, CallbackResponse: head.Response, isMoved: true}, err
}

func getFromDatabase(ctx context.Context, app *apps.App, key string) (*Run, error) {
	if !isKey(key) {
		return nil, redisx.ErrNotFound
	}
	for _, collection := range collections(app) {
		found, err := collection.Get(ctx, key, key+entriesSuffix)
		if err != nil {
			return nil, err
		} else if len(found) < 2 {
			continue
		}
		run, err := decodeMovedRun(found[0].Data)
		if err := cmp.Or(err, redisx.Decode(string(found[1].Data), &run.Entries)); err != nil {
			return nil, err
		}
		run.nameDocuments()
		return run, nil
	}
	return nil, redisx.ErrNotFound
}

// isKey keeps a caller's text from naming one of a run's other documents.
func isKey(text string) bool {
	return text != "" && !strings.Contains(text, "/")
}

// fillFromDatabase puts a run, without its entries, in the place of each nil whose key the database has.
func fillFromDatabase(ctx context.Context, app *apps.App, keys []string, runs []*Run) error {
	for _, collection := range collections(app) {
		places := map[string]int{}
		for i, key := range keys {
			if runs[i] == nil && isKey(key) {
				places[key] = i
			}
		}
		if len(places) == 0 {
			break
		}
		found, err := collection.Get(ctx, slices.Collect(maps.Keys(places))...)
		for i := 0; err == nil && i < len(found); i++ {
			runs[places[found[i].Key]], err = decodeMovedRun(found[i].Data)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func readDocument(ctx context.Context, app *apps.App, key string) ([]byte, error) {
	for _, collection := range collections(app) {
		if found, err := collection.Get(ctx, key); err != nil {
			return nil, err
		} else if len(found) > 0 {
			return found[0].Data, nil
		}
	}
	return nil, redisx.ErrNotFound
}

// keysInDatabase returns up to limit keys of the runs that a search finds, newest first.
func keysInDatabase(ctx context.Context, app *apps.App, search database.Search, limit int) (keys []string, err error) {
	search.Descending = true
	for _, collection := range collections(app) {
		full := len(keys) + limit
		for key, err := range collection.Keys(ctx, search) {
			if err != nil {
				return nil, err
			}
			if keys = append(keys, key); len(keys) == full {
				break
			}
		}
	}
	return newestOf(keys, limit), nil
}
