package faults_test

import (
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/duepost/duepost/internal/testkit"
	"github.com/duepost/duepost/internal/testkit/duepost"
	"github.com/duepost/duepost/internal/testkit/rig"
	"github.com/duepost/duepost/signing"
)

func TestScriptFlushGoesUnnoticed(t *testing.T) {
	t.Parallel()
	redis := testkit.StartRedis(t)
	server := serveOn(t, redis.URL())
	api := operate(t, server)
	flush := func() { require.NoError(t, redis.Client().ScriptFlush(t.Context()).Err()) }
	answers := make(chan struct{})
	receiver := rig.NewReceiver(t, rig.Hold(answers))

	var ids []string
	for range 10 {
		flush()
		ids = append(ids, api.publish(receiver.URL, nil, "job"))
		requireSignedBy(t, server, receiver.URL, receiver.Next())
		flush()
		answers <- struct{}{}
	}

	api.awaitDelivered(len(ids))
	assert.Equal(t, ids, messageIDs(receiver.All()))
	assert.NotContains(t, server.Log(), `"level":"ERROR"`)
}

func TestRedisRestartedEmptyIsReportedAndWorkGoesOn(t *testing.T) {
	t.Parallel()
	redis := testkit.StartRedis(t)
	server := serveOn(t, redis.URL())
	api := operate(t, server)
	answer := make(chan struct{})
	before, after := rig.NewReceiver(t, rig.Hold(answer)), rig.NewReceiver(t)
	api.publish(before.URL, nil, "in flight")
	before.Next()

	redis.Kill()
	require.NoError(t, os.RemoveAll(filepath.Join(redis.Dir(), "appendonlydir")))
	redis.Start()
	close(answer)

	api.awaitAccepting(after.URL)
	requireSignedBy(t, server, after.URL, after.Next())
	api.awaitDelivered(1)
	api.awaitHealthy()
	assert.Zero(t, api.inFlight())
	assert.Regexp(t, `"level":"ERROR","msg":"the store has lost this app's data`, server.Log())
}

// requireSignedBy checks a delivery against the key that the server was configured with.
func requireSignedBy(t *testing.T, server *duepost.Server, url string, delivery rig.Delivery) {
	t.Helper()
	keys := signing.Keys{Current: server.CurrentKey, Next: server.NextKey}
	require.NoError(t, signing.Verify(keys, delivery.Header.Get(signing.Header), url, delivery.Body, time.Now()))
}
