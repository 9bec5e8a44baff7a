package queue

import (
	"cmp"
	"context"
	"errors"
	"math"
	"slices"
	"time"

	"github.com/duepost/duepost/internal/apps"
	"github.com/duepost/duepost/internal/message"
	"github.com/duepost/duepost/internal/redisx"
)

// Get returns a message for as long as the store, the history or a dead letter knows it, in any phase.
func Get(ctx context.Context, app *apps.App, id string) (*message.Message, error) {
	found, err := GetAll(ctx, app, []string{id})
	if err == nil && found[id] == nil {
		found, err = MovedMessages(ctx, app, []string{id})
	}
	if err != nil {
		return nil, err
	}
	if found[id] == nil {
		return nil, redisx.ErrNotFound
	}
	return found[id], nil
}

// GetOwn is Get for the app's own messages. Those of webhooks to its customers are not found.
func GetOwn(ctx context.Context, app *apps.App, id string) (*message.Message, error) {
	m, err := Get(ctx, app, id)
	if err == nil && m.Webhook != nil {
		return nil, redisx.ErrNotFound
	}
	return m, err
}

// GetAll returns, by id, those of the messages that exist. If only the database
// fails, those that the store holds come with the error.
func GetAll(ctx context.Context, app *apps.App, ids []string) (map[string]*message.Message, error) {
	found, err := GetHeld(ctx, app, ids...)
	if err != nil {
		return nil, err
	}
	return found, addEnded(ctx, app, ids, found)
}

// GetHeld is GetAll for the messages that the store holds, which all unfinished ones
// are among. It never waits for the database.
func GetHeld(ctx context.Context, app *apps.App, ids ...string) (map[string]*message.Message, error) {
	views, err := Views(ctx, app, ids)
	if err != nil {
		return nil, err
	}
	found := make(map[string]*message.Message, len(views))
	for _, v := range views {
		found[v.ID] = v.Message()
	}
	return found, nil
}

// Views returns those of the messages that the store holds, without decoding them.
func Views(ctx context.Context, app *apps.App, ids []string) ([]View, error) {
	var all []View
	for page := range slices.Chunk(ids, redisx.ScriptLimit.Count) {
		var views []View
		if err := app.RunScript(ctx, readMessagesScript, page, &views); err != nil {
			return nil, err
		}
		all = append(all, views...)
	}
	return all, nil
}

// InFlight counts the app's open requests, on all nodes.
func InFlight(ctx context.Context, app *apps.App) (int64, error) {
	count, err := app.Do(ctx, "ZCARD", app.Key("leases")).Int()
	return count, err
}

// Cancel ends the messages that are waiting or in flight, and returns how many
// those were. An open request is aborted.
func Cancel(ctx context.Context, app *apps.App, ids ...string) (int, error) {
	return app.CountInPages(ctx, cancelScript, ids)
}

// CancelMatching cancels the messages that filter selects, a page at a time, and
// returns how many. Its dates apply to their creation; those published after it
// began are left alone.
func CancelMatching(ctx context.Context, app *apps.App, filter message.Filter) (int, error) {
	return CancelMatchingUpTo(ctx, app, math.MaxInt, filter)
}

// errEnough ends a scan that has done all that was asked of it.
var errEnough = errors.New("enough")

// CancelMatchingUpTo is CancelMatching that stops at limit messages, in no particular order.
func CancelMatchingUpTo(ctx context.Context, app *apps.App, limit int, filter message.Filter) (int, error) {
	start, err := NextMillisecond(ctx, app)
	if err != nil {
		return 0, err
	}
	total := 0
	err = scanUnfinished(ctx, app, start, func(views []View) error {
		var ids []string
		for _, v := range views {
			m := v.Message()
			m.Queue = cmp.Or(m.Queue, m.HoldsUp) // emptying a queue must leave nothing in its way
			if filter.Covers(m.CreatedAt) && filter.Matches(m) {
				ids = append(ids, m.ID)
			}
		}
		cancelled, err := CancelUpTo(ctx, app, limit-total, ids)
		if total += cancelled; err == nil && total >= limit {
			return errEnough
		}
		return err
	})
	if errors.Is(err, errEnough) {
		return total, nil
	}
	return total, err
}

// CancelUpTo is Cancel that stops at limit messages. One that has ended does not count.
func CancelUpTo(ctx context.Context, app *apps.App, limit int, ids []string) (total int, err error) {
	for len(ids) > 0 && total < limit && err == nil {
		var cancelled int
		next := min(len(ids), limit-total)
		cancelled, err = Cancel(ctx, app, ids[:next]...)
		total, ids = total+cancelled, ids[next:]
	}
	return total, err
}

// NextMillisecond returns a moment that is after every earlier call and not
// after any later one.
func NextMillisecond(ctx context.Context, app *apps.App) (time.Time, error) {
	now, err := HistoryTime(ctx, app)
	time.Sleep(time.Millisecond)
	return now.Add(time.Millisecond), err
}

// scanUnfinished visits, at least once, each message that was waiting or in
// flight at a moment, unless it has since ended and left the history.
func scanUnfinished(ctx context.Context, app *apps.App, moment time.Time, visit func([]View) error) error {
	for cursor := "0"; ; {
		views, next, err := ScanMessages(ctx, app, cursor, moment)
		if err == nil {
			err = visit(views)
		}
		if cursor = next; err != nil || cursor == "0" {
			return err
		}
	}
}

// ScanMessages reads one page of that scan or, with a zero moment, of a scan for every message.
func ScanMessages(ctx context.Context, app *apps.App, cursor string, moment time.Time) (views []View, next string, err error) {
	input := map[string]any{"cursor": cursor, "count": redisx.ScriptLimit.Count}
	if !moment.IsZero() {
		input["as_of"] = moment.UnixMilli()
	}
	var page struct {
		Cursor   string `msgpack:"cursor"`
		Messages []View `msgpack:"messages"`
	}
	err = app.RunScript(ctx, scanMessagesScript, input, &page)
	return page.Messages, page.Cursor, err
}
