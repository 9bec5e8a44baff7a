package backup

import (
	"context"
	"errors"
	"maps"
	"math"
	"time"

	"github.com/duepost/duepost/internal/apps"
	"github.com/duepost/duepost/internal/deadletters"
	"github.com/duepost/duepost/internal/history"
	"github.com/duepost/duepost/internal/loop"
	"github.com/duepost/duepost/internal/message"
	"github.com/duepost/duepost/internal/queue"
	"github.com/duepost/duepost/internal/redisx"
)

const (
	// lettersInStoreBytes is how much of an import's dead letters gathers before it moves to the database.
	lettersInStoreBytes = 3 << 20
	// An import waits up to copyPatience for a node that is copying more than tailBytes of history.
	tailBytes    = 8 << 20
	copyPatience = 10 * time.Second
	copyPoll     = 20 * time.Millisecond
)

// messageImporter stores messages and dead letters, passing over those that the store
// or the database has. No node need be running, so it moves the dead letters on itself.
type messageImporter struct {
	*apps.App
	store queue.Importer

	// blob is the latest, which waits to see whether its message is passed over.
	blob               *queue.BlobItem
	batch              []messageWithBlob
	bytes, letterBytes int
}

type messageWithBlob struct {
	*queue.Item
	blob *queue.BlobItem
}

func (i *messageImporter) addBlob(ctx context.Context, blob *queue.BlobItem) error {
	err := i.provide(ctx)
	i.blob = blob
	return err
}

// provide has the store hold the latest blob, and any others that have left it since they came.
func (i *messageImporter) provide(ctx context.Context, others ...*message.Blob) error {
	if latest := i.blob; latest != nil {
		i.blob = nil
		if err := i.store.AddBlob(ctx, latest); err != nil {
			return err
		}
	}
	for _, blob := range others {
		// What needs one that is nowhere is refused by its script.
		if err := queue.RestoreBlob(ctx, i.App, blob); err != nil && !errors.Is(err, redisx.ErrNotFound) {
			return err
		}
	}
	return nil
}

func (i *messageImporter) add(ctx context.Context, m *queue.Item) error {
	i.batch, i.blob = append(i.batch, messageWithBlob{m, i.blob}), nil
	if i.bytes += sizeOf(m); len(i.batch) < redisx.ScriptLimit.Count && i.bytes < redisx.ScriptLimit.Bytes {
		return nil
	}
	return i.flush(ctx)
}

func sizeOf(m *queue.Item) int {
	bytes := queue.EstimateBytes(&m.Content)
	if m.Content.Blob != nil {
		bytes += m.Content.Blob.Size
	}
	if m.DeadLetter != nil {
		bytes += m.DeadLetter.Response.Size()
	}
	return bytes
}

// flush stores the batch, and moves the dead letters once enough have gathered.
func (i *messageImporter) flush(ctx context.Context) error {
	known, err := i.known(ctx)
	if err != nil {
		return err
	}
	for _, m := range i.batch {
		if known[m.ID] != nil {
			continue
		}
		if m.DeadLetter != nil {
			i.letterBytes += sizeOf(m.Item)
		}
		if m.blob != nil {
			err = i.store.AddBlob(ctx, m.blob)
		} else {
			err = i.provide(ctx, m.Content.Blob)
		}
		if err == nil {
			err = i.store.Add(ctx, m.Item)
		}
		if err != nil {
			return err
		}
	}
	i.batch, i.bytes = nil, 0
	if err := i.store.Flush(ctx); err != nil || i.letterBytes < lettersInStoreBytes || i.Database() == nil {
		return err
	}
	i.letterBytes = 0
	return inTurn(func() error { return deadletters.MoveAll(ctx, i.App) }, func() error { return i.copyHistory(ctx) })
}

// known looks in the store first, as that is the way that messages move. With no
// database, the script that stores them knows enough.
func (i *messageImporter) known(ctx context.Context) (map[string]*message.Message, error) {
	if i.Database() == nil {
		return nil, nil
	}
	ids := make([]string, len(i.batch))
	for n, m := range i.batch {
		ids[n] = m.ID
	}
	known, err := queue.GetAll(ctx, i.App, ids)
	if err != nil {
		return nil, err
	}
	moved, err := queue.MovedMessages(ctx, i.App, ids)
	maps.Copy(known, moved)
	return known, err
}

// copyHistory frees the messages of the letters that have moved, which the history holds until it is copied.
func (i *messageImporter) copyHistory(ctx context.Context) (err error) {
	for deadline := time.Now().Add(copyPatience); ; {
		for more := true; more && err == nil; {
			_, more, err = history.Copy(ctx, i.App)
		}
		for more := true; more && err == nil; {
			more, err = history.Trim(ctx, i.App, loop.Never, math.MaxInt64)
		}
		if err != nil {
			return err
		}
		usage, err := i.Usage(ctx)
		if err != nil || usage.History < tailBytes || time.Now().After(deadline) || !loop.Sleep(ctx, copyPoll) {
			return err
		}
	}
}
