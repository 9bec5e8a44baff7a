package outbound

import (
	"io"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestALongBodyIsCutAndKeepsItsConnection(t *testing.T) {
	t.Parallel()
	s := newSite(t, func(w http.ResponseWriter, _ *http.Request) {
		_, _ = io.WriteString(w, strings.Repeat("x", 4*MaxResponseBody))
	})
	for range 3 {
		assert.Len(t, s.deliver(t, post(t, "http://example.com/")).Body, MaxResponseBody)
	}
	assert.EqualValues(t, 1, s.dials.Load())
}

func TestA2xxIsADeliveryWhateverItsBodyDoes(t *testing.T) {
	t.Parallel()
	stall := func(w http.ResponseWriter, r *http.Request) {
		_, _ = io.WriteString(w, "start")
		_ = http.NewResponseController(w).Flush()
		<-r.Context().Done()
	}
	for name, tc := range map[string]struct {
		handler           http.HandlerFunc
		timeout, bodyWait time.Duration
		kept              int
	}{
		"stalls past the wait":    {stall, time.Hour, time.Second, len("start")},
		"stalls past the timeout": {stall, 3 * time.Second, time.Hour, len("start")},
		"breaks off": {func(w http.ResponseWriter, _ *http.Request) {
			answerRaw(w, "HTTP/1.1 200 OK\r\nContent-Length: 100\r\n\r\nstart")
		}, time.Hour, time.Hour, len("start")},
		"never ends": {func(w http.ResponseWriter, r *http.Request) {
			for r.Context().Err() == nil {
				_, _ = w.Write(make([]byte, 4096))
			}
		}, time.Hour, time.Hour, MaxResponseBody},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			handler, _ := recording(tc.handler)
			s := newSite(t, handler)
			s.client.bodyWait = tc.bodyWait
			r := post(t, "http://example.com/")
			r.Timeout = tc.timeout
			assert.Len(t, s.deliver(t, r).Body, tc.kept)
		})
	}
}

func TestAProtocolSwitchIsNotWaitedOn(t *testing.T) {
	t.Parallel()
	s := newSite(t, func(w http.ResponseWriter, _ *http.Request) {
		if conn, _, err := http.NewResponseController(w).Hijack(); err == nil {
			_, _ = io.WriteString(conn, "HTTP/1.1 101 Switching Protocols\r\nConnection: upgrade\r\nUpgrade: chat\r\n\r\n")
			_, _ = io.Copy(io.Discard, conn)
			_ = conn.Close()
		}
	})
	require.Contains(t, s.client.Send(t.Context(), post(t, "http://example.com/")).Failure, "101")
}
