package outbound

import (
	"context"
	"errors"
	"fmt"
	"net/http"

	"github.com/duepost/duepost/internal/budget"
)

// The memory for one Client's long responses.
const (
	arrivingBytes     = 64 << 20
	reservedBytes     = 128 << 20
	reservedPerOrigin = 16 << 20
	reservedPerPath   = 4 << 20
	// handedOverBytes is how much of them its callers hold at once. It is small
	// because recording a response makes several copies of it.
	handedOverBytes = 16 << 20
)

// readWhole returns the response if all of its body arrives, within the request's
// limit. A long one then waits until few enough others are with their holders,
// which depends on no destination.
func (c *Client) readWhole(ctx, holder context.Context, r Request, resp *http.Response, failure string) Result {
	defer func() { _ = resp.Body.Close() }()
	if resp.StatusCode == http.StatusSwitchingProtocols {
		return Result{Status: resp.StatusCode, Header: resp.Header, Failure: failure}
	}

	reader := budget.Reader{Bodies: &c.bodies, MaxWait: r.Timeout}
	defer reader.Release()
	body, err := reader.ReadAll(ctx, resp.Body, r.WholeResponse, false, r.URL.Origin, r.URL.Path)
	switch {
	case errors.Is(err, budget.ErrFull):
		return Result{Failure: fmt.Sprintf("the answer was %d, but time ran out while other long responses filled this node's memory", resp.StatusCode)}
	case errors.Is(err, budget.ErrTooLong):
		return Result{Failure: fmt.Sprintf("the response is longer than the limit of %d bytes", r.WholeResponse)}
	case err != nil:
		return Result{Failure: fmt.Sprintf("the response broke off, or ran out of time, after %d bytes", len(body))}
	}

	if size := len(body); size > budget.SmallBody {
		if err := c.handedOver.Take(holder, size); err != nil {
			return c.wording.unanswered(err, r.Timeout, true)
		}
		context.AfterFunc(holder, func() { c.handedOver.Give(size) })
	}
	return Result{Status: resp.StatusCode, Header: resp.Header, Body: body, Failure: failure}
}
