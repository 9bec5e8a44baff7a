package store

import (
	"context"
	"errors"
	"time"

	"github.com/duepost/duepost/internal/message"
)

const (
	// Scripts copy and hash what passes through them, so a body stays in its
	// record only if it is small, and so are all its copies in a fan-out.
	maxInlineBody   = 4 << 10
	maxInlineCopies = 64 << 10

	// unheldBlobLifetime is how long a blob waits for the script that holds it.
	unheldBlobLifetime = time.Minute
)

// whenFull says what an upload does when Redis is at its memory limit.
type whenFull bool

const (
	refuseWhenFull whenFull = false
	forceWhenFull  whenFull = true
)

// detachBodies moves large bodies into blobs. Neighbours that share one slice
// share one blob.
func (a *App) detachBodies(ctx context.Context, full whenFull, contents ...*message.Content) error {
	for len(contents) > 0 {
		body, sharers := contents[0].Body, 1
		for sharers < len(contents) && sameSlice(body, contents[sharers].Body) {
			sharers++
		}
		if len(body) > maxInlineBody || len(body)*sharers > maxInlineCopies {
			blob, err := a.upload(ctx, body, full)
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

func (a *App) upload(ctx context.Context, body []byte, full whenFull) (*message.Blob, error) {
	blob := &message.Blob{ID: message.NewID(""), Size: len(body)}
	a.store.noteWrite(len(body))
	err := a.store.classify(a.store.redis.Set(ctx, a.blobKey(blob), body, unheldBlobLifetime).Err())
	if errors.Is(err, ErrFull) && full == forceWhenFull {
		input := map[string]any{"id": blob.ID, "body": string(body), "lifetime": unheldBlobLifetime.Milliseconds()}
		err = a.run(ctx, forceBlobScript, input, nil)
	}
	return blob, err
}

func sameSlice(a, b []byte) bool {
	return len(a) > 0 && len(a) == len(b) && &a[0] == &b[0]
}

// Body returns content's body, fetching it if it is a blob.
func (a *App) Body(ctx context.Context, content *message.Content) ([]byte, error) {
	if content.Blob == nil {
		return content.CompleteBody(content.Body), nil
	}
	body, err := a.store.redis.Get(ctx, a.blobKey(content.Blob)).Bytes()
	return content.CompleteBody(body), a.store.classify(err)
}

func (a *App) blobKey(blob *message.Blob) string {
	return a.key("blob:" + blob.ID)
}
