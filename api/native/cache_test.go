package native_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/duepost/duepost/internal/testkit/rig"
)

// peek reads the key k without waiting.
func peek(t *testing.T, r *rig.Rig) rig.Object {
	t.Helper()
	return call(t, r, "cache/get", rig.Object{"key": "k", "wait": "0s", "computeTime": "1h"}).Object()
}

// beginComputing waits for the right to compute the key k, and returns its token.
func beginComputing(t *testing.T, r *rig.Rig, computeTime string) any {
	t.Helper()
	answer := call(t, r, "cache/get", rig.Object{"key": "k", "computeTime": computeTime}).Object()
	require.Equal(t, "compute", answer["status"])
	return answer["token"]
}

func finishComputing(t *testing.T, r *rig.Rig, token, value any) (stored bool) {
	t.Helper()
	return call(t, r, "cache/set", rig.Object{"key": "k", "value": value, "token": token}).Object()["stored"].(bool)
}

func hit(value any) rig.Object {
	return rig.Object{"status": "hit", "value": value}
}

func TestOfAThousandMissesOneComputesAndTheRestGetItsValue(t *testing.T) {
	t.Parallel()
	settings, cache := startCache(t)
	nodes := twoNodes(t, settings)
	// On a starved machine the longest wait, which is the default, can run out.
	began := time.Now()
	waitMayBeOver := func() bool { return time.Since(began) >= 20*time.Second }

	replies := startCalls(t, nodes, 1000, "cache/get", rig.Object{"key": "k", "computeTime": "1h"})
	computer := (<-replies).Object()
	require.Equal(t, "compute", computer["status"])
	rig.Await(t, "a thousand misses", func() bool {
		var reads int
		_, err := fmt.Sscanf(cache.Client().InfoMap(t.Context(), "commandstats").Item("Commandstats", "cmdstat_get"), "calls=%d", &reads)
		require.NoError(t, err)
		return reads >= 1000
	})
	require.True(t, len(replies) == 0 || waitMayBeOver(), "the rest should be waiting")
	require.True(t, finishComputing(t, nodes[0], computer["token"], "computed"))

	for range 999 {
		answer := (<-replies).Object()
		if answer["status"] == "pending" && waitMayBeOver() {
			answer = peek(t, nodes[1])
		}
		require.Equal(t, hit("computed"), answer)
	}
}

func TestAStaleValueIsServedWhileOneCallerRecomputesIt(t *testing.T) {
	t.Parallel()
	r := newRigWithCache(t)
	call(t, r, "cache/set", rig.Object{"key": "k", "value": "old", "ttl": "50ms", "staleFor": "1h"}).OK()

	var computer rig.Object
	rig.Await(t, "the value to age", func() bool {
		computer = peek(t, r)
		return computer["status"] != "hit"
	})

	assert.Equal(t, "compute", computer["status"])
	assert.Equal(t, "old", computer["value"])
	assert.Equal(t, rig.Object{"status": "stale", "value": "old"}, call(t, r, "cache/get", rig.Object{"key": "k"}).Object())
	assert.True(t, finishComputing(t, r, computer["token"], "new"))
	assert.Equal(t, hit("new"), peek(t, r))
}

func TestAnotherCallerTakesOverFromAComputerThatDies(t *testing.T) {
	t.Parallel()
	settings, _ := startCache(t)
	nodes := twoNodes(t, settings)
	late := beginComputing(t, nodes[0], "100ms")
	nodes[0].Stop()
	r := nodes[1]

	successor := beginComputing(t, r, "1h")

	assert.Equal(t, rig.Object{"status": "pending"}, call(t, r, "cache/get", rig.Object{"key": "k", "wait": "20ms"}).Object())
	assert.True(t, finishComputing(t, r, successor, "computed"))
	assert.False(t, finishComputing(t, r, late, "late"))
	assert.Equal(t, hit("computed"), peek(t, r))
}

func TestASlowComputationStillFillsTheCache(t *testing.T) {
	t.Parallel()
	r := newRigWithCache(t)
	slow := beginComputing(t, r, "1ms")
	successor := beginComputing(t, r, "1h")

	assert.True(t, finishComputing(t, r, slow, "first"))
	assert.False(t, finishComputing(t, r, successor, "second"))
	assert.Equal(t, hit("first"), peek(t, r))
}

func TestADeleteOrAPlainSetVoidsAComputation(t *testing.T) {
	t.Parallel()
	r := newRigWithCache(t)

	token := beginComputing(t, r, "1h")
	call(t, r, "cache/delete", rig.Object{"key": "k"}).OK()
	assert.False(t, finishComputing(t, r, token, "outdated"))

	token = beginComputing(t, r, "1h")
	call(t, r, "cache/set", rig.Object{"key": "k", "value": "newer"}).OK()
	assert.False(t, finishComputing(t, r, token, "outdated"))
	assert.Equal(t, hit("newer"), peek(t, r))

	call(t, r, "cache/delete", rig.Object{"key": "k"}).OK()
	assert.Equal(t, "compute", peek(t, r)["status"])
}

func TestAValueLastsFiveMinutesUnlessItHasATTL(t *testing.T) {
	t.Parallel()
	settings, cache := startCache(t)
	r := rig.New(t, settings)

	call(t, r, "cache/set", rig.Object{"key": "k", "value": 1}).OK()
	keys := cache.Client().Keys(t.Context(), "*").Val()
	require.Len(t, keys, 1)
	left := cache.Client().PTTL(t.Context(), keys[0]).Val()
	assert.LessOrEqual(t, left, 300*time.Second)
	assert.Greater(t, left, 300*time.Second-rig.Patience)

	call(t, r, "cache/set", rig.Object{"key": "k", "value": 1, "ttl": "50ms"}).OK()
	rig.Await(t, "the value to go", func() bool { return peek(t, r)["value"] == nil })
}

func TestAnyJSONComesBackAsItWasStored(t *testing.T) {
	t.Parallel()
	r := newRigWithCache(t)

	for _, value := range []string{`null`, `false`, `""`, `12345678901234567890`, `{"b":[1.50,"é"],"a":{}}`} {
		r.Post("/v1/cache/set", nil, `{"key":"k","value":`+value+`}`).OK()

		assert.Contains(t, string(r.Post("/v1/cache/get", nil, `{"key":"k"}`).OK().Body), `"value":`+value+`}`)
	}
}
