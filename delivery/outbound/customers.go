package outbound

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"syscall"

	"github.com/duepost/duepost/internal/guard"
)

// NewCustomerClient is NewClient for URLs that strangers choose, and failures that they read.
func NewCustomerClient(dial func(ctx context.Context, network, addr string) (net.Conn, error)) *Client {
	c := NewClient(dial)
	// Customers on one host would share an HTTP/2 connection, and so its windows: one
	// whose receiver stopped reading could stall the others.
	c.transport.Protocols = new(http.Protocols)
	c.transport.Protocols.SetHTTP1(true)
	c.firstDials = nil
	c.wording = wording{dial: describeDialToCustomer, exchange: describeExchangeToCustomer}
	return c
}

// The net package's errors name the local address, the resolver's, and what a name
// resolved to. So a customer is given only their innermost cause.

func describeDialToCustomer(err error) string {
	dns, isDNS := errors.AsType[*net.DNSError](err)
	errno, isErrno := errors.AsType[syscall.Errno](err)
	switch {
	// These read alike, so that nobody can find out which private names exist.
	case errors.Is(err, guard.ErrRefused), isDNS && dns.IsNotFound:
		return "the URL's host has no public address"
	case isDNS:
		return "the DNS lookup of the URL's host failed"
	case errors.Is(err, context.DeadlineExceeded):
		return fmt.Sprintf("timed out: no connection within %s", dialTimeout)
	case isErrno:
		return "could not connect: " + errno.Error()
	}
	return "could not connect"
}

func describeExchangeToCustomer(err error) string {
	if known := describeKnown(err); known != "" {
		return known
	}
	if errno, ok := errors.AsType[syscall.Errno](err); ok {
		return "the request failed: " + errno.Error()
	}
	if alert, ok := errors.AsType[*net.OpError](err); ok && alert.Op == "remote error" {
		return "the request failed: " + alert.Err.Error()
	}
	return "the request failed: no valid HTTP response arrived"
}
