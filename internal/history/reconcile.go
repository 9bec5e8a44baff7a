package history

import (
	"context"
	"maps"
	"slices"

	"github.com/duepost/duepost/internal/blocks"
	"github.com/duepost/duepost/internal/message"
)

// catchUp brings the store's mark up to the database's position. Mostly a node has
// stopped between the two. But a store that has lost writes may have other entries
// before that position than the database has, and those join the batches that they fall among.
func (c *copier) catchUp(ctx context.Context, to position) error {
	if isMarked, err := c.mark(ctx, to); isMarked || err != nil {
		return err
	}
	mark, err := readMark(ctx, c.app)
	if err != nil {
		return err
	}
	last := blocks.PlaceOf(to.Entry)
	b, isStale, err := c.read(ctx, mark, last, false)
	if err != nil || isStale {
		return err
	}
	if len(b.entries) > 0 {
		replaced, err := c.merge(ctx, b, last)
		if err != nil {
			return err
		}
		from := to.String()
		to.Digest = message.NewID("") // a new position, so that only one node's merge counts
		if err := c.write(ctx, b, from, to, replaced); err != nil {
			return err
		}
	}
	to.Reconciled = true
	_, err = c.mark(ctx, to)
	return err
}

// merge takes from b the steps that the database has. It adds the items of the
// batches that the others fall among, and returns those batches' keys.
func (c *copier) merge(ctx context.Context, b *batch, last blocks.Place) (keys []string, err error) {
	for doc, err := range c.blocks.Find(ctx, blocks.Batches(blocks.PlaceOf(b.entries[0].ID), last)) {
		if err != nil {
			return nil, err
		}
		items, err := blocks.Unpack(doc, nil)
		c.app.ReportDamage(err)
		keys, b.kept = append(keys, doc.Key), append(b.kept, items...)
		for _, item := range items {
			id := item.Message.ID
			b.steps[id] = slices.DeleteFunc(b.steps[id], func(s blocks.Step) bool { return slices.Contains(item.Steps, s) })
		}
	}
	maps.DeleteFunc(b.steps, func(_ string, steps []blocks.Step) bool { return len(steps) == 0 })
	return keys, nil
}
