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
	const deliveries = 20
	for range deliveries {
		assert.Len(t, s.deliver(t, post(t, "http://example.com/")).Body, MaxResponseBody)
	}
	// net/http gives up a connection now and then on a busy machine.
	assert.Less(t, int(s.dials.Load()), deliveries/2)
}

func TestA2xxWhoseBodyStallsIsADeliveryAfterTheWaitOrTheTimeout(t *testing.T) {
	t.Parallel()
	for _, timeout := range []time.Duration{time.Hour, defaultBodyWait / 2} {
		r := post(t, "http://example.com/")
		r.Timeout = timeout

		result, took := sendToStalling(t, r, "HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n5\r\nstart\r\n")

		assert.Empty(t, result.Failure)
		assert.Equal(t, "start", string(result.Body))
		assert.Equal(t, min(timeout, defaultBodyWait), took)
	}
}

func TestA2xxIsADeliveryWhateverItsBodyDoes(t *testing.T) {
	t.Parallel()
	for name, tc := range map[string]struct {
		handler http.HandlerFunc
		kept    int
	}{
		"breaks off": {func(w http.ResponseWriter, _ *http.Request) {
			answerRaw(w, "HTTP/1.1 200 OK\r\nContent-Length: 100\r\n\r\nstart")
		}, len("start")},
		"never ends": {func(w http.ResponseWriter, r *http.Request) {
			for r.Context().Err() == nil {
				_, _ = w.Write(make([]byte, 4096))
			}
		}, MaxResponseBody},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			handler, _ := recording(tc.handler)
			s := newSite(t, handler)
			s.client.bodyWait = time.Hour
			r := post(t, "http://example.com/")
			r.Timeout = time.Hour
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
