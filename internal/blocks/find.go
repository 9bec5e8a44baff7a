package blocks

import (
	"context"
	"slices"

	"github.com/duepost/duepost/internal/apps"
	"github.com/duepost/duepost/internal/database"
	"github.com/duepost/duepost/internal/message"
)

// CollectionName is the collection that holds an app's blocks.
const CollectionName = "history"

// idsPerSearch bounds one query.
const idsPerSearch = 200

// Of returns an app's blocks, or nil if it has no database.
func Of(app *apps.App) *database.Collection {
	return app.Collection(CollectionName)
}

// Batches returns a search for the blocks of the batches that end from oldest to newest.
func Batches(oldest, newest Place) database.Search {
	return database.Search{From: oldest.key(0), To: newest.key(lastNumber)}
}

// Between returns a search for the blocks that may have steps from oldest to newest.
func Between(ctx context.Context, c *database.Collection, oldest, newest Place) (database.Search, error) {
	for key, err := range c.Keys(ctx, Batches(newest, End)) {
		return Batches(oldest, BatchOf(key)), err
	}
	return Batches(oldest, End), nil
}

// Near returns a search for the blocks that have some messages, or others whose ids share a term with theirs.
func Near(ids []string) database.Search {
	return database.Search{Terms: (&message.Filter{MessageIDs: ids, WithWebhooks: true}).HistoryTerms()}
}

// About returns the items of some messages that are wanted, or all of them if wanted is nil.
// Each message's are oldest first. An app with no database has none.
func About(ctx context.Context, app *apps.App, ids []string, wanted func(*Packed) bool) (all []Item, err error) {
	c := Of(app)
	if c == nil {
		return nil, nil
	}
	ids = slices.DeleteFunc(slices.Compact(slices.Sorted(slices.Values(ids))), func(id string) bool { return id == "" })
	for some := range slices.Chunk(ids, idsPerSearch) {
		isWanted := func(p *Packed) bool {
			_, isAsked := slices.BinarySearch(some, string(p.ID))
			return isAsked && (wanted == nil || wanted(p))
		}
		for doc, err := range c.Find(ctx, Near(some)) {
			if err != nil {
				return nil, err
			}
			items, err := Unpack(doc, isWanted)
			app.ReportDamage(err)
			all = append(all, items...)
		}
	}
	return all, nil
}
