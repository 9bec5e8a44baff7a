package history

import (
	"context"
	"crypto/sha1"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/duepost/duepost/internal/apps"
	"github.com/duepost/duepost/internal/blocks"
	"github.com/duepost/duepost/internal/database"
	"github.com/duepost/duepost/internal/limits"
	"github.com/duepost/duepost/internal/message"
	"github.com/duepost/duepost/internal/queue"
	"github.com/duepost/duepost/internal/redisx"
)

const (
	// BatchBytes is how much of the tail, as the store counts it, is worth a transaction.
	BatchBytes = 2 << 20
	// batchEvents bounds a batch of entries that count for little, as their messages still wait.
	batchEvents = 4096

	// The lock only spares other nodes the work. The database's position decides who has copied.
	copyLock         = "history-copy"
	copyLockLifetime = 5 * time.Second
)

// position is the last entry that the database has. The digest of its events tells
// it from another entry that was given the same id after the store lost writes.
type position struct {
	Entry      string `msgpack:"entry"`
	Digest     string `msgpack:"digest"`
	Reconciled bool   `msgpack:"reconciled"`
}

func (p position) String() string {
	return p.Entry + " " + p.Digest
}

func positionAt(entry redisx.Entry) position {
	return position{Entry: entry.ID, Digest: fmt.Sprintf("%x", sha1.Sum([]byte(entry.Field("events"))))} // the one digest that scripts have
}

type copier struct {
	app    *apps.App
	blocks *database.Collection
}

// Copy moves one batch of the tail to the database, after which Trim drops it. It
// reports whether it moved any, and whether more is waiting. Any number of nodes may call it.
func Copy(ctx context.Context, app *apps.App) (copied, more bool, err error) {
	c := copier{app, blocks.Of(app)}
	if c.blocks == nil {
		return false, false, nil
	}
	if copied, more, err = c.copy(ctx); errors.Is(err, database.ErrMoved) {
		return false, true, nil
	}
	return copied, more, err
}

func (c *copier) copy(ctx context.Context) (copied, more bool, err error) {
	usage, err := c.blocks.Usage(ctx)
	if err != nil {
		return false, false, err
	}
	var from position
	from.Entry, from.Digest, _ = strings.Cut(usage.Position, " ")
	last := blocks.PlaceOf(from.Entry)

	first, mark, err := readTail(ctx, c.app, last.Next(), blocks.End, queue.OldestFirst, 1)
	switch {
	case err != nil:
		return false, false, err
	case last.After(mark):
		return true, true, c.catchUp(ctx, from)
	case len(first) == 0:
		return false, false, nil
	}

	lock := limits.Lock{Name: copyLock, Token: message.NewID("")}
	if holder, err := limits.Share(ctx, c.app, lock, copyLockLifetime); err != nil || holder != lock.Token {
		return false, false, err
	}
	defer func() { _, _ = limits.Release(context.WithoutCancel(ctx), c.app, lock) }() // or it lapses

	b, more, err := c.read(ctx, last, blocks.End, true)
	if err != nil || len(b.entries) == 0 {
		return false, more, err
	}
	to := positionAt(b.entries[len(b.entries)-1])
	if err := c.write(ctx, b, usage.Position, to, nil); err != nil {
		return false, false, err
	}
	_, err = c.mark(ctx, to) // if the store has lost writes, the next call sees to that
	return true, more, err
}

func (c *copier) mark(ctx context.Context, at position) (isMarked bool, err error) {
	err = c.app.RunScript(ctx, markCopiedScript, at, &isMarked)
	return isMarked, err
}

// batch is some entries in a row.
type batch struct {
	entries []redisx.Entry
	// steps are by message, oldest first.
	steps  map[string][]blocks.Step
	events int
	// kept are items that the database has already, and that are written again.
	kept []blocks.Item
}

func (b *batch) add(entry redisx.Entry, events []event) {
	b.entries, b.events = append(b.entries, entry), b.events+len(events)
	place := blocks.PlaceOf(entry.ID)
	for i := range events {
		steps, isKnown := b.steps[events[i].MessageID]
		if !isKnown {
			steps = make([]blocks.Step, 0, blocks.UsualSteps)
		}
		b.steps[events[i].MessageID] = append(steps, stepAt(place, events, i))
	}
}

// read returns the entries after one place and up to another or, if it is bounded, a batch of them.
func (c *copier) read(ctx context.Context, after, newest blocks.Place, isBounded bool) (b *batch, more bool, err error) {
	b = &batch{steps: map[string][]blocks.Step{}}
	for bytes, count, next := 0, 16, after.Next(); ; {
		entries, mark, err := readTail(ctx, c.app, next, newest, queue.OldestFirst, count)
		if err != nil {
			return nil, false, err
		} else if after.After(mark) {
			return new(batch), true, nil // a failover has just taken the mark back
		}
		for _, entry := range entries {
			if isBounded && (bytes >= BatchBytes || b.events >= batchEvents) {
				return b, true, nil
			}
			size, _ := strconv.Atoi(entry.Field("bytes"))
			bytes, next = bytes+max(size, len(entry.Field("events")), 1), blocks.PlaceOf(entry.ID).Next()
			b.add(entry, eventsOf(c.app, entry))
		}
		if len(entries) < count {
			return b, false, nil
		}
		// As many as would fill the batch, if they are like those so far.
		fit := min(BatchBytes*len(b.entries)/bytes, batchEvents*len(b.entries)/max(b.events, 1))
		count = min(max(fit-len(b.entries), 0)+2, redisx.ScriptLimit.Count)
	}
}

// write puts a batch in the database in place of some blocks, with all that must outlast its entries.
func (c *copier) write(ctx context.Context, b *batch, from string, to position, replaced []string) error {
	items, err := c.itemsOf(ctx, b.steps)
	if err != nil {
		return err
	}
	var blobs []*message.Blob
	for i := range items {
		if items[i].Ends() {
			blobs = append(blobs, items[i].Message.Blob)
		}
	}
	docs := blocks.Pack(blocks.PlaceOf(to.Entry), append(b.kept, items...))

	return c.blocks.Write(ctx, from, to.String(), func(tx *database.Tx) error {
		if err := tx.Delete(c.blocks, replaced...); err != nil {
			return err
		}
		if err := queue.CopyBlobs(ctx, c.app, tx, blobs...); err != nil {
			return err
		}
		return tx.Put(c.blocks, docs...)
	})
}

// itemsOf joins steps with their messages, in the order of their ids, so that those that share
// an id's term share a block. It leaves out a message that the store has lost, as readers do.
func (c *copier) itemsOf(ctx context.Context, steps map[string][]blocks.Step) ([]blocks.Item, error) {
	found, err := queue.GetHeldInBulk(ctx, c.app, slices.Sorted(maps.Keys(steps)))
	items := make([]blocks.Item, 0, len(found))
	for _, m := range found {
		if m != nil {
			items = append(items, blocks.Item{Message: m, Steps: steps[m.ID]})
		}
	}
	return items, err
}
