package history

import (
	"context"
	"slices"
	"time"

	"github.com/duepost/duepost/internal/apps"
	"github.com/duepost/duepost/internal/message"
	"github.com/duepost/duepost/internal/queue"
	"github.com/duepost/duepost/internal/redisx"
)

// event is a step as lua/lib/history.lua logs it.
type event struct {
	MessageID   string
	State       message.State
	Previous    string // the entry with the message's previous step
	Response    string
	NextAttempt int64
}

// Events returns a page of the history. With a filter on message ids, its cost
// does not depend on how long the history is.
func Events(ctx context.Context, app *apps.App, query queue.Query) (queue.Page[*message.Event], error) {
	if len(query.Filter.States) == 0 {
		query.Filter.States = message.States
	}
	expand := func(entries []redisx.Entry) ([]queue.Listed[*message.Event], error) {
		return expandEvents(ctx, app, entries, query)
	}
	if len(query.Filter.MessageIDs) == 0 {
		return queue.ReadPage(ctx, app, "history", query, expand)
	}

	entries, err := entriesAbout(ctx, app, query.Filter.MessageIDs)
	if err != nil {
		return queue.Page[*message.Event]{}, err
	}
	return queue.PageOf(ctx, app, entries, query, expand)
}

// Timeline returns all that the history still has of one message, oldest first.
func Timeline(ctx context.Context, app *apps.App, id string) ([]*message.Event, error) {
	entries, err := entriesAbout(ctx, app, []string{id})
	if err != nil {
		return nil, err
	}
	slices.Reverse(entries)
	items, err := expandEvents(ctx, app, entries, queue.Query{Filter: message.Filter{MessageIDs: []string{id}}, Order: queue.OldestFirst})
	var events []*message.Event
	for _, next := range items {
		if next.Matches {
			events = append(events, next.Item)
		}
	}
	return events, err
}

// entriesAbout follows each message's steps back from its last, until they reach
// its creation or the part of the history that has been trimmed.
func entriesAbout(ctx context.Context, app *apps.App, ids []string) ([]redisx.Entry, error) {
	views, err := queue.Views(ctx, app, ids)
	if err != nil {
		return nil, err
	}
	var entries []redisx.Entry
	eventsIn := map[string][]event{}
	for _, v := range views {
		for id := v.LastEntry; id != ""; {
			if _, read := eventsIn[id]; !read {
				found, err := app.ReadEntries(ctx, "history", id)
				if err != nil {
					return nil, err
				} else if len(found) == 0 {
					break
				}
				entry := found[0]
				eventsIn[id], entries = eventsOf(app, entry), append(entries, entry)
			}
			previous := previousEntry(eventsIn[id], v.ID)
			if redisx.CompareEntryIDs(previous, id) >= 0 {
				break // a damaged link could lead in a circle
			}
			id = previous
		}
	}
	return entries, nil
}

func previousEntry(events []event, messageID string) string {
	for _, e := range events {
		if e.MessageID == messageID {
			return e.Previous
		}
	}
	return ""
}

// eventsOf finds none in an entry that is damaged.
func eventsOf(app *apps.App, entry redisx.Entry) (events []event) {
	if !app.Readable("history entry", entry.ID, entry.Field("events"), &events) {
		return nil
	}
	return events
}

// expandEvents joins entries' events with their messages, reading only the
// messages of events that could match.
func expandEvents(ctx context.Context, app *apps.App, entries []redisx.Entry, query queue.Query) ([]queue.Listed[*message.Event], error) {
	var items []queue.Listed[*message.Event]
	var ids []string
	for _, entry := range entries {
		events := eventsOf(app, entry)
		if query.Order == queue.NewestFirst {
			slices.Reverse(events)
		}
		for i, e := range events {
			next := queue.Listed[*message.Event]{Entry: entry.ID, Index: i}
			if next.Matches = query.Filter.MatchesEvent(e.MessageID, e.State); next.Matches {
				next.Item, ids = e.decode(entry.ID), append(ids, e.MessageID)
			}
			items = append(items, next)
		}
	}

	found, err := queue.GetAll(ctx, app, slices.Compact(slices.Sorted(slices.Values(ids))))
	for i := range items {
		if next := &items[i]; next.Matches {
			m := found[next.Item.Message.ID]
			if next.Matches = m != nil && query.Filter.Matches(m); next.Matches {
				next.Item.Message, next.Bytes = m, m.BodySize()
			}
		}
	}
	return items, err
}

// decode returns the event with only the id of its message.
func (e *event) decode(entryID string) *message.Event {
	decoded := &message.Event{
		Time: redisx.EntryTime(entryID), State: e.State, Message: &message.Message{ID: e.MessageID}, NextAttempt: redisx.OptionalTime(e.NextAttempt),
	}
	if e.Response != "" {
		decoded.Response = new(queue.ResponseOf(e.Response))
	}
	return decoded
}

// Trim drops a page of the history that is older than maxAge or beyond
// maxBytes, and reports whether more should go.
func Trim(ctx context.Context, app *apps.App, maxAge time.Duration, maxBytes int64) (more bool, err error) {
	bounds := map[string]int64{"max_age": maxAge.Milliseconds(), "max_bytes": maxBytes}
	err = app.RunScript(ctx, trimHistoryScript, bounds, &more)
	return more, err
}
