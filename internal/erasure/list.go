package erasure

import (
	"context"
	"maps"
	"slices"

	"github.com/duepost/duepost/internal/apps"
	"github.com/duepost/duepost/internal/redisx"
)

// listName is the hash that holds a list until all on it is erased. What is half
// erased may have lost its label, so the next call finishes the list first.
const listName = "erasing"

// The kinds of thing on a list.
const (
	aMessage     = "message"
	aDeadMessage = "dead"
	aDeadLetter  = "letter"
	aRun         = "run"
)

// list has the kind of each thing to erase, by its id or key.
type list map[string]string

func (l list) has(id string) bool {
	return l[id] != ""
}

func (l list) of(kinds ...string) (ids []string) {
	for id, kind := range l {
		if slices.Contains(kinds, kind) {
			ids = append(ids, id)
		}
	}
	slices.Sort(ids)
	return ids
}

func (l list) messages() []string {
	return l.of(aMessage, aDeadMessage)
}

func (l list) save(ctx context.Context, app *apps.App) error {
	for ids := range slices.Chunk(slices.Collect(maps.Keys(l)), redisx.ScriptLimit.Count) {
		add := redisx.Command{"HSET", app.Key(listName)}
		for _, id := range ids {
			add = append(add, id, l[id])
		}
		if err := app.Do(ctx, add...).Err(); err != nil {
			return err
		}
	}
	return nil
}
