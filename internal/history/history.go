package history

import (
	"cmp"
	"context"
	"slices"

	"github.com/duepost/duepost/internal/apps"
	"github.com/duepost/duepost/internal/blocks"
	"github.com/duepost/duepost/internal/message"
	"github.com/duepost/duepost/internal/queue"
	"github.com/duepost/duepost/internal/redisx"
)

// Events returns a page of the history. With a filter on message ids, its cost
// does not depend on how long the history is.
func Events(ctx context.Context, app *apps.App, query queue.Query) (queue.Page[*message.Event], error) {
	w := &walk{app: app, Query: query, text: newTextSearch(app, query.Filter.BodyText), terms: query.Filter.EventTerms()}
	if len(w.Filter.States) == 0 {
		w.Filter.States = message.States
	}
	return pageOf(ctx, w, func(c chunk) ([]queue.Listed[*message.Event], bool, error) {
		items, err := w.events(ctx, c.steps)
		return items, false, err
	})
}

// Timeline returns all that the history still has of one message, oldest first.
func Timeline(ctx context.Context, app *apps.App, id string) (events []*message.Event, err error) {
	w := &walk{app: app, Query: queue.Query{Filter: message.Filter{MessageIDs: []string{id}}, Order: queue.OldestFirst}, newest: blocks.End}
	w.visit = func(c chunk) (bool, error) {
		items, err := w.events(ctx, c.steps)
		for _, next := range items {
			if next.Matches {
				events = append(events, next.Item)
			}
		}
		return true, err
	}
	err = w.runByID(ctx)
	return events, err
}

// events joins steps with their messages, reading only the messages of steps that could match.
func (w *walk) events(ctx context.Context, steps []step) ([]queue.Listed[*message.Event], error) {
	items := make([]queue.Listed[*message.Event], len(steps))
	found := map[string]*message.Message{}
	var ids []string
	for i := range steps {
		s := &steps[i]
		if s.item != nil && s.item.Ends() {
			found[s.messageID] = s.item.Message
		}
		if items[i].Matches = w.Filter.MatchesEvent(s.messageID, s.State); items[i].Matches {
			ids = append(ids, s.messageID)
		}
	}
	ids = slices.DeleteFunc(ids, func(id string) bool { return found[id] != nil })
	others, err := queue.GetAll(ctx, w.app, slices.Compact(slices.Sorted(slices.Values(ids))))

	for i := 0; err == nil && i < len(steps); i++ {
		s := &steps[i]
		m := cmp.Or(found[s.messageID], others[s.messageID])
		if m == nil && s.item != nil {
			m = s.item.Message // whose end was dropped, and its body with it
		}
		matches := items[i].Matches && m != nil && w.Filter.Matches(m)
		if matches {
			matches, err = w.text.isIn(ctx, &m.Content)
		}
		if items[i].Matches = false; matches {
			items[i] = listed[*message.Event](s, w.Order)
			items[i].Item, items[i].Bytes, items[i].Matches = s.event(m), m.BodySize(), true
		}
	}
	return items, err
}

func (s *step) event(m *message.Message) *message.Event {
	event := &message.Event{Time: s.Place.Time(), State: s.State, Message: m, NextAttempt: redisx.OptionalTime(s.NextAttempt)}
	if s.Response != "" {
		event.Response = new(queue.ResponseOf(s.Response))
	}
	return event
}
