package faults_test

import (
	"net/http"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/duepost/duepost/internal/testkit"
	"github.com/duepost/duepost/internal/testkit/rig"
)

func TestRedisAwayForThirtySeconds(t *testing.T) {
	t.Parallel()
	for name, leave := range map[string]func(*testing.T, *testkit.Redis) (comeBack func()){
		"killed": func(_ *testing.T, redis *testkit.Redis) func() {
			redis.Kill()
			return redis.Start
		},
		"frozen": func(t *testing.T, redis *testkit.Redis) func() {
			pid := redisPID(t, redis.Client())
			require.NoError(t, syscall.Kill(pid, syscall.SIGSTOP))
			return func() { require.NoError(t, syscall.Kill(pid, syscall.SIGCONT)) }
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			const slots = 5
			limited := rig.Header{"Upstash-Flow-Control-Key": "limited", "Upstash-Flow-Control-Value": "parallelism=5"}
			redis := testkit.StartRedis(t, "--appendfsync", "always")
			server := serveOn(t, redis.URL())
			api := operate(t, server)
			firstAnswers, secondAnswers := make(chan struct{}), make(chan struct{})
			first, second := rig.NewReceiver(t, rig.Hold(firstAnswers)), rig.NewReceiver(t, rig.Hold(secondAnswers))
			open := api.publishMany(first.URL, slots, limited)
			first.Await(slots)
			waiting := api.publishMany(second.URL, slots, limited)

			comeBack := leave(t, redis)
			logBefore := server.Log()
			close(firstAnswers)
			waits := publishIntoOutage(api, first.URL, 30*time.Second)

			assert.Less(t, waits[len(waits)/2], time.Second, "the usual wait for a 503")
			assert.Less(t, waits[len(waits)-1], 15*time.Second, "the longest wait for a 503")
			assert.Equal(t, http.StatusServiceUnavailable, api.get("/healthz").Status)
			outageLog := strings.TrimPrefix(server.Log(), logBefore)
			assert.Contains(t, outageLog, "calls to the store are failing")
			assert.LessOrEqual(t, strings.Count(outageLog, "\n"), 10, outageLog)

			comeBack()
			api.awaitHealthy()
			second.Await(slots) // all at once, so every slot came back
			close(secondAnswers)
			api.awaitDelivered(2 * slots)
			assert.ElementsMatch(t, open, messageIDs(first.All()))
			assert.ElementsMatch(t, waiting, messageIDs(second.All()))
			assert.Zero(t, api.inFlight())
			api.awaitAccepting(first.URL)
		})
	}
}

// publishIntoOutage requires a 503 for every publish, and returns how long each took, shortest first.
func publishIntoOutage(api *operator, url string, outage time.Duration) (waits []time.Duration) {
	api.t.Helper()
	for end := time.Now().Add(outage); time.Now().Before(end); time.Sleep(100 * time.Millisecond) {
		sent := time.Now()
		// Delayed, since a frozen Redis may yet store it.
		api.post("/v2/publish/"+url, rig.Header{"Upstash-Delay": "1h"}, "job").Refused(http.StatusServiceUnavailable, "unavailable")
		waits = append(waits, time.Since(sent))
	}
	slices.Sort(waits)
	return waits
}
