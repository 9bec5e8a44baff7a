package history

import (
	"context"
	"fmt"
	"strings"

	"github.com/duepost/duepost/internal/blocks"
	"github.com/duepost/duepost/internal/database"
)

// Append writes made-up items to an app's blocks as one batch, with no store, so that
// a benchmark can fill a database. Their steps must follow all that it has, and be in
// the past. Readers see them after the app's next Copy.
func Append(ctx context.Context, c *database.Collection, items []blocks.Item) error {
	usage, err := c.Usage(ctx)
	if err != nil || len(items) == 0 {
		return err
	}
	entry, _, _ := strings.Cut(usage.Position, " ")
	var last blocks.Place
	for _, item := range items {
		if !item.Steps[0].Place.After(blocks.PlaceOf(entry)) {
			return fmt.Errorf("message %s has a step at %s, and the history already reaches %s", item.Message.ID, item.Steps[0].Place, entry)
		}
		if end := item.Steps[len(item.Steps)-1].Place; end.After(last) {
			last = end
		}
	}
	docs := blocks.Pack(last, items)
	return c.Write(ctx, usage.Position, position{Entry: last.String()}.String(), func(tx *database.Tx) error { return tx.Put(c, docs...) })
}
