package history

import (
	"context"
	"fmt"
	"time"

	"github.com/duepost/duepost/internal/apps"
	"github.com/duepost/duepost/internal/blocks"
	"github.com/duepost/duepost/internal/message"
	"github.com/duepost/duepost/internal/queue"
	"github.com/duepost/duepost/internal/redisx"
)

// markField is where lua/lib/copied.lua keeps the mark: the last entry that the database
// is known to have. Readers take what is after it from the tail, and the rest from there.
const markField = "history_copied"

// event is a step as lua/lib/history.lua logs it.
type event struct {
	MessageID   string
	State       message.State
	Previous    string // the entry with the message's previous step
	Response    string
	NextAttempt int64
}

// step is an event from either place.
type step struct {
	blocks.Step
	messageID string
	// item is set if the step is from the database.
	item *blocks.Item
}

// eventsOf finds none in an entry that is damaged.
func eventsOf(app *apps.App, entry redisx.Entry) []event {
	r := redisx.NewReader(entry.Field("events"))
	events := make([]event, r.Len())
	for i := range events {
		r.Len()
		events[i] = event{r.Text(), message.State(r.Text()), r.Text(), r.Text(), r.Int()}
	}
	if err := r.Err(); err != nil {
		app.ReportDamage(fmt.Errorf("history entry %s: %w", entry.ID, err))
		return nil
	}
	return events
}

// stepsOf returns an entry's steps, oldest first.
func stepsOf(entryID string, events []event) []step {
	place, steps := blocks.PlaceOf(entryID), make([]step, len(events))
	for i := range events {
		steps[i] = step{messageID: events[i].MessageID, Step: stepAt(place, events, i)}
	}
	return steps
}

// stepAt returns one of the steps of the entry at a place.
func stepAt(place blocks.Place, events []event, i int) blocks.Step {
	e := &events[i]
	return blocks.Step{Place: place, Earlier: i, Later: len(events) - 1 - i, State: e.State, Response: e.Response, NextAttempt: e.NextAttempt}
}

// readTail returns up to count entries, and the mark as it was at that very moment.
func readTail(ctx context.Context, app *apps.App, oldest, newest blocks.Place, order queue.Order, count int) ([]redisx.Entry, blocks.Place, error) {
	read := redisx.Command{"XREVRANGE", app.Key("history"), newest.String(), oldest.String(), "COUNT", count}
	if order == queue.OldestFirst {
		read = redisx.Command{"XRANGE", app.Key("history"), oldest.String(), newest.String(), "COUNT", count}
	}
	if blocks.Of(app) == nil {
		entries, err := app.Do(ctx, read...).Entries()
		return entries, blocks.Place{}, err
	}
	replies, err := app.Snapshot(ctx, read, markCommand(app))
	if err != nil {
		return nil, blocks.Place{}, err
	}
	entries, _ := replies[0].Entries() // a transaction's replies have no errors
	mark, _ := markOf(replies[1])
	return entries, mark, nil
}

func readMark(ctx context.Context, app *apps.App) (blocks.Place, error) {
	return markOf(app.Do(ctx, markCommand(app)...))
}

func markCommand(app *apps.App) redisx.Command {
	return redisx.Command{"HGET", app.Key("meta"), markField}
}

func markOf(reply redisx.Reply) (blocks.Place, error) {
	if mark, _ := reply.Text(); redisx.IsEntryID(mark) {
		return blocks.PlaceOf(mark), nil
	}
	return blocks.Place{}, reply.Err()
}

// Trim drops a page of the tail that is in the database, older than maxAge or beyond
// maxBytes, and reports whether more should go.
func Trim(ctx context.Context, app *apps.App, maxAge time.Duration, maxBytes int64) (more bool, err error) {
	bounds := map[string]int64{"max_age": maxAge.Milliseconds(), "max_bytes": maxBytes}
	err = app.RunScript(ctx, trimHistoryScript, bounds, &more)
	return more, err
}
