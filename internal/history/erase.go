package history

import (
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/duepost/duepost/internal/apps"
	"github.com/duepost/duepost/internal/blocks"
	"github.com/duepost/duepost/internal/database"
	"github.com/duepost/duepost/internal/loop"
	"github.com/duepost/duepost/internal/message"
	"github.com/duepost/duepost/internal/queue"
)

const (
	// idsPerErasure bounds the blocks that one transaction writes again.
	idsPerErasure = 50
	// copyPoll is the wait while another node is copying.
	copyPoll = 20 * time.Millisecond
)

// CopyAll returns once the database has all that has happened so far. No copier can
// then write a message that has ended, however long ago it read it.
func CopyAll(ctx context.Context, app *apps.App) error {
	if blocks.Of(app) == nil {
		return nil
	}
	tail, err := app.StreamInfo(ctx, "history")
	for err == nil && tail.LastID != "" {
		var mark blocks.Place
		if mark, err = readMark(ctx, app); err != nil || !blocks.PlaceOf(tail.LastID).After(mark) {
			break
		}
		var oldest time.Time
		if oldest, err = firstTime(ctx, app, mark.Next().String()); err != nil {
			break
		} else if oldest.IsZero() { // it was dropped, perhaps after a copier had read it
			return rewriteBlocks(ctx, app, func(*database.Tx) error { return nil })
		}
		var copied bool
		if copied, _, err = Copy(ctx, app); err == nil && !copied && !loop.Sleep(ctx, copyPoll) {
			err = ctx.Err()
		}
	}
	return err
}

// EraseCopied has erase take what it will out of the database's items of some messages, and
// drops the blobs that nothing needs any more. It must follow CopyAll.
func EraseCopied(ctx context.Context, app *apps.App, ids []string, erase func(*blocks.Item)) error {
	if blocks.Of(app) == nil {
		return nil
	}
	for some := range slices.Chunk(ids, idsPerErasure) {
		var blobs []string
		err := rewriteBlocks(ctx, app, func(tx *database.Tx) (err error) {
			blobs, err = eraseIn(ctx, app, tx, some, erase)
			return err
		})
		if err == nil {
			err = queue.DropBlobs(ctx, app, blobs...)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// rewriteBlocks gives the position a new digest, which fails every copy that is under way.
func rewriteBlocks(ctx context.Context, app *apps.App, write func(*database.Tx) error) error {
	for c := blocks.Of(app); ; {
		usage, err := c.Usage(ctx)
		if err != nil {
			return err
		}
		entry, _, _ := strings.Cut(usage.Position, " ")
		to := position{Entry: entry, Digest: message.NewID("")}
		if err := c.Write(ctx, usage.Position, to.String(), write); !errors.Is(err, database.ErrMoved) {
			return err
		}
	}
}

// eraseIn returns the ids of the blobs that the messages have lost.
func eraseIn(ctx context.Context, app *apps.App, tx *database.Tx, ids []string, erase func(*blocks.Item)) (blobs []string, err error) {
	c := blocks.Of(app)
	for doc, err := range c.Find(ctx, blocks.Near(ids)) {
		if err != nil {
			return nil, err
		}
		items, err := blocks.Unpack(doc, nil)
		app.ReportDamage(err) // what cannot be read may be the message, and goes too
		isErased := func(item blocks.Item) bool { return slices.Contains(ids, item.Message.ID) }
		if err == nil && !slices.ContainsFunc(items, isErased) {
			continue
		}
		for _, item := range items {
			if !isErased(item) {
				continue
			}
			blob := item.Message.Blob
			if erase(&item); blob != nil && item.Message.Blob == nil {
				blobs = append(blobs, blob.ID)
			}
		}
		if err := tx.Put(c, blocks.Repack(doc.Key, items)); err != nil {
			return nil, err
		}
	}
	return blobs, nil
}
