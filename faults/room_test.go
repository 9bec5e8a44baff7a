package faults_test

import (
	"crypto/rand"
	"encoding/hex"
	"net/http"
	"strconv"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/duepost/duepost/internal/auth"
	"github.com/duepost/duepost/internal/testkit"
	"github.com/duepost/duepost/internal/testkit/duepost"
	"github.com/duepost/duepost/internal/testkit/rig"
)

const bulkyBodyBytes = 60 << 10

// serveTwoApps starts a node on a Redis of its own that has maxMemory bytes.
func serveTwoApps(t *testing.T, maxMemory int) (redis *testkit.Redis, first, second *operator) {
	t.Helper()
	redis = testkit.StartRedis(t, "--maxmemory", strconv.Itoa(maxMemory))
	firstToken, secondToken := auth.GenerateSecret("first"), auth.GenerateSecret("second")
	server := duepost.Serve(t, duepost.Options{Env: duepost.Env{
		"REDIS_URL":          redis.URL(),
		"HTTP_TOKENS":        "first:" + firstToken + ",second:" + secondToken,
		"ALLOW_DESTINATIONS": "127.0.0.1/32",
	}})
	return redis, operate(t, server).as(firstToken), operate(t, server).as(secondToken)
}

func TestRedisAtMaxMemory(t *testing.T) {
	t.Parallel()
	const maxMemory, finished = 48 << 20, 50
	redis, large, small := serveTwoApps(t, maxMemory)

	receiver := rig.NewReceiver(t)
	for range finished {
		large.publish(receiver.URL, nil, bulkyBody())
	}
	large.awaitDelivered(finished)
	largeBacklog, smallBacklog := newHeldBacklog(t, large), newHeldBacklog(t, small)

	largeBacklog.fill(maxMemory).Refused(http.StatusServiceUnavailable, "this app's waiting messages hold")
	assert.Empty(t, large.logs("DELIVERED"), "history should give way before publishing does")

	smallBacklog.fill(maxMemory).Refused(http.StatusServiceUnavailable, "the store is full")
	assert.Greater(t, len(smallBacklog.ids)*bulkyBodyBytes, maxMemory/20, "the smaller app should be refused later")

	// From here until the backlogs are gone, Redis itself refuses ordinary writes.
	require.NoError(t, redis.Client().ConfigSet(t.Context(), "maxmemory", "1mb").Err())
	require.ErrorContains(t, redis.Client().Set(t.Context(), "key", "value", 0).Err(), "OOM")
	largeBacklog.requireWorkedOff()
	smallBacklog.requireWorkedOff()

	require.NoError(t, redis.Client().ConfigSet(t.Context(), "maxmemory", strconv.Itoa(maxMemory)).Err())
	large.awaitAccepting(receiver.URL)
	small.awaitAccepting(receiver.URL)
	receiver.Await(finished + 2)
}

// heldBacklog is a paused queue that a test fills, beside one dead letter.
type heldBacklog struct {
	t        *testing.T
	api      *operator
	receiver *rig.Receiver
	ids      []string
}

func newHeldBacklog(t *testing.T, api *operator) *heldBacklog {
	t.Helper()
	failing := rig.NewReceiver(t, rig.Status(http.StatusInternalServerError))
	api.publish(failing.URL, rig.Header{"Upstash-Retries": "0"}, "dead")
	api.AwaitDeadLetters(1)

	api.Post("/v2/queues", nil, `{"queueName": "held", "parallelism": 1}`).OK()
	api.Post("/v2/queues/held/pause", nil, "").OK()
	return &heldBacklog{t: t, api: api, receiver: rig.NewReceiver(t)}
}

// add enqueues one message, and remembers it if it was accepted.
func (b *heldBacklog) add() *rig.Reply {
	b.t.Helper()
	reply := b.api.enqueue("held", b.receiver.URL, bulkyBody())
	if reply.Status/100 == 2 {
		b.ids = append(b.ids, reply.Object()["messageId"].(string))
	}
	return reply
}

// fill returns the first refusal, which must come before room bytes are accepted.
func (b *heldBacklog) fill(room int) *rig.Reply {
	b.t.Helper()
	for {
		if reply := b.add(); reply.Status/100 != 2 {
			return reply
		}
		require.Less(b.t, len(b.ids)*bulkyBodyBytes, room, "publishing was never refused")
	}
}

// requireWorkedOff does all that a full store must still allow: it checks health,
// cancels, purges, and has the rest delivered.
func (b *heldBacklog) requireWorkedOff() {
	b.t.Helper()
	b.api.awaitHealthy()
	b.api.Delete("/v2/messages/" + b.ids[0]).OK()
	assert.EqualValues(b.t, 1, b.api.Delete("/v2/messages?messageIds=" + b.ids[1]).Object()["cancelled"])
	assert.EqualValues(b.t, 1, b.api.Delete("/v2/dlq").Object()["deleted"])

	b.api.Post("/v2/queues/held/resume", nil, "").OK()
	rest := b.ids[2:]
	assert.Equal(b.t, rest, messageIDs(b.receiver.Await(len(rest))))
	rig.Await(b.t, "the deliveries to be recorded", func() bool { return b.api.inFlight() == 0 })
	b.api.awaitHealthy()
}

// bulkyBody differs each time, so that no two messages can share storage.
func bulkyBody() string {
	random := make([]byte, bulkyBodyBytes/2)
	_, _ = rand.Read(random) // it never fails
	return hex.EncodeToString(random)
}
