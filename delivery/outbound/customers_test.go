package outbound

import (
	"context"
	"fmt"
	"net"
	"net/http"
	"os"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/duepost/duepost/internal/guard"
)

func newCustomerSite(t *testing.T, handler http.HandlerFunc) *site {
	s := newSite(t, handler)
	usual := s.client.transport
	s.client = NewCustomerClient(usual.DialContext)
	s.client.transport.TLSClientConfig = usual.TLSClientConfig
	t.Cleanup(s.client.Close)
	return s
}

func TestCustomersOnOneHostShareNoOpenConnection(t *testing.T) {
	t.Parallel()
	release, done := make(chan struct{}), make(chan Result)
	handler, arrivals := recording(func(_ http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/slow" {
			<-release
		}
	})
	s, slow := newCustomerSite(t, handler), post(t, "https://example.com/slow")
	go func() { done <- s.client.Send(t.Context(), slow) }()
	first := <-arrivals
	s.deliver(t, post(t, "https://example.com/quick"))
	close(release)
	assert.Empty(t, (<-done).Failure)
	assert.NotEqual(t, first.RemoteAddr, (<-arrivals).RemoteAddr)
	assert.Equal(t, "HTTP/1.1", first.Proto)
}

// The errors are made up, so nothing is dialled.
func TestACustomerIsToldNoAddressOrSetting(t *testing.T) {
	t.Parallel()
	inner := &net.TCPAddr{IP: net.IPv4(10, 1, 2, 3), Port: 80}
	during := func(op string, err error) error {
		return &net.OpError{Op: op, Net: "tcp", Source: inner, Addr: inner, Err: err}
	}
	for dialErr, want := range map[error]string{
		during("dial", fmt.Errorf("%w: 10.1.2.3", guard.ErrRefused)):                "the URL's host has no public address",
		&net.DNSError{Err: "no such host", Server: "10.1.2.3:53", IsNotFound: true}: "the URL's host has no public address",
		&net.DNSError{Err: "read udp 10.1.2.3:53: i/o timeout", IsTimeout: true}:    "the DNS lookup of the URL's host failed",
		during("dial", os.NewSyscallError("connect", syscall.ECONNREFUSED)):         "could not connect: connection refused",
		during("dial", net.ErrClosed):                                               "could not connect",
	} {
		client := NewCustomerClient(func(context.Context, string, string) (net.Conn, error) { return nil, dialErr })
		assert.Equal(t, Result{Failure: want, Unreachable: true}, client.Send(t.Context(), post(t, "http://example.com/")))
	}
	assert.Equal(t, "the request failed: no route to host", describeExchangeToCustomer(during("read", syscall.EHOSTUNREACH)))
	assert.Equal(t, "the request failed: no valid HTTP response arrived", describeExchangeToCustomer(during("write", net.ErrClosed)))
}
