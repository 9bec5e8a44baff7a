package outbound

import (
	"context"
	"errors"
	"net"
	"sync"
	"time"
)

// firstDialWait is the longest that a host's first connection holds up others to it.
const firstDialWait = 250 * time.Millisecond

// errDialNotNeeded reaches no request, as it ends only the dial of one that has a connection.
var errDialNotNeeded = errors.New("another connection has taken the request")

// firstDials lets a burst of requests to a host share its first connection, if that
// turns out to be HTTP/2. Left alone, net/http dials for each until it has one.
type firstDials struct {
	wait time.Duration
	// byAddress holds a context that ends when others may dial. That of a host that
	// fails, hangs or speaks HTTP/1.1 stays for idleTimeout, so later dials do not wait.
	byAddress sync.Map
}

// dial calls connect for the request that p follows, unless that gets a connection first.
func (f *firstDials) dial(addr string, p *progress, connect func() (net.Conn, error)) (net.Conn, error) {
	waiting, release := context.WithTimeout(context.Background(), f.wait)
	if first, found := f.byAddress.LoadOrStore(addr, waiting); found {
		defer release()
		if isServedBefore(first.(context.Context), p) {
			return nil, errDialNotNeeded
		}
		return connect()
	}

	forget := func() { f.byAddress.CompareAndDelete(addr, waiting) }
	time.AfterFunc(idleTimeout, func() { release(); forget() })
	p.onConnection(func(conn net.Conn) {
		if isHTTP2(conn) {
			forget() // net/http hands it to those that wait
		} else {
			release()
		}
	})
	conn, err := connect()
	if err != nil {
		release()
	}
	return conn, err
}

func isServedBefore(waiting context.Context, p *progress) bool {
	if waiting.Err() != nil {
		return false
	}
	served := make(chan struct{})
	p.onConnection(func(net.Conn) { close(served) })
	select {
	case <-served:
		return true
	case <-waiting.Done():
		return false
	}
}
