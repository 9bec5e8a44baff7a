package history

import (
	"context"
	"errors"

	"github.com/duepost/duepost/internal/apps"
	"github.com/duepost/duepost/internal/blocks"
	"github.com/duepost/duepost/internal/message"
	"github.com/duepost/duepost/internal/queue"
	"github.com/duepost/duepost/internal/redisx"
)

// SearchedBodyBytes is how much of a body a search looks at.
const SearchedBodyBytes = 64 << 10

// textSearch judges bodies as they are shown, for one page. A nil one passes them all.
type textSearch struct {
	app     *apps.App
	matches func(body []byte) bool
	blobs   map[string]bool // whether each holds the text
	// ruledOut are messages whose earlier items, which have no body, are still to come.
	ruledOut map[string]bool
}

func newTextSearch(app *apps.App, text string) *textSearch {
	if text == "" {
		return nil
	}
	return &textSearch{app, message.TextMatcher(text), map[string]bool{}, map[string]bool{}}
}

// mayBeIn rules out most items without decoding them.
func (t *textSearch) mayBeIn(p *blocks.Packed) bool {
	switch {
	case t == nil:
		return true
	case !p.Ends() && t.ruledOut[string(p.ID)]:
		if p.Begins() {
			delete(t.ruledOut, string(p.ID))
		}
		return false
	case !p.HasPlainBody() || t.matches(p.Body):
		return true
	case !p.Begins():
		t.ruledOut[string(p.ID)] = true
	}
	return false
}

func (t *textSearch) isIn(ctx context.Context, content *message.Content) (bool, error) {
	switch {
	case t == nil:
		return true, nil
	case content.Redaction.Body: // or a search could spell it out
		return false, nil
	case content.Blob == nil:
		return t.matches(content.Redaction.RedactBody("", content.Body)), nil
	}
	if _, read := t.blobs[content.Blob.ID]; !read {
		body, err := t.startOf(ctx, content.Blob)
		if err != nil {
			return false, err
		}
		t.blobs[content.Blob.ID] = t.matches(content.Redaction.RedactBody("", body))
	}
	return t.blobs[content.Blob.ID], nil
}

func (t *textSearch) startOf(ctx context.Context, blob *message.Blob) ([]byte, error) {
	start, err := t.app.Do(ctx, "GETRANGE", queue.BlobKey(t.app, blob), 0, SearchedBodyBytes-1).Text()
	if err != nil || start != "" {
		return []byte(start), err
	}
	body, err := queue.Body(ctx, t.app, &message.Content{Blob: blob})
	if errors.Is(err, redisx.ErrNotFound) {
		return nil, nil
	}
	return body[:min(len(body), SearchedBodyBytes)], err
}
