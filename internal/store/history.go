package store

import (
	"context"
	"time"
)

// TrimHistory drops a page of the history that is older than maxAge or beyond
// maxBytes, and reports whether more should go.
func (a *App) TrimHistory(ctx context.Context, maxAge time.Duration, maxBytes int64) (more bool, err error) {
	bounds := map[string]int64{"max_age": maxAge.Milliseconds(), "max_bytes": maxBytes}
	err = a.run(ctx, trimHistoryScript, bounds, &more)
	return more, err
}
