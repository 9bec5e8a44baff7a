package store

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestAClaimStaysWithinItsBytesAndSaysWhatTheNextNeeds(t *testing.T) {
	t.Parallel()
	for name, isParked := range map[string]bool{"in the stream": false, "in a lane": true} {
		t.Run(name, func(t *testing.T) {
			f := newFixture(t)
			ids := []string{f.add(), f.add(withBody(make([]byte, 100_000))), f.add()}
			if isParked { // a node that is nearly full starts nothing for a new host
				nearlyFull := Capacity{Slots: 10, Open: Load{Requests: 15}, Max: Load{Requests: 16, Bytes: 1 << 30}}
				require.Empty(t, must(f.Claim(t.Context(), nearlyFull)).Claims)
			}

			capacity := Capacity{Slots: 10, Bytes: 50_000, Max: roomy.Max}
			var first Claimed
			require.Eventually(t, func() bool { // until the lane is due a visit
				first = must(f.Claim(t.Context(), capacity))
				return len(first.Claims) > 0
			}, time.Minute, 10*time.Millisecond)
			capacity.Bytes = first.WantedBytes
			second := must(f.Claim(t.Context(), capacity))

			assert.Equal(t, ids[:1], idsOf(first.Claims))
			assert.Zero(t, first.Wait)
			assert.Equal(t, ids[1:], idsOf(second.Claims))
			assert.Zero(t, second.WantedBytes)
		})
	}
}
