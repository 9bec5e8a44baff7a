package erasure

import (
	"context"
	"slices"
	"time"

	"github.com/duepost/duepost/internal/apps"
	"github.com/duepost/duepost/internal/deadletters"
	"github.com/duepost/duepost/internal/history"
	"github.com/duepost/duepost/internal/message"
	"github.com/duepost/duepost/internal/queue"
	"github.com/duepost/duepost/workflow"
)

const (
	itemsPerPage   = 100
	termsPerSearch = 100
)

// visitor may be given a message more than once. Messages only ever move from the
// store to the database, so a search that looks in that order misses none.
type visitor func(*message.Message) error

func findByID(ctx context.Context, app *apps.App, ids []string, visit visitor) error {
	for some := range slices.Chunk(ids, termsPerSearch) {
		found, err := queue.GetAll(ctx, app, some)
		if err != nil {
			return err
		}
		for _, m := range found {
			if err := visit(m); err != nil {
				return err
			}
		}
		if len(found) < len(some) && app.Database() != nil { // where a dead letter outlives its history
			if err := findInDeadLetters(ctx, app, message.Filter{MessageIDs: some, WithWebhooks: true}, visit); err != nil {
				return err
			}
		}
	}
	return nil
}

func findInStore(ctx context.Context, app *apps.App, matches func(*message.Message) bool, visit visitor) error {
	for cursor := "0"; ; {
		views, next, err := queue.ScanMessages(ctx, app, cursor, time.Time{})
		for i := 0; err == nil && i < len(views); i++ {
			if m := views[i].Message(); matches(m) {
				err = visit(m)
			}
		}
		if cursor = next; err != nil || cursor == "0" {
			return err
		}
	}
}

func findInDatabase(ctx context.Context, app *apps.App, filter message.Filter, visit visitor) error {
	if app.Database() == nil {
		return nil
	}
	if err := findInDeadLetters(ctx, app, filter, visit); err != nil {
		return err
	}
	return findInHistory(ctx, app, filter, visit)
}

func findInDeadLetters(ctx context.Context, app *apps.App, filter message.Filter, visit visitor) error {
	for _, kind := range deadletters.Kinds {
		if isOfWebhooks := kind == deadletters.Webhooks; isOfWebhooks != (filter.Webhooks != nil) && !filter.WithWebhooks {
			continue
		}
		err := eachItem(func(cursor string) (queue.Page[*message.DeadLetter], error) {
			return kind.List(ctx, app, queue.Query{Filter: filter, Order: queue.OldestFirst, Cursor: cursor, Count: itemsPerPage})
		}, func(letter *message.DeadLetter) error {
			letter.Message.DeadLetterID = letter.ID
			return visit(letter.Message)
		})
		if err != nil {
			return err
		}
	}
	return nil
}

func findInHistory(ctx context.Context, app *apps.App, filter message.Filter, visit visitor) error {
	return eachItem(func(cursor string) (queue.Page[*message.Event], error) {
		return history.Events(ctx, app, queue.Query{Filter: filter, Cursor: cursor, Count: itemsPerPage})
	}, func(e *message.Event) error { return visit(e.Message) })
}

func findRuns(ctx context.Context, app *apps.App, query workflow.Query, visit func(*workflow.Run) error) error {
	return eachItem(func(cursor string) (queue.Page[*workflow.Run], error) {
		query.Cursor, query.Count = cursor, itemsPerPage
		return workflow.List(ctx, app, query)
	}, visit)
}

func eachItem[T any](read func(cursor string) (queue.Page[T], error), visit func(T) error) error {
	for cursor := ""; ; {
		page, err := read(cursor)
		for i := 0; err == nil && i < len(page.Items); i++ {
			err = visit(page.Items[i])
		}
		if cursor = page.Cursor; err != nil || cursor == "" {
			return err
		}
	}
}
