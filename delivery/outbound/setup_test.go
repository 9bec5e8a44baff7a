package outbound

import (
	"bufio"
	"context"
	"crypto/tls"
	"crypto/x509"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"

	"github.com/duepost/duepost/internal/destination"
)

func TestMain(m *testing.M) {
	goleak.VerifyTestMain(m)
}

// site is a receiver with a client whose every connection leads to it,
// whatever host a URL names: port 443 to its TLS server, others to its plain one.
type site struct {
	client *Client
	plain  *httptest.Server
	dials  atomic.Int32
	// hangUps gets a value when the client closes a connection.
	hangUps chan struct{}
}

func newSite(t testing.TB, handler http.HandlerFunc) *site {
	t.Helper()
	s := &site{plain: httptest.NewServer(handler), hangUps: make(chan struct{}, 1)}
	t.Cleanup(s.plain.Close)
	secure := httptest.NewUnstartedServer(handler)
	secure.EnableHTTP2 = true
	secure.StartTLS()
	t.Cleanup(secure.Close)

	s.client = NewClient(func(ctx context.Context, network, addr string) (net.Conn, error) {
		s.dials.Add(1)
		server := s.plain
		if _, port, _ := net.SplitHostPort(addr); port == "443" {
			server = secure
		}
		conn, err := new(net.Dialer).DialContext(ctx, network, server.Listener.Addr().String())
		return &watchedConn{conn, s.hangUps}, err
	})
	roots := x509.NewCertPool()
	roots.AddCert(secure.Certificate()) // Valid for example.com and its subdomains.
	s.client.transport.TLSClientConfig = &tls.Config{RootCAs: roots}
	s.client.bodyWait = time.Minute // so that a busy machine cuts no body short
	t.Cleanup(s.client.Close)
	return s
}

// sendToStalling sends r to a destination that writes text and then falls silent.
// It runs on a fake clock, so no time limit ends before the text has been read.
func sendToStalling(t *testing.T, r Request, text string) (result Result, took time.Duration) {
	synctest.Test(t, func(t *testing.T) {
		client := NewClient(func(context.Context, string, string) (net.Conn, error) {
			near, far := net.Pipe()
			go func() {
				if request, err := http.ReadRequest(bufio.NewReader(far)); err == nil {
					_, _ = io.Copy(io.Discard, request.Body)
					_, _ = io.WriteString(far, text)
				}
			}()
			return near, nil
		})
		defer client.Close()
		start := time.Now()
		result = client.Send(t.Context(), r)
		took = time.Since(start)
	})
	return result, took
}

type watchedConn struct {
	net.Conn
	closed chan<- struct{}
}

func (c *watchedConn) Close() error {
	err := c.Conn.Close()
	select {
	case c.closed <- struct{}{}:
	default:
	}
	return err
}

// arrival is a request as the receiver saw it.
type arrival struct {
	*http.Request
	body string
}

// recording returns a handler that notes each request before calling next.
func recording(next http.HandlerFunc) (http.HandlerFunc, <-chan arrival) {
	arrivals := make(chan arrival, 64)
	return func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		arrivals <- arrival{r, string(body)}
		next(w, r)
	}, arrivals
}

func answerOK(http.ResponseWriter, *http.Request) {}

// answerRaw writes text in place of a response and hangs up.
func answerRaw(w http.ResponseWriter, text string) {
	if conn, _, err := http.NewResponseController(w).Hijack(); err == nil {
		_, _ = io.WriteString(conn, text)
		_ = conn.Close()
	}
}

func post(t testing.TB, rawURL string) Request {
	t.Helper()
	u, err := destination.Parse(rawURL)
	require.NoError(t, err)
	return Request{Method: http.MethodPost, URL: u, Body: []byte("payload"), Timeout: time.Minute}
}

// deliver sends r and requires it to succeed.
func (s *site) deliver(t *testing.T, r Request) Result {
	t.Helper()
	result := s.client.Send(t.Context(), r)
	require.Empty(t, result.Failure)
	return result
}
