package outbound

import (
	"context"
	"crypto/tls"
	"errors"
	"net"
	"net/http"
	"net/http/httptrace"
	"net/url"
	"sync"
	"time"

	"github.com/duepost/duepost/internal/proxy"
)

// A request is sent again within an attempt only if the receiver cannot have
// acted on it: nothing was written, or HTTP/2 turned the stream away. GetBody
// lets net/http do most of that, and roundTrip does the rest. But net/http also
// replays any request it deems idempotent when a reused connection drops, once
// for each idle connection it holds, and beforeEachTry stops that.

var errHungUp = errors.New("the destination closed the connection")

// maxUnsentTries bounds the tries against a server that hangs up on every connection.
const maxUnsentTries = 3

// progress is how far an attempt's latest request has come.
type progress struct {
	mu        sync.Mutex
	connected bool     // at any time in the attempt
	conn      net.Conn // nil until the request has one
	written   bool

	firstDials *firstDials // nil unless the request may go over HTTP/2
	listeners  []func(net.Conn)
}

type progressKey struct{}

// watch returns a context whose requests report to p.
func (p *progress) watch(ctx context.Context) context.Context {
	return httptrace.WithClientTrace(context.WithValue(ctx, progressKey{}, p), &httptrace.ClientTrace{
		GetConn: func(string) { p.use(nil) },
		GotConn: func(info httptrace.GotConnInfo) { p.use(info.Conn) },
		// Over HTTP/1 the end of the headers is still in a buffer, so on a
		// connection that is already closed the request never leaves.
		WroteHeaders: func() {
			p.mu.Lock()
			defer p.mu.Unlock()
			p.written = p.conn != nil && isOpen(p.conn)
		},
	})
}

func (p *progress) use(conn net.Conn) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.connected, p.conn, p.written = p.connected || conn != nil, conn, false
	if conn != nil {
		for _, listener := range p.listeners {
			listener(conn)
		}
		p.listeners = nil
	}
}

// onConnection calls listener once, as soon as the request has a connection.
func (p *progress) onConnection(listener func(net.Conn)) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.conn != nil {
		listener(p.conn)
	} else {
		p.listeners = append(p.listeners, listener)
	}
}

func (p *progress) dialThrough(firstDials *firstDials) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.firstDials = firstDials
}

func (p *progress) dial(addr string, connect func() (net.Conn, error)) (net.Conn, error) {
	p.mu.Lock()
	firstDials := p.firstDials
	p.mu.Unlock()
	if firstDials == nil {
		return connect()
	}
	return firstDials.dial(addr, p, connect)
}

func (p *progress) hasConnected() bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.connected
}

// overHTTP1 reports whether the request had an HTTP/1 connection, and was written to
// it. HTTP/2 needs no help: it repeats exactly what cannot have arrived.
func (p *progress) overHTTP1() (isHTTP1, written bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if isHTTP2(p.conn) {
		return false, false
	}
	return p.conn != nil, p.written
}

func isHTTP2(conn net.Conn) bool {
	secure, ok := conn.(*tls.Conn)
	return ok && secure.ConnectionState().NegotiatedProtocol == "h2"
}

// isOpen clears a deadline that is never set, which fails only on a closed connection.
func isOpen(conn net.Conn) bool {
	return conn.SetReadDeadline(time.Time{}) == nil
}

func (c *Client) roundTrip(ctx context.Context, template http.Request, p *progress) (*http.Response, error) {
	if template.URL.Scheme == "https" { // no redirect leads back to http
		p.dialThrough(c.firstDials)
	}
	for tries := 1; ; tries++ {
		req := template.WithContext(ctx)
		if req.GetBody != nil {
			req.Body, _ = req.GetBody() // Reads from memory, so cannot fail.
		}
		p.use(nil)
		resp, err := c.route.RoundTrip(c.transport, req)
		if err == nil {
			return resp, nil
		}
		switch isHTTP1, written := p.overHTTP1(); {
		case !isHTTP1 || written || ctx.Err() != nil:
			return nil, err
		case tries < maxUnsentTries:
		case errors.Unwrap(err) == nil: // no cause, such as a TLS alert, says more
			return nil, errHungUp
		default:
			return nil, err
		}
	}
}

// beforeEachTry serves as Transport.Proxy, the one hook that runs before each
// try and can stop it.
func beforeEachTry(req *http.Request) (*url.URL, error) {
	if _, written := req.Context().Value(progressKey{}).(*progress).overHTTP1(); written && deemedIdempotent(req) {
		return nil, errHungUp
	}
	return proxy.Forwarder(req)
}

func deemedIdempotent(req *http.Request) bool {
	switch req.Method {
	case "", http.MethodGet, http.MethodHead, http.MethodOptions, http.MethodTrace:
		return true
	}
	return req.Header["Idempotency-Key"] != nil || req.Header["X-Idempotency-Key"] != nil
}
