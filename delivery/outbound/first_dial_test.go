package outbound

import (
	"context"
	"crypto/tls"
	"net"
	"net/http"
	"net/http/httptest"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
)

const burstSize = 50

// sendBurst sends requests at once, and returns how many were delivered.
func sendBurst(t *testing.T, client *Client, r Request) int {
	var delivered atomic.Int32
	var sending sync.WaitGroup
	for range burstSize {
		sending.Go(func() {
			if client.Send(t.Context(), r).Failure == "" {
				delivered.Add(1)
			}
		})
	}
	sending.Wait()
	return int(delivered.Load())
}

// answerTogether answers nobody until the whole burst has arrived.
func answerTogether() http.HandlerFunc {
	var arrived atomic.Int32
	all := make(chan struct{})
	return func(_ http.ResponseWriter, r *http.Request) {
		if arrived.Add(1) == burstSize {
			close(all)
		}
		select {
		case <-all:
		case <-r.Context().Done():
		}
	}
}

func TestABurstToAnHTTP2HostSharesItsFirstConnection(t *testing.T) {
	t.Parallel()
	s := newSite(t, answerTogether())
	s.client.firstDials.wait = time.Hour

	assert.Equal(t, burstSize, sendBurst(t, s.client, post(t, "https://example.com/")))

	// A dial that starts just as the first connection is made finds nothing to wait for.
	assert.LessOrEqual(t, int(s.dials.Load()), burstSize/5)
}

func TestABurstToAnHTTP1HostWaitsOnlyForTheFirstHandshake(t *testing.T) {
	t.Parallel()
	receiver := httptest.NewTLSServer(answerTogether())
	defer receiver.Close()
	client := NewClient(new(net.Dialer).DialContext).WithTLS(&tls.Config{
		RootCAs: receiver.Client().Transport.(*http.Transport).TLSClientConfig.RootCAs,
	})
	defer client.Close()
	client.firstDials.wait = time.Hour

	assert.Equal(t, burstSize, sendBurst(t, client, post(t, receiver.URL)))
}

func TestAFirstDialThatHangsHoldsUpOnlyItsHostAndOnlyBriefly(t *testing.T) {
	t.Parallel()
	synctest.Test(t, func(t *testing.T) {
		start := time.Now()
		var mu sync.Mutex
		dialsAt := map[string]map[time.Duration]int{"a.test:443": {}, "b.test:443": {}, "a.test:80": {}}
		client := NewClient(func(ctx context.Context, _, addr string) (net.Conn, error) {
			mu.Lock()
			dialsAt[addr][time.Since(start)]++
			mu.Unlock()
			<-ctx.Done()
			return nil, ctx.Err()
		})

		var sending sync.WaitGroup
		for _, url := range []string{"https://a.test/", "https://b.test/", "http://a.test/"} {
			sending.Go(func() { sendBurst(t, client, post(t, url)) })
		}
		time.Sleep(time.Second)
		sendBurst(t, client, post(t, "https://a.test/"))
		sending.Wait()

		assert.Equal(t, map[string]map[time.Duration]int{
			"a.test:443": {0: 1, firstDialWait: burstSize - 1, time.Second: burstSize},
			"b.test:443": {0: 1, firstDialWait: burstSize - 1},
			"a.test:80":  {0: burstSize},
		}, dialsAt)
	})
}
