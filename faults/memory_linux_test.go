package faults_test

import (
	"bytes"
	"fmt"
	"io"
	"net/http"
	"os"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/duepost/duepost/internal/testkit/duepost"
)

// peakResident is the most memory that a server has had, in MiB.
func peakResident(t *testing.T, server *duepost.Server) int {
	t.Helper()
	status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", server.PID()))
	require.NoError(t, err)
	_, peak, _ := strings.Cut(string(status), "VmHWM:")
	var kibibytes int
	_, err = fmt.Sscan(peak, &kibibytes)
	require.NoError(t, err)
	return kibibytes >> 10
}

// publishAtOnce returns how many of count publishes were stored. Every other one
// has no Content-Length.
func publishAtOnce(t *testing.T, server *duepost.Server, count int, body []byte) (stored int) {
	t.Helper()
	var mu sync.Mutex
	var publishers sync.WaitGroup
	for i := range count {
		request, err := http.NewRequestWithContext(t.Context(), http.MethodPost, server.URL+"/v2/publish/http://127.0.0.1:9/", bytes.NewReader(body))
		require.NoError(t, err)
		request.Header = http.Header{"Authorization": {"Bearer " + server.Token}, "Upstash-Delay": {"1d"}}
		if request.Close = true; i%2 == 1 {
			request.ContentLength = -1
		}
		publishers.Go(func() {
			response, err := http.DefaultClient.Do(request)
			if !assert.NoError(t, err) {
				return
			}
			defer func() { _ = response.Body.Close() }()
			answer, _ := io.ReadAll(response.Body) // only for the failure's message
			mu.Lock()
			defer mu.Unlock()
			if response.StatusCode/100 == 2 {
				stored++
			} else if assert.Equal(t, http.StatusServiceUnavailable, response.StatusCode, "%s", answer) {
				assert.NotEmpty(t, response.Header.Get("Retry-After"))
			}
		})
	}
	publishers.Wait()
	return stored
}

func TestABurstOfLargePublishesFillsTheStoreAndNotTheNode(t *testing.T) {
	server := duepost.Serve(t, duepost.Options{App: "burst", Env: duepost.Env{"STORE_MAX_MEMORY": "256MiB", "ALLOW_DESTINATIONS": "127.0.0.1"}})

	stored := publishAtOnce(t, server, 200, make([]byte, 10<<20))

	// Redis allots 12 MiB to each, so 85% of the store is 18. Its buffers can cost a few.
	assert.GreaterOrEqual(t, stored, 12)
	assert.Less(t, peakResident(t, server), 600)
	t.Logf("%d stored, with at most %d MiB resident", stored, peakResident(t, server))
}
