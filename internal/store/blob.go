package store

import (
	"context"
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

// detachBodies moves large bodies into blobs. Contents that share one slice
// share one blob.
func (a *App) detachBodies(ctx context.Context, contents ...*message.Content) error {
	for len(contents) > 0 {
		body, sharers := contents[0].Body, 1
		for sharers < len(contents) && sameSlice(body, contents[sharers].Body) {
			sharers++
		}
		if len(body) > maxInlineBody || len(body)*sharers > maxInlineCopies {
			blob := &message.Blob{ID: message.NewID(""), Size: len(body)}
			if err := a.store.redis.Set(ctx, a.blobKey(blob), body, unheldBlobLifetime).Err(); err != nil {
				return a.store.classify(err)
			}
			for _, content := range contents[:sharers] {
				content.Body, content.Blob = nil, blob
			}
		}
		contents = contents[sharers:]
	}
	return nil
}

func sameSlice(a, b []byte) bool {
	return len(a) > 0 && len(a) == len(b) && &a[0] == &b[0]
}

// Body returns content's body, fetching it if it is a blob.
func (a *App) Body(ctx context.Context, content *message.Content) ([]byte, error) {
	if content.Blob == nil {
		return content.Body, nil
	}
	body, err := a.store.redis.Get(ctx, a.blobKey(content.Blob)).Bytes()
	return body, a.store.classify(err)
}

func (a *App) blobKey(blob *message.Blob) string {
	return a.key("blob:" + blob.ID)
}
