package faults_test

import (
	"net/http"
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
			outageEnds := time.Now().Add(30 * time.Second)
			publishIntoOutage(api, first.URL, "before-it-is-noticed")
			rig.Await(t, "the outage to be noticed", func() bool { return strings.Contains(server.Log(), "refusing new messages") })
			for ok := true; ok; ok = time.Now().Before(outageEnds) {
				publishIntoOutage(api, first.URL, "refused-at-once")
				time.Sleep(100 * time.Millisecond) // paces the load
			}

			assert.Equal(t, http.StatusServiceUnavailable, api.Get("/healthz").Status)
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
			// A frozen Redis stores what it was sent on waking, so these never waited for it.
			assert.Empty(t, api.read("/v2/logs?label=refused-at-once").Items("logs"))
		})
	}
}

// publishIntoOutage requires a 503. The message is delayed, since a frozen Redis may yet store it.
func publishIntoOutage(api *operator, url, label string) {
	api.t.Helper()
	header := rig.Header{"Upstash-Delay": "1h", "Upstash-Label": label}
	api.Post("/v2/publish/"+url, header, "job").Refused(http.StatusServiceUnavailable, "unavailable")
}
