package history

import (
	"context"
	"time"

	"github.com/duepost/duepost/internal/apps"
	"github.com/duepost/duepost/internal/message"
	"github.com/duepost/duepost/internal/queue"
)

const maxReplays = 10

// Replays returns the creations of the first few copies of m that it finds by a
// deadline, and whether there can be no others.
func Replays(ctx context.Context, app *apps.App, m *message.Message, deadline time.Time) (created []*message.Event, isAll bool, err error) {
	filter := message.Filter{ReplayOf: []string{m.ID}, States: []message.State{message.StateCreated}, From: m.UpdatedAt}
	query := queue.Query{Filter: filter, Count: maxReplays, Deadline: deadline}
	// A dead letter is replayed only once, and its due time then says when.
	isOnce := m.Phase == message.Dead
	if isOnce {
		query.Order = queue.OldestFirst
		if m.NotBefore.After(m.UpdatedAt) {
			query.Filter.From = m.NotBefore
		}
	}
	page, err := Events(ctx, app, query)
	return page.Items, page.Cursor == "" || (isOnce && len(page.Items) > 0), err
}
