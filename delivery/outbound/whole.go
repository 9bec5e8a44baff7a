package outbound

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"net/http"
)

const (
	// wholeBodyBytes is the most that a Client's long responses take together.
	wholeBodyBytes = 256 << 20
	// shortBody is how much of a response is read without a share of that.
	shortBody = 64 << 10
)

// readWhole returns the response if all of its body arrives, within limit bytes.
// A long one waits for its share of memory, and keeps it until holder ends.
func (c *Client) readWhole(ctx, holder context.Context, resp *http.Response, limit int64, failure string) Result {
	defer func() { _ = resp.Body.Close() }()
	if resp.StatusCode == http.StatusSwitchingProtocols {
		return Result{Status: resp.StatusCode, Header: resp.Header, Failure: failure}
	}

	var body bytes.Buffer
	source := io.LimitReader(resp.Body, limit+1)
	_, err := body.ReadFrom(io.LimitReader(source, shortBody))
	if err == nil && body.Len() == shortBody {
		share := limit
		if resp.ContentLength > 0 {
			share = min(share, resp.ContentLength)
		}
		if err = c.wholeBodies.Acquire(ctx, share); err == nil {
			context.AfterFunc(holder, func() { c.wholeBodies.Release(share) })
			_, err = body.ReadFrom(source)
		}
	}

	switch {
	case err != nil:
		return Result{Failure: fmt.Sprintf("the response broke off, or ran out of time, after %d bytes", body.Len())}
	case int64(body.Len()) > limit:
		return Result{Failure: fmt.Sprintf("the response is longer than the limit of %d bytes", limit)}
	default:
		return Result{Status: resp.StatusCode, Header: resp.Header, Body: body.Bytes(), Failure: failure}
	}
}
