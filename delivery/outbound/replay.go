package outbound

import (
	"context"
	"errors"
	"net/http"
	"net/http/httptrace"
	"net/url"
	"sync/atomic"
)

// A request is sent again within an attempt only if the receiver cannot have
// acted on it: nothing was written, or HTTP/2 turned the stream away. GetBody
// lets net/http do that much. But it also replays any request it deems
// idempotent when a reused connection drops, once for each idle connection it
// holds, and that is stopped here.

var errReplayRefused = errors.New("the request was already sent once")

// closedIdle is the text of net/http's unexported error for a connection that
// it found closed, and gave up, before writing the request.
const closedIdle = "http: server closed idle connection"

// maxClosedIdle bounds the tries against a server that hangs up on every connection.
const maxClosedIdle = 3

type writtenKey struct{}

func (c *Client) roundTrip(ctx context.Context, template http.Request) (*http.Response, error) {
	if deemedIdempotent(&template) {
		ctx = watchWrites(ctx)
	}
	for tries := 1; ; tries++ {
		req := template.WithContext(ctx)
		if req.GetBody != nil {
			req.Body, _ = req.GetBody() // Reads from memory, so cannot fail.
		}
		resp, err := c.transport.RoundTrip(req)
		if err == nil || err.Error() != closedIdle || tries == maxClosedIdle {
			return resp, err
		}
	}
}

func deemedIdempotent(req *http.Request) bool {
	switch req.Method {
	case "", http.MethodGet, http.MethodHead, http.MethodOptions, http.MethodTrace:
		return true
	}
	return req.Header["Idempotency-Key"] != nil || req.Header["X-Idempotency-Key"] != nil
}

// watchWrites notes for refuseReplay when the request is written over HTTP/1,
// which alone has a Host field. HTTP/2 does not replay what may have arrived.
func watchWrites(ctx context.Context) context.Context {
	written := new(atomic.Bool)
	return httptrace.WithClientTrace(context.WithValue(ctx, writtenKey{}, written), &httptrace.ClientTrace{
		WroteHeaderField: func(name string, _ []string) {
			if name == "Host" {
				written.Store(true)
			}
		},
	})
}

// refuseReplay serves as Transport.Proxy, the one hook that runs before each
// try and can stop it. It never names a proxy.
func refuseReplay(req *http.Request) (proxy *url.URL, err error) {
	if written, ok := req.Context().Value(writtenKey{}).(*atomic.Bool); ok && written.Load() {
		err = errReplayRefused
	}
	return nil, err
}
