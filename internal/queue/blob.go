package queue

import (
	"context"
	"errors"
	"time"

	"github.com/duepost/duepost/internal/apps"
	"github.com/duepost/duepost/internal/message"
	"github.com/duepost/duepost/internal/redisx"
)

const (
	// MaxInlineBody is the most that stays in a record, since scripts copy and hash what
	// passes through them. All the copies in a fan-out must be small, too.
	MaxInlineBody   = 4 << 10
	maxInlineCopies = 64 << 10

	// unheldBlobLifetime is how long a blob waits for the script that holds it.
	unheldBlobLifetime = time.Minute
)

// WhenFull says what an upload does when Redis is at its memory limit.
type WhenFull bool

// Only what finishes accepted work is forced.
const (
	RefuseWhenFull WhenFull = false
	ForceWhenFull  WhenFull = true
)

// DetachBodies moves large bodies into blobs. Neighbours that share one slice
// share one blob.
func DetachBodies(ctx context.Context, app *apps.App, full WhenFull, contents ...*message.Content) error {
	for len(contents) > 0 {
		body, sharers := contents[0].Body, 1
		for sharers < len(contents) && sameSlice(body, contents[sharers].Body) {
			sharers++
		}
		if len(body) > MaxInlineBody || len(body)*sharers > maxInlineCopies {
			blob, err := Upload(ctx, app, body, full)
			if err != nil {
				return err
			}
			for _, content := range contents[:sharers] {
				content.Body, content.Blob = nil, blob
			}
		}
		contents = contents[sharers:]
	}
	return nil
}

// Upload stores body as a blob, which lapses unless a script soon holds it.
func Upload(ctx context.Context, app *apps.App, body []byte, full WhenFull) (*message.Blob, error) {
	blob := &message.Blob{ID: message.NewID(""), Size: len(body)}
	wasRefused := app.StoreBlocked() != nil
	done, err := app.AwaitTransit(ctx, blob.Size)
	if err != nil {
		return nil, err
	}
	defer done()
	// Those that went first may have filled the store.
	if refusal := app.StoreBlocked(); refusal != nil && !wasRefused && full == RefuseWhenFull {
		return nil, refusal
	}

	defer app.NoteWrite(len(body))
	err = app.Do(ctx, "SET", BlobKey(app, blob), body, "PX", unheldBlobLifetime.Milliseconds()).Err()
	if errors.Is(err, redisx.ErrFull) && full == ForceWhenFull {
		input := map[string]any{"id": blob.ID, "body": string(body), "lifetime": unheldBlobLifetime.Milliseconds()}
		err = app.RunScript(ctx, forceBlobScript, input, nil)
	}
	return blob, err
}

func sameSlice(a, b []byte) bool {
	return len(a) > 0 && len(a) == len(b) && &a[0] == &b[0]
}

// Body returns content's body. If that is a blob, it comes from the store or else the database.
func Body(ctx context.Context, app *apps.App, content *message.Content) ([]byte, error) {
	body, err := HeldBody(ctx, app, content)
	if errors.Is(err, redisx.ErrNotFound) {
		body, err = blobInDatabase(ctx, app, content.Blob)
		body = content.CompleteBody(body)
	}
	return body, err
}

// HeldBody is Body for a message that the store holds. It never waits for the database.
func HeldBody(ctx context.Context, app *apps.App, content *message.Content) ([]byte, error) {
	if content.Blob == nil {
		return content.CompleteBody(content.Body), nil
	}
	body, err := blobInStore(ctx, app, content.Blob)
	return content.CompleteBody(body), err
}

func blobInStore(ctx context.Context, app *apps.App, blob *message.Blob) ([]byte, error) {
	done, err := app.AwaitTransit(ctx, blob.Size)
	if err != nil {
		return nil, err
	}
	defer done()
	return app.Bytes(ctx, BlobKey(app, blob))
}

// BlobKey is the key of a blob's bytes.
func BlobKey(app *apps.App, blob *message.Blob) string {
	return app.Key("blob:" + blob.ID)
}
