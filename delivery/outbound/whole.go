package outbound

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"slices"
)

// handedOverBytes is how much of long responses a Client's callers hold at once.
// It is small because recording one makes several copies of it.
const handedOverBytes = 16 << 20

// readWhole returns the response if all of its body arrives, within the request's
// limit. A long one then waits until few enough others are with their holders,
// which depends on no destination.
func (c *Client) readWhole(ctx, holder context.Context, r Request, resp *http.Response, failure string) Result {
	defer func() { _ = resp.Body.Close() }()
	if resp.StatusCode == http.StatusSwitchingProtocols {
		return Result{Status: resp.StatusCode, Header: resp.Header, Failure: failure}
	}

	body := &arrivingBody{from: endpoint{r.URL.Origin, r.URL.Path}}
	defer c.intake.release(body)
	switch err := c.intake.read(ctx, body, io.LimitReader(resp.Body, int64(r.WholeResponse)+1)); {
	case errors.Is(err, errNoRoom):
		return Result{Failure: fmt.Sprintf("the answer was %d, but time ran out while other long responses filled this node's memory", resp.StatusCode)}
	case err != nil:
		return Result{Failure: fmt.Sprintf("the response broke off, or ran out of time, after %d bytes", body.size)}
	case body.size > r.WholeResponse:
		return Result{Failure: fmt.Sprintf("the response is longer than the limit of %d bytes", r.WholeResponse)}
	}

	if size := body.size; size >= pieceBytes {
		if err := c.handedOver.Take(holder, size); err != nil {
			return unanswered(err, r.Timeout, true)
		}
		context.AfterFunc(holder, func() { c.handedOver.Give(size) })
	}
	return Result{Status: resp.StatusCode, Header: resp.Header, Body: slices.Concat(body.pieces...), Failure: failure}
}
