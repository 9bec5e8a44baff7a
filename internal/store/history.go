package store

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/duepost/duepost/internal/message"
	"github.com/duepost/duepost/internal/store/conn"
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
	expand := func(entries []redis.XMessage) ([]listed[*message.Event], error) {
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
	inOrder := func(a, b string) int { return query.Order.direction() * compareEntryIDs(a, b) }
	entries = slices.DeleteFunc(entries, func(entry redis.XMessage) bool {
		return !query.Filter.Covers(entryTime(entry.ID)) || (query.Cursor != "" && inOrder(entry.ID, left.start) < 0)
	})
	slices.SortFunc(entries, func(a, b redis.XMessage) int { return inOrder(a.ID, b.ID) })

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
func (a *App) entriesAbout(ctx context.Context, ids []string) ([]redis.XMessage, error) {
	views, err := a.views(ctx, ids)
	if err != nil {
		return nil, err
	}
	var entries []redis.XMessage
	eventsIn := map[string][]event{}
	for _, v := range views {
		for id := v.LastEntry; id != ""; {
			if _, read := eventsIn[id]; !read {
				entry, err := a.readEntry(ctx, "history", id)
				if errors.Is(err, ErrNotFound) {
					break
				} else if err != nil {
					return nil, err
				}
				eventsIn[id], entries = a.eventsOf(entry), append(entries, entry)
			}
			previous := previousEntry(eventsIn[id], v.ID)
			if compareEntryIDs(previous, id) >= 0 {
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
func (a *App) eventsOf(entry redis.XMessage) (events []event) {
	if !a.readable("history entry", entry.ID, field(entry, "events"), &events) {
		return nil
	}
	return events
}

// responseOf decodes a stored response, which may be empty.
func responseOf(packed string) (response message.Response) {
	if packed != "" && decode(packed, &response) != nil {
		return message.Response{Failure: "the response in the store is damaged"}
	}
	response.Header = message.TextHeader(response.Header) // a stored one may be Latin-1
	return response
}

// expandEvents joins entries' events with their messages, reading only the
// messages of events that could match.
func (a *App) expandEvents(ctx context.Context, entries []redis.XMessage, query Query) ([]listed[*message.Event], error) {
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
		Time: entryTime(entryID), State: e.State, Message: &message.Message{ID: e.MessageID}, NextAttempt: optionalTime(e.NextAttempt),
	}
	if e.Response != "" {
		decoded.Response = new(responseOf(e.Response))
	}
	return decoded
}

func compareEntryIDs(a, b string) int {
	// With equal times, the longer id has the larger sequence number.
	return cmp.Or(entryTime(a).Compare(entryTime(b)), cmp.Compare(len(a), len(b)), cmp.Compare(a, b))
}

// TrimHistory drops a page of the history that is older than maxAge or beyond
// maxBytes, and reports whether more should go.
func (a *App) TrimHistory(ctx context.Context, maxAge time.Duration, maxBytes int64) (more bool, err error) {
	bounds := map[string]int64{"max_age": maxAge.Milliseconds(), "max_bytes": maxBytes}
	err = a.run(ctx, trimHistoryScript, bounds, &more)
	return more, err
}

func (a *App) historyInfo(ctx context.Context) (*redis.XInfoStream, error) {
	info, err := conn.Client(a.store.redis).XInfoStream(ctx, a.key("history")).Result()
	if redis.HasErrorPrefix(err, "no such key") {
		return &redis.XInfoStream{}, nil
	}
	return info, a.store.classify(err)
}

// historyTime is Now, or the time of the last history entry if the clock has gone
// back since. Whatever was bounded by Now alone would then miss the newest messages.
func (a *App) historyTime(ctx context.Context) (time.Time, error) {
	now, err := a.Now(ctx)
	if err != nil {
		return now, err
	}
	history, err := a.historyInfo(ctx)
	if err != nil {
		return now, err
	}
	return time.UnixMilli(max(now.UnixMilli(), entryTime(history.LastGeneratedID).UnixMilli())), nil
}
