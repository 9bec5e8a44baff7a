package native_test

import (
	"fmt"
	"math"
	"strconv"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/duepost/duepost/internal/testkit/rig"
)

var algorithms = []string{"sliding-window", "fixed-window", "token-bucket"}

// longWindow is one that no test sees end. A sliding window is aligned to the
// clock, so an hour's would now and then.
const longWindow = "366d"

func TestConcurrentCallsOverTwoNodesAdmitExactlyTheLimit(t *testing.T) {
	t.Parallel()
	nodes := twoNodes(t)
	var everyCount []any
	for remaining := range 50 {
		everyCount = append(everyCount, float64(remaining))
	}

	for _, algorithm := range algorithms {
		var admitted []rig.Object
		for reply := range startCalls(t, nodes, 200, "limit", rig.Object{"key": "k", "algorithm": algorithm, "limit": 50, "window": longWindow}) {
			if answer := reply.Object(); answer["success"] == true {
				admitted = append(admitted, answer)
			}
		}
		assert.ElementsMatch(t, everyCount, rig.Column(admitted, "remaining"), algorithm)
	}
}

func TestACostIsSpentWholeOrNotAtAll(t *testing.T) {
	t.Parallel()
	r := rig.New(t)

	for _, algorithm := range algorithms {
		for i, step := range []struct {
			cost      int
			success   bool
			remaining float64
		}{{0, true, 10}, {7, true, 3}, {4, false, 3}, {0, true, 3}, {3, true, 0}, {1, false, 0}, {0, false, 0}} {
			answer := call(t, r, "limit", rig.Object{"key": "k", "algorithm": algorithm, "limit": 10, "window": longWindow, "cost": step.cost}).Object()

			assert.Equal(t, []any{step.success, step.remaining, 10.0}, []any{answer["success"], answer["remaining"], answer["limit"]},
				"%s, step %d", algorithm, i)
		}
	}
}

func TestALimitsHeadersSayWhenToComeBack(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	input := rig.Object{"key": "k", "algorithm": " Fixed-Window ", "limit": 3, "cost": 2, "window": "1h"}

	admitted, refused := call(t, r, "limit", input), call(t, r, "limit", input)

	reset := admitted.Object()["reset"].(float64)
	assert.WithinDuration(t, time.Now().Add(time.Hour), time.UnixMilli(int64(reset)), time.Minute)
	assert.Equal(t, rig.Object{"success": false, "limit": 3.0, "remaining": 1.0, "reset": reset}, refused.Object())
	for _, reply := range []*rig.Reply{admitted, refused} {
		assert.Equal(t, "3", reply.Header.Get("X-RateLimit-Limit"))
		assert.Equal(t, "1", reply.Header.Get("X-RateLimit-Remaining"))
		assert.Equal(t, fmt.Sprintf("%.0f", math.Ceil(reset/1000)), reply.Header.Get("X-RateLimit-Reset"))
	}
	assert.Empty(t, admitted.Header.Get("Retry-After"))
	seconds, err := strconv.Atoi(refused.Header.Get("Retry-After"))
	require.NoError(t, err)
	assert.InDelta(t, 3600, seconds, 60)
}

func TestUsesComeBackButNotBeforeTheReset(t *testing.T) {
	t.Parallel()
	r := rig.New(t)

	for _, algorithm := range algorithms {
		input := rig.Object{"key": "k", "algorithm": algorithm, "limit": 1, "window": "200ms"}
		reset := call(t, r, "limit", input).Object()["reset"].(float64)

		rig.Await(t, "another use", func() bool { return call(t, r, "limit", input).Object()["success"] == true })

		assert.GreaterOrEqual(t, time.Now().UnixMilli(), int64(reset), algorithm)
	}
}

func TestABucketGainsItsRefillInEachWindow(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	spend := func(cost int) (remaining, reset int64) {
		answer := call(t, r, "limit", rig.Object{"key": "k", "algorithm": "token-bucket", "limit": 10000, "refill": 3, "window": "100ms", "cost": cost}).Object()
		return int64(answer["remaining"].(float64)), int64(answer["reset"].(float64))
	}
	_, firstReset := spend(10000)

	rig.Await(t, "two refills", func() bool {
		remaining, reset := spend(0)
		require.Equal(t, 3*(reset-firstReset)/100, remaining)
		return remaining >= 6
	})
}

func TestEachKeyAndWindowHasItsOwnCount(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	spend := func(key, window, algorithm string) any {
		return call(t, r, "limit", rig.Object{"key": key, "limit": 1, "window": window, "algorithm": algorithm}).Object()["success"]
	}

	assert.Equal(t, true, spend("a", "366d", ""))
	assert.Equal(t, true, spend("b", "366d", ""))
	assert.Equal(t, true, spend("a", "365d", ""))
	assert.Equal(t, false, spend("a", "365d24h", "sliding-window"), "the same window, and the default algorithm")
}
