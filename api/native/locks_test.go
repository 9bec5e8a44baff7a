package native_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/duepost/duepost/internal/limits"
	"github.com/duepost/duepost/internal/testkit/rig"
)

// acquire waits for a lock, and requires that it gets it.
func acquire(t *testing.T, r *rig.Rig, key, ttl string) rig.Object {
	t.Helper()
	answer := call(t, r, "lock/acquire", rig.Object{"key": key, "ttl": ttl, "wait": "20s"}).Object()
	require.Equal(t, true, answer["acquired"], key)
	return answer
}

func extend(t *testing.T, r *rig.Rig, key string, token any, ttl string) bool {
	t.Helper()
	return call(t, r, "lock/extend", rig.Object{"key": key, "token": token, "ttl": ttl}).Object()["extended"].(bool)
}

func release(t *testing.T, r *rig.Rig, key string, token any) bool {
	t.Helper()
	return call(t, r, "lock/release", rig.Object{"key": key, "token": token}).Object()["released"].(bool)
}

func TestALockIsRefusedUntilItsHolderReleasesIt(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	token := acquire(t, r, "job", "1h")["token"]

	assert.Equal(t, rig.Object{"acquired": false}, call(t, r, "lock/acquire", rig.Object{"key": "job"}).Object())
	began := time.Now()
	assert.Equal(t, rig.Object{"acquired": false}, call(t, r, "lock/acquire", rig.Object{"key": "job", "wait": "100ms"}).Object())
	assert.GreaterOrEqual(t, time.Since(began), 100*time.Millisecond)

	assert.False(t, release(t, r, "job", "a guess"))
	assert.True(t, release(t, r, "job", token))
	assert.False(t, release(t, r, "job", token))
	assert.NotEqual(t, token, acquire(t, r, "job", "1h")["token"])
}

func TestWaitersOverTwoNodesHoldALockInTurnWithRisingFences(t *testing.T) {
	t.Parallel()
	nodes := twoNodes(t)
	var lastFence float64

	for reply := range startCalls(t, nodes, 20, "lock/acquire", rig.Object{"key": "job", "ttl": "1h", "wait": "20s"}) {
		holder := reply.Object()
		require.Equal(t, true, holder["acquired"])
		assert.Greater(t, holder["fence"], lastFence)
		lastFence = holder["fence"].(float64)
		require.True(t, release(t, nodes[0], "job", holder["token"]), "someone else took the lock")
	}
}

func TestASlowHolderCannotTouchTheNextOnesLock(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	slow := acquire(t, r, "job", "50ms")
	next := acquire(t, r, "job", "1h")

	assert.False(t, extend(t, r, "job", slow["token"], "1h"))
	assert.False(t, release(t, r, "job", slow["token"]))
	assert.Greater(t, next["fence"], slow["fence"])
	assert.True(t, release(t, r, "job", next["token"]))
}

func TestExtendingCountsTheTTLFromNow(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	token := acquire(t, r, "job", "1h")["token"]
	began := time.Now()

	require.True(t, extend(t, r, "job", token, "200ms"))
	acquire(t, r, "job", "1h")

	assert.GreaterOrEqual(t, time.Since(began), 199*time.Millisecond) // the store's clock counts whole milliseconds
}

func TestCallersCannotReachDuepostsOwnLocks(t *testing.T) {
	t.Parallel()
	r := newRigWithCache(t)
	export := limits.Lock{Name: "export", Token: "known"}
	_, err := limits.Acquire(t.Context(), r.App, export, time.Hour)
	require.NoError(t, err)
	guard, job := beginComputing(t, r, "1h"), acquire(t, r, "job", "1h")["token"]

	for _, key := range []string{"export", ":export", "lock:export", "../export", "cache:k", "user:job"} {
		assert.False(t, release(t, r, key, export.Token), key)
		assert.False(t, release(t, r, key, guard), key)
		acquire(t, r, key, "1h")
		call(t, r, "cache/delete", rig.Object{"key": key}).OK()
	}

	held, err := limits.Release(t.Context(), r.App, export)
	require.NoError(t, err)
	assert.True(t, held)
	assert.True(t, release(t, r, "job", job))
	assert.True(t, finishComputing(t, r, guard, "computed"))
}
