package faults_test

import (
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/duepost/duepost/internal/queue"
	"github.com/duepost/duepost/internal/testkit"
	"github.com/duepost/duepost/internal/testkit/rig"
)

// publishForLater publishes a message that stays in the store for the whole test.
func publishForLater(node *rig.Rig, dedupID string) *rig.Reply {
	header := rig.Header{"Upstash-Delay": "1h"}
	if dedupID != "" {
		header["Upstash-Deduplication-Id"] = dedupID
	}
	return node.Post("/v2/publish/http://127.0.0.1:1/never", header, "hello")
}

// awaitAccepted repeats a publish until it is accepted. Any one may be refused
// because a busy machine has stalled a replica.
func awaitAccepted(t *testing.T, node *rig.Rig, dedupID string) (receipt rig.Object) {
	t.Helper()
	var reply *rig.Reply
	rig.Await(t, "an accepted publish", func() bool {
		reply = publishForLater(node, dedupID)
		return reply.Status != http.StatusServiceUnavailable
	})
	return reply.Object()
}

func TestMinReplicasDefaultsToWhatThePrimaryHasAtStart(t *testing.T) {
	t.Parallel()
	primary := testkit.StartRedis(t)
	store := rig.Settings{"REDIS_URL": primary.URL()}
	startedWithout := rig.New(t, store)
	replica := primary.StartReplica()
	startedWith, optedOut := rig.New(t, store), rig.New(t, store, rig.Settings{"REDIS_MIN_REPLICAS": "0"})
	awaitAccepted(t, startedWith, "")

	replica.Kill()

	assert.Equal(t, http.StatusServiceUnavailable, publishForLater(startedWith, "").Status)
	awaitAccepted(t, startedWithout, "")
	awaitAccepted(t, optedOut, "")
}

func TestAcknowledgedPublishIsOnTheReplica(t *testing.T) {
	t.Parallel()
	primary := testkit.StartRedis(t)
	replica := primary.StartReplica()
	app := rig.Settings{"HTTP_TOKENS": "shop:a-token-that-both-nodes-know-0123456789"}
	node := rig.New(t, app, rig.Settings{"REDIS_URL": primary.URL()})

	var ids []string
	for range 50 {
		ids = append(ids, awaitAccepted(t, node, "")["messageId"].(string))
	}
	primary.Kill()
	node.Stop()

	require.NoError(t, replica.Client().Do(t.Context(), "replicaof", "no", "one").Err())
	successor := rig.New(t, app, rig.Settings{"REDIS_URL": replica.URL()})
	for _, id := range ids {
		successor.Get("/v2/messages/" + id).OK()
	}
}

func TestFrozenReplicaRefusesPublishesUntilItThaws(t *testing.T) {
	t.Parallel()
	primary := testkit.StartRedis(t)
	replica := primary.StartReplica()
	settings := rig.Settings{"REDIS_URL": primary.URL(), "HTTP_TOKENS": "shop:a-token-that-both-nodes-know-0123456789"}
	first, second := rig.New(t, settings), rig.New(t, settings)
	awaitAccepted(t, first, "")

	replica.Freeze()
	assert.Equal(t, http.StatusServiceUnavailable, publishForLater(first, "order-1").Status)
	assert.Equal(t, http.StatusServiceUnavailable, publishForLater(second, "order-1").Status,
		"a repeat was acknowledged as the duplicate of a message that only the primary has")

	replica.Thaw()
	assert.Equal(t, true, awaitAccepted(t, second, "order-1")["deduplicated"])
}

func TestLostReplicaRefusesPublishesUntilItReturns(t *testing.T) {
	t.Parallel()
	primary := testkit.StartRedis(t)
	replica := primary.StartReplica()
	primary.StartReplica()
	node := rig.New(t, rig.Settings{"REDIS_URL": primary.URL(), "REDIS_MIN_REPLICAS": "2"})
	awaitAccepted(t, node, "")

	replica.Kill()
	assert.Equal(t, http.StatusServiceUnavailable, publishForLater(node, "").Status)
	rig.Await(t, "the refusal", func() bool { return strings.Contains(node.Log(), "refusing new messages") })
	publishForLater(node, "order-1").Refused(http.StatusServiceUnavailable, "REDIS_MIN_REPLICAS is 2")

	replica.Start()
	awaitAccepted(t, node, "")
	wasStored := func() bool {
		inUse, err := queue.ClearDedup(t.Context(), node.App, "order-1")
		require.NoError(t, err)
		return inUse
	}
	assert.False(t, wasStored(), "a refused message was stored")
	awaitAccepted(t, node, "order-1")
	assert.True(t, wasStored())
}
