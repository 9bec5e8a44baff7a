package store

import (
	"context"
	"time"

	"github.com/duepost/duepost/internal/message"
	"github.com/duepost/duepost/internal/redisx"
)

// exportDeadLetters emits the dead letters from before a moment, oldest first.
func (a *App) exportDeadLetters(ctx context.Context, moment time.Time, emit func(*messageItem) error) error {
	query := Query{Filter: message.Filter{To: moment.Add(-time.Millisecond)}, Order: OldestFirst, Count: redisx.ScriptLimit.Count}
	for {
		page, err := a.DeadLetters(ctx, query)
		for i := 0; err == nil && i < len(page.Items); i++ {
			letter, m := page.Items[i], page.Items[i].Message
			err = emit(&messageItem{
				ID: m.ID, Content: m.Content, Created: m.CreatedAt.UnixMilli(), Due: m.NotBefore.UnixMilli(), Retried: m.Retried,
				DeadLetter: &deadLetterItem{ID: letter.ID, Response: letter.Response},
			})
		}
		if query.Cursor = page.Cursor; err != nil || page.Cursor == "" {
			return err
		}
	}
}
