package outbound

import (
	"context"
	"io"
	"net"
	"net/http"
	"os"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/duepost/duepost/internal/guard"
)

func TestAnErrorStatusIsAFailureWithItsResponse(t *testing.T) {
	t.Parallel()
	s := newSite(t, func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Retry-After", "3")
		w.WriteHeader(http.StatusServiceUnavailable)
		_, _ = io.WriteString(w, "busy")
	})
	result := s.client.Send(t.Context(), post(t, "https://example.com/"))
	assert.Equal(t, "the destination answered 503 Service Unavailable", result.Failure)
	assert.Equal(t, http.StatusServiceUnavailable, result.Status)
	assert.Equal(t, "3", result.Header.Get("Retry-After"))
	assert.Equal(t, "busy", string(result.Body))
	assert.False(t, result.Unreachable)
}

func TestAFailedDialIsUnreachable(t *testing.T) {
	t.Parallel()
	for want, dialErr := range map[string]error{
		"DNS lookup of example.com failed: no such host": &net.DNSError{Name: "example.com", Err: "no such host"},
		"could not connect: connect: connection refused": os.NewSyscallError("connect", syscall.ECONNREFUSED),
		"timed out: no connection within 15s":            context.DeadlineExceeded,
	} {
		client := NewClient(func(context.Context, string, string) (net.Conn, error) { return nil, dialErr })
		assert.Equal(t, Result{Failure: want, Unreachable: true}, client.Send(t.Context(), post(t, "http://example.com/")))
	}
}

func TestTheGuardsRefusalNamesItsSetting(t *testing.T) {
	t.Parallel()
	handler, arrivals := recording(answerOK)
	r := post(t, newSite(t, handler).plain.URL)
	result := NewClient(guard.New(guard.AllowList{}).DialContext).Send(t.Context(), r)
	assert.Contains(t, result.Failure, "ALLOW_DESTINATIONS")
	assert.Empty(t, arrivals)
}

func TestATimeoutWhileDiallingIsUnreachable(t *testing.T) {
	t.Parallel()
	client := NewClient(func(ctx context.Context, _, _ string) (net.Conn, error) {
		<-ctx.Done()
		return nil, ctx.Err()
	})
	defer client.Close()
	r := post(t, "http://example.com/")
	r.Timeout = 10 * time.Millisecond
	assert.Equal(t, Result{Failure: "timed out: no connection within 10ms", Unreachable: true}, client.Send(t.Context(), r))
}

func TestATimeoutAfterConnectingIsNotUnreachable(t *testing.T) {
	t.Parallel()
	r := post(t, "http://user:secret@example.com/?key=secret")
	r.Timeout = 3 * time.Second
	result, took := sendToStalling(t, r, "")
	assert.Equal(t, Result{Failure: "timed out: no response within 3s"}, result)
	assert.Equal(t, r.Timeout, took)
}

func TestCancellingEndsTheAttempt(t *testing.T) {
	t.Parallel()
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	handler, _ := recording(func(_ http.ResponseWriter, r *http.Request) {
		cancel()
		<-r.Context().Done()
	})
	result := newSite(t, handler).client.Send(ctx, post(t, "http://example.com/"))
	assert.Equal(t, Result{Failure: "the attempt was interrupted before a response arrived"}, result)
}

func TestFailuresAreReadableAndKeepSecrets(t *testing.T) {
	t.Parallel()
	misbehave := func(w http.ResponseWriter, r *http.Request) {
		switch r.URL.Path {
		case "/echo":
			answerRaw(w, "POST "+r.RequestURI+" HTTP/1.1\r\n\r\n")
		case "/headers":
			w.Header().Set("X-Padding", strings.Repeat("x", 2*maxResponseHeader))
		}
	}
	for target, want := range map[string]string{
		"http://user:secret@example.com/echo":    "malformed HTTP",
		"http://user:secret@example.com/headers": "headers exceeded",
		"https://user:secret@other.test/":        "the TLS certificate was not accepted",
		"https://user:secret@example.com:80/":    "did not answer in TLS",
	} {
		t.Run(want, func(t *testing.T) {
			t.Parallel()
			handler, _ := recording(misbehave)
			result := newSite(t, handler).client.Send(t.Context(), post(t, target+"?key=secret"))
			assert.Contains(t, result.Failure, want)
			assert.NotContains(t, result.Failure, "secret")
			assert.Zero(t, result.Status)
			assert.False(t, result.Unreachable)
		})
	}
}
