package erasure

import (
	"context"
	"maps"
	"slices"
	"strings"

	"github.com/duepost/duepost/internal/apps"
	"github.com/duepost/duepost/internal/blocks"
	"github.com/duepost/duepost/internal/deadletters"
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

	ofAWebhook      = "webhook" // a message whose responses are listed one by one
	aFailedDelivery = "webhook-letter"
	aStream         = "stream" // one to rewrite besides the history
)

// responsePrefix begins the key of a response, which has its replacement in place of a kind.
const responsePrefix = "response:"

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
	return l.of(aMessage, aDeadMessage, ofAWebhook)
}

func (l list) failedDeliveries() []string {
	ids := l.of(aFailedDelivery)
	for i := range ids {
		ids[i] = strings.TrimPrefix(ids[i], string(deadletters.Webhooks))
	}
	return ids
}

// answered returns the messages that have a response listed, and are not listed themselves.
func (l list) answered() (ids []string) {
	for key := range l {
		if !strings.HasPrefix(key, responsePrefix) {
			continue
		}
		if id, _ := l.response(key); !l.has(id) {
			ids = append(ids, id)
		}
	}
	return ids
}

// eraseItem does to the database's history what lua/rewrite_stream.lua does to the tail.
func (l list) eraseItem(item *blocks.Item) {
	m := item.Message
	if l.has(m.ID) {
		m.Content = m.Erased()
	}
	for i := range item.Steps {
		step := &item.Steps[i]
		if key := responseKey(step.Response); m.Webhook == nil || l.has(key) {
			_, step.Response = l.response(key)
		}
	}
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
