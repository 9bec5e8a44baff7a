package rig

import (
	"fmt"
	"net"
	"time"
)

// Caller makes one request at a time, on a connection of its own.
type Caller struct {
	addr  string
	wire  *wire
	token string
}

// NewCaller connects to the contender. The connection ends with the rig.
func (r *Rig) NewCaller() (*Caller, error) {
	caller, err := dialCaller(r.addr)
	if err == nil {
		r.callers = append(r.callers, caller)
	}
	return caller, err
}

func dialCaller(addr string) (*Caller, error) {
	conn, err := net.Dial("tcp", addr)
	if err != nil {
		return nil, err
	}
	return &Caller{addr, newWire(conn), token}, nil
}

// Request returns the body of a 2xx, which is valid until the next request.
func (c *Caller) Request(method, path, body string) ([]byte, error) {
	request := fmt.Appendf(nil, "%s %s HTTP/1.1\r\nHost: %s\r\nAuthorization: Bearer %s\r\nContent-Length: %d\r\n\r\n%s",
		method, path, c.addr, c.token, len(body), body)
	if err := c.wire.exchange(request, time.Now().Add(patience)); err != nil {
		return nil, fmt.Errorf("%s %s: %w", method, path, err)
	}
	return c.wire.body, nil
}

// Request is [Caller.Request] on the rig's first caller.
func (r *Rig) Request(method, path, body string) ([]byte, error) {
	if len(r.callers) == 0 {
		if _, err := r.NewCaller(); err != nil {
			return nil, err
		}
	}
	return r.callers[0].Request(method, path, body)
}
