package store

import (
	"context"
	"slices"
	"time"

	"github.com/duepost/duepost/internal/message"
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
func (a *App) Events(ctx context.Context, query Query) (Page[*message.Event], error) {
	expand := func(entries []redisx.Entry) ([]listed[*message.Event], error) {
		return a.expandEvents(ctx, entries, query)
	}
	if len(query.Filter.MessageIDs) == 0 {
		return readPage(ctx, a, "history", query, expand)
	}

	left, err := a.spanOf(ctx, query)
	if err != nil {
		return Page[*message.Event]{}, err
	}
	entries, err := a.entriesAbout(ctx, query.Filter.MessageIDs)
	if err != nil {
		return Page[*message.Event]{}, err
	}
	inOrder := func(a, b string) int { return query.Order.direction() * redisx.CompareEntryIDs(a, b) }
	entries = slices.DeleteFunc(entries, func(entry redisx.Entry) bool {
		return !query.Filter.Covers(redisx.EntryTime(entry.ID)) || (query.Cursor != "" && inOrder(entry.ID, left.start) < 0)
	})
	slices.SortFunc(entries, func(a, b redisx.Entry) int { return inOrder(a.ID, b.ID) })

	items, err := expand(entries)
	p := pager[*message.Event]{left: left, count: query.Count}
	p.offer(items)
	return p.Page, err
}

// Timeline returns all that the history still has of one message, oldest first.
func (a *App) Timeline(ctx context.Context, id string) ([]*message.Event, error) {
	entries, err := a.entriesAbout(ctx, []string{id})
	if err != nil {
		return nil, err
	}
	slices.Reverse(entries)
	items, err := a.expandEvents(ctx, entries, Query{Filter: message.Filter{MessageIDs: []string{id}}, Order: OldestFirst})
	var events []*message.Event
	for _, next := range items {
		if next.matches {
			events = append(events, next.item)
		}
	}
	return events, err
}

// entriesAbout follows each message's steps back from its last, until they reach
// its creation or the part of the history that has been trimmed.
func (a *App) entriesAbout(ctx context.Context, ids []string) ([]redisx.Entry, error) {
	views, err := a.views(ctx, ids)
	if err != nil {
		return nil, err
	}
	var entries []redisx.Entry
	eventsIn := map[string][]event{}
	for _, v := range views {
		for id := v.LastEntry; id != ""; {
			if _, read := eventsIn[id]; !read {
				found, err := a.ReadEntries(ctx, "history", id)
				if err != nil {
					return nil, err
				} else if len(found) == 0 {
					break
				}
				entry := found[0]
				eventsIn[id], entries = a.eventsOf(entry), append(entries, entry)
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
func (a *App) eventsOf(entry redisx.Entry) (events []event) {
	if !a.Readable("history entry", entry.ID, entry.Field("events"), &events) {
		return nil
	}
	return events
}

// responseOf decodes a stored response, which may be empty.
func responseOf(packed string) (response message.Response) {
	if packed != "" && redisx.Decode(packed, &response) != nil {
		return message.Response{Failure: "the response in the store is damaged"}
	}
	response.Header = message.TextHeader(response.Header) // a stored one may be Latin-1
	return response
}

// expandEvents joins entries' events with their messages, reading only the
// messages of events that could match.
func (a *App) expandEvents(ctx context.Context, entries []redisx.Entry, query Query) ([]listed[*message.Event], error) {
	var items []listed[*message.Event]
	var ids []string
	for _, entry := range entries {
		events := a.eventsOf(entry)
		if query.Order == NewestFirst {
			slices.Reverse(events)
		}
		for i, e := range events {
			next := listed[*message.Event]{entry: entry.ID, index: i}
			if next.matches = query.Filter.MatchesEvent(e.MessageID, e.State); next.matches {
				next.item, ids = e.decode(entry.ID), append(ids, e.MessageID)
			}
			items = append(items, next)
		}
	}

	found, err := a.messages(ctx, slices.Compact(slices.Sorted(slices.Values(ids))))
	for i := range items {
		if next := &items[i]; next.matches {
			m := found[next.item.Message.ID]
			if next.matches = m != nil && query.Filter.Matches(m); next.matches {
				next.item.Message, next.bytes = m, m.BodySize()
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
		decoded.Response = new(responseOf(e.Response))
	}
	return decoded
}

// TrimHistory drops a page of the history that is older than maxAge or beyond
// maxBytes, and reports whether more should go.
func (a *App) TrimHistory(ctx context.Context, maxAge time.Duration, maxBytes int64) (more bool, err error) {
	bounds := map[string]int64{"max_age": maxAge.Milliseconds(), "max_bytes": maxBytes}
	err = a.RunScript(ctx, trimHistoryScript, bounds, &more)
	return more, err
}

// historyTime is Now, or the time of the last history entry if the clock has gone
// back since. Whatever was bounded by Now alone would then miss the newest messages.
func (a *App) historyTime(ctx context.Context) (time.Time, error) {
	now, err := a.Now(ctx)
	if err != nil {
		return now, err
	}
	history, err := a.StreamInfo(ctx, "history")
	if err != nil {
		return now, err
	}
	return time.UnixMilli(max(now.UnixMilli(), redisx.EntryTime(history.LastID).UnixMilli())), nil
}
