package rig

import (
	"fmt"
	"net"
	"time"
)

// Request makes one request, on a connection that is kept for the next. It
// returns the body of a 2xx, which is valid until then.
func (r *Rig) Request(method, path, body string) ([]byte, error) {
	if r.caller == nil {
		conn, err := net.Dial("tcp", r.addr)
		if err != nil {
			return nil, err
		}
		r.caller = newWire(conn)
	}
	request := fmt.Appendf(nil, "%s %s HTTP/1.1\r\nHost: %s\r\nAuthorization: Bearer %s\r\nContent-Length: %d\r\n\r\n%s",
		method, path, r.addr, token, len(body), body)
	if err := r.caller.exchange(request, time.Now().Add(patience)); err != nil {
		return nil, fmt.Errorf("%s %s: %w", method, path, err)
	}
	return r.caller.body, nil
}
