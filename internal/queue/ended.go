package queue

import (
	"context"
	"slices"

	"github.com/duepost/duepost/internal/apps"
	"github.com/duepost/duepost/internal/blocks"
	"github.com/duepost/duepost/internal/message"
)

// addEnded adds to found those of the other messages whose end the database has. A message
// leaves the store only after it was copied, so looking there second misses none.
func addEnded(ctx context.Context, app *apps.App, ids []string, found map[string]*message.Message) error {
	others := slices.DeleteFunc(slices.Clone(ids), func(id string) bool { return found[id] != nil })
	items, err := blocks.About(ctx, app, others, (*blocks.Packed).Ends)
	for _, item := range items {
		found[item.Message.ID] = item.Message
	}
	return err
}
