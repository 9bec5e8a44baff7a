package store

import (
	"context"
	"errors"
	"sync"
	"time"

	"github.com/duepost/duepost/internal/budget"
	"github.com/duepost/duepost/internal/message"
	"github.com/duepost/duepost/internal/redisx"
)

const (
	// Scripts copy and hash what passes through them, so a body stays in its
	// record only if it is small, and so are all its copies in a fan-out.
	maxInlineBody   = 4 << 10
	maxInlineCopies = 64 << 10

	// unheldBlobLifetime is how long a blob waits for the script that holds it.
	unheldBlobLifetime = time.Minute

	// A blob in transit sits in a connection's buffer, which Redis counts against its
	// limit. So large ones take turns, or a burst would fill a store that is empty.
	maxTransitBytes = 16 << 20
	smallBlobBytes  = 256 << 10
)

// transits has a budget of blobs for each primary, so one that hangs holds up no other.
var transits sync.Map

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
	wasRefused := a.refusal.get() != nil
	done, err := a.awaitTransit(ctx, blob)
	if err != nil {
		return nil, err
	}
	defer done()
	// Those that went first may have filled the store.
	if refusal := a.refusal.get(); refusal != nil && !wasRefused && full == refuseWhenFull {
		return nil, refusal
	}

	defer a.noteWrite(len(body))
	err = a.Do(ctx, "SET", a.blobKey(blob), body, "PX", unheldBlobLifetime.Milliseconds()).Err()
	if errors.Is(err, redisx.ErrFull) && full == forceWhenFull {
		input := map[string]any{"id": blob.ID, "body": string(body), "lifetime": unheldBlobLifetime.Milliseconds()}
		err = a.RunScript(ctx, forceBlobScript, input, nil)
	}
	return blob, err
}

// awaitTransit waits until blob may be sent to or from the app's primary.
func (a *App) awaitTransit(ctx context.Context, blob *message.Blob) (done func(), err error) {
	if blob.Size <= smallBlobBytes {
		return func() {}, nil
	}
	primary, err := a.Primary(ctx)
	if err != nil {
		return nil, err
	}
	known, _ := transits.LoadOrStore(primary, budget.New(maxTransitBytes))
	transit := known.(*budget.Budget)
	return func() { transit.Give(blob.Size) }, redisx.TimeoutAsOutage(transit.Take(ctx, blob.Size))
}

func sameSlice(a, b []byte) bool {
	return len(a) > 0 && len(a) == len(b) && &a[0] == &b[0]
}

// Body returns content's body, fetching it if it is a blob.
func (a *App) Body(ctx context.Context, content *message.Content) ([]byte, error) {
	if content.Blob == nil {
		return content.CompleteBody(content.Body), nil
	}
	done, err := a.awaitTransit(ctx, content.Blob)
	if err != nil {
		return nil, err
	}
	defer done()
	body, err := a.Bytes(ctx, a.blobKey(content.Blob))
	return content.CompleteBody(body), err
}

func (a *App) blobKey(blob *message.Blob) string {
	return a.Key("blob:" + blob.ID)
}
