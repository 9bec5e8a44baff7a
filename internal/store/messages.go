package store

import (
	"cmp"
	"context"
	"errors"
	"math"
	"slices"
	"time"

	"github.com/duepost/duepost/internal/message"
	"github.com/duepost/duepost/internal/redisx"
)

// Message returns a message for as long as the store knows it, in any phase.
func (a *App) Message(ctx context.Context, id string) (*message.Message, error) {
	found, err := a.messages(ctx, []string{id})
	if err != nil {
		return nil, err
	}
	if found[id] == nil {
		return nil, redisx.ErrNotFound
	}
	return found[id], nil
}

// messages returns, by id, those of the messages that exist.
func (a *App) messages(ctx context.Context, ids []string) (map[string]*message.Message, error) {
	views, err := a.views(ctx, ids)
	if err != nil {
		return nil, err
	}
	found := make(map[string]*message.Message, len(views))
	for _, v := range views {
		found[v.ID] = v.message()
	}
	return found, nil
}

func (a *App) views(ctx context.Context, ids []string) ([]view, error) {
	var all []view
	for page := range slices.Chunk(ids, redisx.ScriptLimit.Count) {
		var views []view
		if err := a.RunScript(ctx, readMessagesScript, page, &views); err != nil {
			return nil, err
		}
		all = append(all, views...)
	}
	return all, nil
}

// InFlight counts the app's open requests, on all nodes.
func (a *App) InFlight(ctx context.Context) (int64, error) {
	count, err := a.Do(ctx, "ZCARD", a.Key("leases")).Int()
	return count, err
}

// Cancel ends the messages that are waiting or in flight, and returns how many
// those were. An open request is aborted.
func (a *App) Cancel(ctx context.Context, ids ...string) (int, error) {
	return a.CountInPages(ctx, cancelScript, ids)
}

// CancelMatching cancels the messages that filter selects, a page at a time, and
// returns how many. Its dates apply to their creation; those published after it
// began are left alone.
func (a *App) CancelMatching(ctx context.Context, filter message.Filter) (int, error) {
	return a.CancelMatchingUpTo(ctx, math.MaxInt, filter)
}

// errEnough ends a scan that has done all that was asked of it.
var errEnough = errors.New("enough")

// CancelMatchingUpTo is CancelMatching that stops at limit messages, in no particular order.
func (a *App) CancelMatchingUpTo(ctx context.Context, limit int, filter message.Filter) (int, error) {
	start, err := a.nextMillisecond(ctx)
	if err != nil {
		return 0, err
	}
	total := 0
	err = a.scanUnfinished(ctx, start, func(views []view) error {
		var ids []string
		for _, v := range views {
			m := v.message()
			m.Queue = cmp.Or(m.Queue, m.HoldsUp) // emptying a queue must leave nothing in its way
			if filter.Covers(m.CreatedAt) && filter.Matches(m) {
				ids = append(ids, m.ID)
			}
		}
		cancelled, err := a.CancelUpTo(ctx, limit-total, ids)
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
func (a *App) CancelUpTo(ctx context.Context, limit int, ids []string) (total int, err error) {
	for len(ids) > 0 && total < limit && err == nil {
		var cancelled int
		next := min(len(ids), limit-total)
		cancelled, err = a.Cancel(ctx, ids[:next]...)
		total, ids = total+cancelled, ids[next:]
	}
	return total, err
}

// nextMillisecond returns a moment that is after every earlier call and not
// after any later one.
func (a *App) nextMillisecond(ctx context.Context) (time.Time, error) {
	now, err := a.historyTime(ctx)
	time.Sleep(time.Millisecond)
	return now.Add(time.Millisecond), err
}

// scanUnfinished visits, at least once, each message that was waiting or in
// flight at a moment, unless it has since ended and left the history.
func (a *App) scanUnfinished(ctx context.Context, moment time.Time, visit func([]view) error) error {
	for cursor := "0"; ; {
		views, next, err := a.scanMessages(ctx, cursor, moment)
		if err == nil {
			err = visit(views)
		}
		if cursor = next; err != nil || cursor == "0" {
			return err
		}
	}
}

// scanMessages reads one page of that scan or, with a zero moment, of a scan for every message.
func (a *App) scanMessages(ctx context.Context, cursor string, moment time.Time) (views []view, next string, err error) {
	input := map[string]any{"cursor": cursor, "count": redisx.ScriptLimit.Count}
	if !moment.IsZero() {
		input["as_of"] = moment.UnixMilli()
	}
	var page struct {
		Cursor   string `msgpack:"cursor"`
		Messages []view `msgpack:"messages"`
	}
	err = a.RunScript(ctx, scanMessagesScript, input, &page)
	return page.Messages, page.Cursor, err
}
