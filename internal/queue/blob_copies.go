package queue

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/duepost/duepost/internal/apps"
	"github.com/duepost/duepost/internal/database"
	"github.com/duepost/duepost/internal/message"
	"github.com/duepost/duepost/internal/redisx"
)

// BlobCollection has a copy of each blob that a document in the database names by its message.BlobTerm.
const BlobCollection = "blobs"

// blobHolders are the collections whose documents name blobs, the one that expires first.
var blobHolders = slices.Concat([]string{"history"}, letterCollections, []string{"runs"})

const blobsPerSweep = 128

// CopyBlobs copies blobs from the store, one at a time, in the transaction that puts
// the documents that name them. It passes over nil and any that the store has lost.
//
// It writes even a blob that the database has, which DropBlobs may be about to delete.
func CopyBlobs(ctx context.Context, app *apps.App, tx *database.Tx, blobs ...*message.Blob) error {
	copied := map[string]bool{}
	for _, blob := range blobs {
		if blob == nil || copied[blob.ID] {
			continue
		}
		copied[blob.ID] = true
		body, err := blobInStore(ctx, app, blob)
		if err == nil {
			err = tx.Put(app.Collection(BlobCollection), database.Document{Key: blob.ID, Time: time.Now(), Data: body, Items: 1})
		}
		if err != nil && !errors.Is(err, redisx.ErrNotFound) && !errors.Is(err, redisx.ErrDamaged) {
			return err
		}
	}
	return nil
}

func blobInDatabase(ctx context.Context, app *apps.App, blob *message.Blob) ([]byte, error) {
	copies := app.Collection(BlobCollection)
	if copies == nil {
		return nil, redisx.ErrNotFound
	}
	found, err := copies.Get(ctx, blob.ID)
	if err != nil {
		return nil, err
	}
	if len(found) == 0 {
		return nil, redisx.ErrNotFound
	}
	return found[0].Data, nil
}

// RestoreBlob uploads a blob again if only the database has it, so that a script can soon
// hold it. It is redisx.ErrNotFound if neither has it. A nil blob needs nothing.
func RestoreBlob(ctx context.Context, app *apps.App, blob *message.Blob) error {
	if blob == nil {
		return nil
	}
	if held, err := app.Do(ctx, "EXISTS", BlobKey(app, blob)).Int(); err != nil || held > 0 {
		return err
	}
	body, err := blobInDatabase(ctx, app, blob)
	if err != nil {
		return err
	}
	done, err := app.AwaitTransit(ctx, len(body))
	if err != nil {
		return err
	}
	defer done()
	if err := app.StoreBlocked(); err != nil {
		return err
	}
	defer app.NoteWrite(len(body))
	return app.Do(ctx, "SET", BlobKey(app, blob), body, "NX", "PX", unheldBlobLifetime.Milliseconds()).Err()
}

// DropBlobs deletes from the database those of the blobs that no document names.
// Call it after the transaction that deleted their documents.
func DropBlobs(ctx context.Context, app *apps.App, ids ...string) error {
	for some := range slices.Chunk(slices.Compact(slices.Sorted(slices.Values(ids))), blobsPerSweep) {
		if _, err := dropUnnamed(ctx, app, some); err != nil {
			return err
		}
	}
	return nil
}

// dropUnnamed returns how many of the blobs the history names.
func dropUnnamed(ctx context.Context, app *apps.App, ids []string) (inHistory int, err error) {
	unnamed, inHistory, err := findUnnamed(ctx, app, ids)
	if err != nil || len(unnamed) == 0 {
		return inHistory, err
	}
	copies := app.Collection(BlobCollection)
	return inHistory, copies.Update(ctx, func(tx *database.Tx) error {
		// Looks again, now that no CopyBlobs can be under way.
		unnamed, _, err := findUnnamed(ctx, app, unnamed)
		if err != nil {
			return err
		}
		return tx.Delete(copies, unnamed...)
	})
}

func findUnnamed(ctx context.Context, app *apps.App, ids []string) (unnamed []string, inHistory int, err error) {
	for _, id := range ids {
		holder, err := holderOf(ctx, app, id)
		if err != nil {
			return nil, 0, err
		}
		switch holder {
		case "":
			unnamed = append(unnamed, id)
		case blobHolders[0]:
			inHistory++
		}
	}
	return unnamed, inHistory, nil
}

// holderOf returns the first collection that names a blob, or "".
func holderOf(ctx context.Context, app *apps.App, id string) (string, error) {
	for _, name := range blobHolders {
		for _, err := range app.Collection(name).Keys(ctx, database.Search{Terms: [][]string{{message.BlobTerm(id)}}}) {
			return name, err
		}
	}
	return "", nil
}

// blobSweep is how far this node has got in an app's blobs, whose ids sort by age.
type blobSweep struct {
	// front is where the blobs of the oldest history begin, which are the next to go.
	front string
	// round goes through all, a page for each sweep, for those that end out of turn.
	round string
}

var blobSweeps = apps.Local[*blobSweep]{New: func(*apps.App) *blobSweep { return new(blobSweep) }}

// SweepBlobs takes a short step of deleting the blobs whose documents have expired, and
// reports whether another is due. An app's sweeps must not overlap on one node.
func SweepBlobs(ctx context.Context, app *apps.App) (more bool, err error) {
	if app.Collection(BlobCollection) == nil {
		return false, nil
	}
	sweep := blobSweeps.Of(app)
	next, inHistory, err := sweepPage(ctx, app, sweep.front)
	if err != nil {
		return false, err
	}
	if next != "" && inHistory < blobsPerSweep/2 {
		sweep.front = next
		return true, nil
	}
	if next, _, err = sweepPage(ctx, app, sweep.round); err == nil {
		sweep.round = next
	}
	return false, err
}

// sweepPage returns where the next page begins, or "" after the last.
func sweepPage(ctx context.Context, app *apps.App, from string) (next string, inHistory int, err error) {
	var ids []string
	for id, err := range app.Collection(BlobCollection).Keys(ctx, database.Search{From: from}) {
		if err != nil {
			return "", 0, err
		}
		if len(ids) == blobsPerSweep {
			next = id
			break
		}
		ids = append(ids, id)
	}
	inHistory, err = dropUnnamed(ctx, app, ids)
	return next, inHistory, err
}
