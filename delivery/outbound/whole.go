package outbound

import (
	"bytes"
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

// wholeResponse returns the response if all of its body arrives, within the request's limit.
func (c *Client) wholeResponse(ctx, holder context.Context, r Request, resp *http.Response, failure string) Result {
	body, problem := c.readWhole(ctx, holder, r, resp, r.WholeResponse)
	if problem != "" {
		return Result{Failure: problem}
	}
	return Result{Status: resp.StatusCode, Header: resp.Header, Body: body, IsWhole: true, Failure: failure}
}

// wholeSuccess never fails, since trying again would repeat work that is done.
func (c *Client) wholeSuccess(ctx, holder context.Context, r Request, resp *http.Response) Result {
	body, problem := c.readWhole(ctx, holder, r, resp, r.WholeSuccess)
	if problem != "" {
		body = bytes.Clone(body[:min(len(body), MaxResponseBody)])
	}
	return Result{Status: resp.StatusCode, Header: resp.Header, Body: body, IsWhole: problem == "", Incomplete: problem}
}

// readWhole returns the body or, with a problem, its start. A long one waits until few
// enough others are with their holders, which depends on no destination.
func (c *Client) readWhole(ctx, holder context.Context, r Request, resp *http.Response, limit int) (body []byte, problem string) {
	defer func() { _ = resp.Body.Close() }()
	if resp.StatusCode == http.StatusSwitchingProtocols {
		return nil, ""
	}

	reader := budget.Reader{Bodies: &c.bodies, MaxWait: r.Timeout}
	defer reader.Release()
	body, err := reader.ReadAll(ctx, resp.Body, limit, false, r.URL.Origin, r.URL.Path)
	switch {
	case errors.Is(err, budget.ErrFull):
		return body, fmt.Sprintf("the answer was %d, but time ran out while other long responses filled this node's memory", resp.StatusCode)
	case errors.Is(err, budget.ErrTooLong):
		return body, fmt.Sprintf("the response is longer than the limit of %d bytes", limit)
	case err != nil:
		return body, fmt.Sprintf("the response broke off, or ran out of time, after %d bytes", len(body))
	}

	if size := len(body); size > budget.SmallBody {
		if err := c.handedOver.Take(holder, size); err != nil {
			return body, c.wording.unanswered(err, r.Timeout, true).Failure
		}
		context.AfterFunc(holder, func() { c.handedOver.Give(size) })
	}
	return body, ""
}
