// Package outbound makes the HTTP request of one delivery attempt and reports
// what came of it, within fixed bounds of time and memory.
package outbound

import (
	"bytes"
	"cmp"
	"context"
	"crypto/tls"
	"io"
	"net"
	"net/http"
	"strings"
	"time"

	"github.com/duepost/duepost/internal/budget"
	"github.com/duepost/duepost/internal/destination"
	"github.com/duepost/duepost/internal/proxy"
)

const (
	dialTimeout       = 15 * time.Second
	handshakeTimeout  = 15 * time.Second
	idleTimeout       = 90 * time.Second
	pingAfter         = time.Minute // finds a dead HTTP/2 connection
	maxIdlePerHost    = 1024
	maxIdle           = 4096
	maxResponseHeader = 64 << 10

	// streamWindow is how far an HTTP/2 response may run ahead of its reader. Bodies
	// that wait for memory must not use up the 1 GiB window of their connection.
	streamWindow = 128 << 10

	// defaultBodyWait is how long a body is awaited once the status, and so
	// the outcome, is known.
	defaultBodyWait = 5 * time.Second
)

// Request is one attempt to deliver a message. Send changes none of it.
type Request struct {
	Method string
	URL    destination.URL
	// Header has canonical keys. A Host entry replaces the URL's host in the
	// request, but not as the address dialled.
	Header http.Header
	Body   []byte
	// Timeout covers the whole attempt, redirects and response body included.
	// It must be positive.
	Timeout time.Duration
	// WholeResponse, if set, asks for all of the response's body, up to that many
	// bytes. A response that is longer, or breaks off, then counts as none.
	WholeResponse int
	// WholeSuccess is WholeResponse for a 2xx alone, which counts whatever becomes of its body.
	WholeSuccess int
	// ResponseBody, if set, takes the place of MaxResponseBody.
	ResponseBody int
	// NoRedirects makes a redirect a failure like any other status.
	NoRedirects bool
}

// Result is the outcome of an attempt.
type Result struct {
	// Status is that of the final response, or 0 if there was none.
	Status int
	Header http.Header
	// Body is as much as arrived in time, cut at MaxResponseBody, unless it IsWhole.
	Body    []byte
	IsWhole bool
	// Incomplete is why a WholeSuccess is not whole.
	Incomplete string
	// Failure is a readable reason, empty exactly when Status is 2xx. It never
	// holds the URL's query or credentials.
	Failure string
	// Unreachable means that no connection could be made, so nothing was sent.
	Unreachable bool
	// RedirectedTo is the last URL that a redirect led to, with its password masked.
	RedirectedTo string
}

// Client sends requests over kept-alive connections. It is safe for concurrent use.
type Client struct {
	transport  *http.Transport
	route      proxy.Route // direct, unless NewClients made the Client
	firstDials *firstDials // nil without HTTP/2
	bodyWait   time.Duration
	bodies     budget.Bodies
	handedOver *budget.Budget
	wording    wording
}

// NewClient returns a Client that makes every connection with dial.
func NewClient(dial func(ctx context.Context, network, addr string) (net.Conn, error)) *Client {
	return &Client{
		firstDials: &firstDials{wait: firstDialWait},
		bodyWait:   defaultBodyWait,
		wording:    wording{dial: describeDial, exchange: describeExchange},
		bodies:     budget.Bodies{Arriving: budget.New(arrivingBytes), Reserved: budget.New(reservedBytes), Shares: []int{reservedPerOrigin, reservedPerPath}},
		handedOver: budget.New(handedOverBytes),
		transport: &http.Transport{
			DialContext: func(ctx context.Context, network, addr string) (net.Conn, error) {
				connect := func() (net.Conn, error) {
					ctx, cancel := context.WithTimeout(ctx, dialTimeout)
					defer cancel()
					conn, err := dial(ctx, network, addr)
					if err != nil {
						return nil, &dialError{err}
					}
					return conn, nil
				}
				return ctx.Value(progressKey{}).(*progress).dial(addr, connect)
			},
			Proxy:                  beforeEachTry,
			ForceAttemptHTTP2:      true,
			HTTP2:                  &http.HTTP2Config{SendPingTimeout: pingAfter, MaxReceiveBufferPerStream: streamWindow},
			DisableCompression:     true,
			TLSHandshakeTimeout:    handshakeTimeout,
			IdleConnTimeout:        idleTimeout,
			MaxIdleConns:           maxIdle,
			MaxIdleConnsPerHost:    maxIdlePerHost,
			MaxResponseHeaderBytes: maxResponseHeader,
		},
	}
}

// WithTLS returns a Client that has connections of its own, made with config, and
// shares c's dialer and memory. It must be closed apart from c.
func (c *Client) WithTLS(config *tls.Config) *Client {
	own := *c
	own.transport = c.transport.Clone()
	own.transport.TLSClientConfig = config.Clone() // the transport adds its protocols to it
	if c.firstDials != nil {
		own.firstDials = &firstDials{wait: c.firstDials.wait}
	}
	return &own
}

// Close closes the idle connections. Call it after the last Send has returned.
func (c *Client) Close() {
	c.transport.CloseIdleConnections()
}

// Send makes the request, follows the redirects that are safe to follow and
// reports the final answer. Cancelling caller ends the attempt at once. A whole
// response counts against the client's memory until then.
func (c *Client) Send(caller context.Context, r Request) (result Result) {
	ctx, cancel := context.WithCancelCause(caller)
	defer cancel(nil)
	// One timer keeps the attempt's deadline and, reset, the body's.
	deadline := time.Now().Add(r.Timeout)
	timer := time.AfterFunc(r.Timeout, func() { cancel(errTimeout) })
	defer timer.Stop()

	var sent progress
	ctx = sent.watch(ctx)

	published, redirectedTo := r.URL, ""
	defer func() { result.RedirectedTo = redirectedTo }()
	req := newRequest(r)
	for redirects := 0; ; redirects++ {
		resp, err := c.roundTrip(ctx, req, &sent)
		if err != nil {
			if ctx.Err() != nil {
				err = context.Cause(ctx)
			}
			return c.wording.unanswered(err, r.Timeout, sent.hasConnected())
		}

		next, failure := judge(resp, &r, published, redirects)
		switch {
		case next.Text != "":
		case r.WholeResponse > 0:
			return c.wholeResponse(ctx, caller, r, resp, failure)
		case r.WholeSuccess > 0 && failure == "":
			return c.wholeSuccess(ctx, caller, r, resp)
		default:
			if resp.Body != http.NoBody {
				timer.Reset(min(c.bodyWait, time.Until(deadline)))
			}
			return Result{Status: resp.StatusCode, Header: resp.Header, Body: readBody(resp, cmp.Or(r.ResponseBody, MaxResponseBody)), Failure: failure}
		}
		// Closed unread, so that a slow body cannot use up the attempt's time.
		_ = resp.Body.Close()
		r.URL, r.Header, redirectedTo = next, req.Header, destination.Mask(next.Text)
		req = newRequest(r)
	}
}

// newRequest builds the request by hand, since http.NewRequest would parse and
// re-encode the URL. Its body is opened by roundTrip.
func newRequest(r Request) http.Request {
	req := http.Request{
		Method:        r.Method,
		URL:           r.URL.Wire(),
		Header:        r.Header,
		Host:          r.Header.Get("Host"),
		ContentLength: int64(len(r.Body)),
	}
	if req.Header == nil {
		req.Header = http.Header{}
	}
	if user := req.URL.User; user != nil && req.Header.Get("Authorization") == "" {
		password, _ := user.Password()
		req.Header = req.Header.Clone()
		req.SetBasicAuth(user.Username(), password)
	}
	if req.Host != "" && strings.HasPrefix(req.URL.Opaque, "//") {
		// The host in an absolute request target outranks the Host header.
		req.URL.Opaque = "//" + req.Host + r.URL.Path
	}
	if body := r.Body; len(body) > 0 {
		req.GetBody = func() (io.ReadCloser, error) { return io.NopCloser(bytes.NewReader(body)), nil }
	}
	return req
}
