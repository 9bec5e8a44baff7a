package webhooks

import (
	"context"
	"slices"
	"strconv"

	"github.com/duepost/duepost/internal/apps"
	"github.com/duepost/duepost/internal/redisx"
)

// ErasureItem is an erasure that has yet to be done, in an export.
type ErasureItem dueErasure

// ExportErasures passes on the pending erasures. It must come after the customers and before
// their webhooks, so that no deleted customer's webhooks are exported without their erasure.
func ExportErasures(ctx context.Context, app *apps.App, emit func(*ErasureItem) error) error {
	return redisx.Scan(func(cursor string) redisx.Reply {
		return app.Do(ctx, "ZSCAN", app.Key(erasuresName), cursor, "COUNT", redisx.ScriptLimit.Count)
	}, func(page []string) error {
		for pair := range slices.Chunk(page, 2) {
			due, err := strconv.ParseFloat(pair[1], 64)
			if err == nil {
				err = emit(&ErasureItem{pair[0], int64(due)})
			}
			if err != nil {
				return err
			}
		}
		return nil
	})
}

// ImportErasures comes after the webhooks, or a running node could finish an erasure before they
// arrive. It spares a customer that the app has: one that a merge keeps, or that was deleted during the export.
func ImportErasures(ctx context.Context, app *apps.App, items []*ErasureItem) error {
	for _, item := range items {
		isCustomer, err := app.Do(ctx, "HEXISTS", app.Key("customers"), item.Name).Int()
		if err == nil && isCustomer == 0 {
			err = (*dueErasure)(item).save(ctx, app)
		}
		if err != nil {
			return err
		}
	}
	return nil
}
