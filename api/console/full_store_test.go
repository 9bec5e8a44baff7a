package console_test

import (
	"net/http"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/duepost/duepost/internal/testkit"
	"github.com/duepost/duepost/internal/testkit/rig"
)

func TestPagesOpenWhenTheStoreIsFull(t *testing.T) {
	t.Parallel()
	store := testkit.StartRedis(t)
	r := rig.New(t, rig.Settings{"REDIS_URL": store.URL()})
	id := r.Publish(rig.NewReceiver(t, rig.Status(500)).URL, rig.Header{"Upstash-Retries": "0"}, "the body")
	letter := r.AwaitDeadLetters(1)[0]["dlqId"].(string)
	require.NoError(t, store.Client().ConfigSet(t.Context(), "maxmemory", "1").Err())

	b := signIn(t, r, r.Token)
	for _, path := range []string{"", "/messages", "/messages/" + id, "/dead-letters", "/schedules", "/runs", "/queues", "/groups", "/topics"} {
		assert.Equal(t, http.StatusOK, b.get("/console"+path).status, path)
	}
	assert.Contains(t, string(r.Get("/v2/dlq/"+letter).OK().Body), "the body")
}
