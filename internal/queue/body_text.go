package queue

import (
	"context"
	"errors"

	"github.com/duepost/duepost/internal/apps"
	"github.com/duepost/duepost/internal/message"
	"github.com/duepost/duepost/internal/redisx"
)

// SearchedBodyBytes is how much of a body a search looks at.
const SearchedBodyBytes = 64 << 10

// BodyMatcher returns a function that reports whether a body holds text, as it is shown.
// It remembers the blobs that it has read, so it is for one page and one goroutine.
func BodyMatcher(app *apps.App, text string) func(context.Context, *message.Content) (bool, error) {
	matches, blobs := message.TextMatcher(text), map[string]bool{}
	return func(ctx context.Context, content *message.Content) (bool, error) {
		switch {
		case text == "":
			return true, nil
		case content.Redaction.Body: // or a search could spell it out
			return false, nil
		case content.Blob == nil:
			return matches(content.Redaction.RedactBody("", content.Body)), nil
		}
		if _, read := blobs[content.Blob.ID]; !read {
			body, err := startOf(ctx, app, content.Blob)
			if err != nil {
				return false, err
			}
			blobs[content.Blob.ID] = matches(content.Redaction.RedactBody("", body))
		}
		return blobs[content.Blob.ID], nil
	}
}

func startOf(ctx context.Context, app *apps.App, blob *message.Blob) ([]byte, error) {
	start, err := app.Do(ctx, "GETRANGE", BlobKey(app, blob), 0, SearchedBodyBytes-1).Text()
	if err != nil || start != "" {
		return []byte(start), err
	}
	body, err := blobInDatabase(ctx, app, blob)
	if errors.Is(err, redisx.ErrNotFound) {
		return nil, nil
	}
	return body[:min(len(body), SearchedBodyBytes)], err
}
