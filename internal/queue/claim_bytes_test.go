package queue_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/duepost/duepost/internal/queue"
	"github.com/duepost/duepost/internal/testkit/fixture"
)

func TestAClaimStaysWithinItsBytesAndSaysWhatTheNextNeeds(t *testing.T) {
	t.Parallel()
	for name, isParked := range map[string]bool{"in the stream": false, "in a lane": true} {
		t.Run(name, func(t *testing.T) {
			f := fixture.New(t)
			ids := []string{f.Add(), f.Add(fixture.WithBody(make([]byte, 100_000))), f.Add()}
			if isParked { // a node that is nearly full starts nothing for a new host
				nearlyFull := queue.Capacity{Slots: 10, Open: queue.Load{Requests: 15}, Max: queue.Load{Requests: 16, Bytes: 1 << 30}}
				require.Empty(t, must(queue.ClaimReady(t.Context(), f.App, nearlyFull)).Claims)
			}

			capacity := queue.Capacity{Slots: 10, Bytes: 50_000, Max: fixture.Unlimited.Max}
			var first queue.Claimed
			require.Eventually(t, func() bool { // until the lane is due a visit
				first = must(queue.ClaimReady(t.Context(), f.App, capacity))
				return len(first.Claims) > 0
			}, time.Minute, 10*time.Millisecond)
			capacity.Bytes = first.WantedBytes
			second := must(queue.ClaimReady(t.Context(), f.App, capacity))

			assert.Equal(t, ids[:1], fixture.IDsOf(first.Claims))
			assert.Zero(t, first.Wait)
			assert.Equal(t, ids[1:], fixture.IDsOf(second.Claims))
			assert.Zero(t, second.WantedBytes)
		})
	}
}
