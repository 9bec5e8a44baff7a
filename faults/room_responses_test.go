package faults_test

import (
	"bytes"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/duepost/duepost/internal/redisx"
	"github.com/duepost/duepost/internal/testkit/rig"
)

func TestErrorPagesAreCutToFitAndAFullStoreReplays(t *testing.T) {
	t.Parallel()
	const maxMemory, count, pageBytes = 32 << 20, 2500, 16 << 10
	redis, failing, other := serveTwoApps(t, maxMemory)
	healthy := rig.NewReceiver(t)
	other.publish(healthy.URL, nil, "before")
	other.awaitDelivered(1)

	var mended atomic.Bool
	page := bytes.Repeat([]byte("x"), pageBytes)
	receiver := rig.NewReceiver(t, func(w http.ResponseWriter, _ *http.Request) {
		if !mended.Load() {
			w.WriteHeader(http.StatusInternalServerError)
			_, _ = w.Write(page)
		}
	})
	failing.publishMany(receiver.URL, count, rig.Header{
		"Upstash-Retries": "0", "Upstash-Failure-Callback": healthy.URL, "Upstash-Failure-Callback-Delay": "1d",
	})
	receiver.Await(count)
	rig.Await(t, "the failures to be recorded", func() bool { return failing.inFlight() == 0 })

	info, err := redisx.ReadInfo(t.Context(), redisx.ServerOf(redis.Client()))
	require.NoError(t, err)
	assert.Less(t, info.Number("used_memory_peak"), int64(maxMemory))
	first := failing.read("/v2/dlq?count=1&order=earliestFirst").Items("messages")[0]
	assert.Len(t, first["responseBody"], pageBytes)
	assert.NotContains(t, first["error"], "cut")
	assert.Contains(t, failing.read("/v2/dlq?count=1").Items("messages")[0]["error"], "response cut")

	newBacklog := &heldBacklog{t: t, api: failing, receiver: healthy}
	failing.Post("/v2/queues", nil, `{"queueName": "held"}`).OK()
	failing.Post("/v2/queues/held/pause", nil, "").OK()
	newBacklog.fill(maxMemory).Refused(http.StatusServiceUnavailable, "the store is full")
	other.publish(healthy.URL, nil, "after")
	other.awaitDelivered(2)

	// Redis itself refuses ordinary writes from here on.
	require.NoError(t, redis.Client().ConfigSet(t.Context(), "maxmemory", "1mb").Err())
	mended.Store(true)
	for len(failing.read("/v2/dlq?count=1").Items("messages")) > 0 {
		failing.insist(http.MethodPost, "/v2/dlq/retry", nil, "").OK()
	}
	receiver.Await(2 * count)
}

func TestLongResultsForCallbacksAreCutBeforeTheyFillTheStore(t *testing.T) {
	t.Parallel()
	const maxMemory, count, resultBytes = 32 << 20, 200, 256 << 10
	_, app, _ := serveTwoApps(t, maxMemory)
	release := make(chan struct{})
	receiver, callbacks := rig.NewReceiver(t, rig.Answer(200, nil, strings.Repeat("x", resultBytes))), rig.NewReceiver(t, rig.Hold(release))
	defer close(release)

	app.publishMany(receiver.URL, count, rig.Header{"Upstash-Callback": callbacks.URL})

	wholeBytes := 0
	for _, callback := range callbacks.Await(count) {
		if len(callback.Body) > resultBytes {
			wholeBytes += len(callback.Body)
		} else {
			assert.Contains(t, string(callback.Body), "the store is short of memory")
		}
	}
	assert.Positive(t, wholeBytes)
	assert.Less(t, wholeBytes, maxMemory)
}
