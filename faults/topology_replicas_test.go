package faults_test

import (
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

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

func awaitAccepting(t *testing.T, node *rig.Rig) {
	t.Helper()
	rig.Await(t, "an accepted publish", func() bool { return publishForLater(node, "").Status/100 == 2 })
}

func TestMinReplicasDefaultsToWhatThePrimaryHasAtStart(t *testing.T) {
	t.Parallel()
	primary := testkit.StartRedis(t)
	store := rig.Settings{"REDIS_URL": primary.URL()}
	startedWithout := rig.New(t, store)
	replica := primary.StartReplica()
	startedWith, optedOut := rig.New(t, store), rig.New(t, store, rig.Settings{"REDIS_MIN_REPLICAS": "0"})
	awaitAccepting(t, startedWith)

	replica.Kill()

	assert.Equal(t, http.StatusServiceUnavailable, publishForLater(startedWith, "").Status)
	publishForLater(startedWithout, "").OK()
	publishForLater(optedOut, "").OK()
}

func TestAcknowledgedPublishIsOnTheReplica(t *testing.T) {
	t.Parallel()
	primary := testkit.StartRedis(t)
	replica := primary.StartReplica()
	app := rig.Settings{"HTTP_TOKENS": "shop:a-token-that-both-nodes-know-0123456789"}
	node := rig.New(t, app, rig.Settings{"REDIS_URL": primary.URL()})
	awaitAccepting(t, node)

	var ids []string
	for range 50 {
		ids = append(ids, publishForLater(node, "").Object()["messageId"].(string))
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
	awaitAccepting(t, first)

	replica.Freeze()
	assert.Equal(t, http.StatusServiceUnavailable, publishForLater(first, "order-1").Status)
	assert.Equal(t, http.StatusServiceUnavailable, publishForLater(second, "order-1").Status,
		"a repeat was acknowledged as the duplicate of a message that only the primary has")

	replica.Thaw()
	awaitAccepting(t, second)
	assert.Equal(t, true, publishForLater(second, "order-1").Object()["deduplicated"])
}

func TestLostReplicaRefusesPublishesUntilItReturns(t *testing.T) {
	t.Parallel()
	primary := testkit.StartRedis(t)
	replica := primary.StartReplica()
	primary.StartReplica()
	node := rig.New(t, rig.Settings{"REDIS_URL": primary.URL(), "REDIS_MIN_REPLICAS": "2"})
	awaitAccepting(t, node)

	replica.Kill()
	assert.Equal(t, http.StatusServiceUnavailable, publishForLater(node, "").Status)
	rig.Await(t, "the refusal", func() bool { return strings.Contains(node.Log(), "refusing new messages") })
	publishForLater(node, "order-1").Refused(http.StatusServiceUnavailable, "REDIS_MIN_REPLICAS is 2")

	replica.Start()
	awaitAccepting(t, node)
	assert.NotEqual(t, true, publishForLater(node, "order-1").Object()["deduplicated"], "a refused message was stored")
}
