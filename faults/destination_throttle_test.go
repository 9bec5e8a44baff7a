package faults_test

import (
	"net/http"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/duepost/duepost/internal/testkit"
	"github.com/duepost/duepost/internal/testkit/rig"
)

func TestThrottlingPathIsHeldAndItsBacklogResumes(t *testing.T) {
	t.Parallel()
	const backlog, probes = 1000, 4 // more probes than a message has retries
	api := operate(t, serveOn(t, testkit.StartRedis(t).URL()))
	var recovered atomic.Bool
	var refused atomic.Int64
	host := rig.NewReceiver(t, func(w http.ResponseWriter, _ *http.Request) {
		if !recovered.Load() {
			refused.Add(1)
			w.Header().Set("Retry-After", "0.2")
			w.WriteHeader(http.StatusTooManyRequests)
		}
	})

	ids := api.publishMany(host.URL, backlog, nil)
	rig.Await(t, "the path to be held", func() bool { return refused.Load() >= 20 && api.inFlight() == 0 })
	held := refused.Load()
	rig.Await(t, "the path to be probed", func() bool { return refused.Load() >= held+probes })
	recovered.Store(true)

	api.awaitDelivered(len(ids))
	assert.Less(t, refused.Load(), int64(backlog))
}
