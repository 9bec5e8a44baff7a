package delivery

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/duepost/duepost/internal/store"
)

func TestAFullNodeClaimsNothingUntilARequestEnds(t *testing.T) {
	for size, want := range map[int]int{1: MaxOpenRequests, MaxOpenBytes / claimSlots / 2: 2 * claimSlots} {
		var c capacity
		freed, open := make(chan struct{}, 1), 0
		for reservation := c.reserve(freed); reservation.Slots > 0; reservation = c.reserve(freed) {
			claims := make([]store.Claim, reservation.Slots)
			for i := range claims {
				claims[i].Size = size
			}
			c.settle(reservation, claims)
			open += len(claims)
		}
		assert.Equal(t, want, open)
		assert.Empty(t, freed)

		for range claimSlots {
			c.release(&store.Claim{Size: size})
		}

		assert.Len(t, freed, 1)
		assert.Equal(t, claimSlots, c.reserve(freed).Slots)
	}
}
