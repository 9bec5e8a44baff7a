package deadletters

import (
	"context"
	"time"

	"github.com/duepost/duepost/internal/apps"
	"github.com/duepost/duepost/internal/message"
	"github.com/duepost/duepost/internal/queue"
	"github.com/duepost/duepost/internal/redisx"
)

// Export emits each list's letters from before a moment, oldest first. The caller holds
// the export lock, which keeps in the database those that are removed meanwhile.
func Export(ctx context.Context, app *apps.App, moment time.Time, emit func(*queue.Item) error) error {
	for _, kind := range Kinds {
		if err := kind.export(ctx, app, moment, emit); err != nil {
			return err
		}
	}
	return nil
}

func (k Kind) export(ctx context.Context, app *apps.App, moment time.Time, emit func(*queue.Item) error) error {
	query := queue.Query{Filter: message.Filter{To: moment.Add(-time.Millisecond), WithWebhooks: true}, Order: queue.OldestFirst, Count: redisx.ScriptLimit.Count}
	for {
		page, err := (&listing{app: app, kind: k, query: query, asOf: moment}).read(ctx)
		for i := 0; err == nil && i < len(page.Items); i++ {
			letter, m := page.Items[i], page.Items[i].Message
			err = emit(&queue.Item{
				ID: m.ID, Content: m.Content, Created: m.CreatedAt.UnixMilli(), Due: m.NotBefore.UnixMilli(), Retried: m.Retried,
				DeadLetter: &queue.DeadLetterItem{ID: letter.ID, Response: letter.Response},
			})
		}
		if query.Cursor = page.Cursor; err != nil || page.Cursor == "" {
			return err
		}
	}
}
