package delivery

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/duepost/duepost/internal/queue"
)

func TestAFullNodeClaimsNothingUntilARequestEnds(t *testing.T) {
	for size, want := range map[int]int{1: MaxOpenRequests, MaxOpenBytes / claimSlots / 2: 2 * claimSlots} {
		c, freed, open := newCapacity(), make(chan struct{}, 1), 0
		for reservation := c.reserve(size*claimSlots, freed); reservation.Slots > 0; reservation = c.reserve(size*claimSlots, freed) {
			claims := make([]queue.Claim, reservation.Slots)
			for i := range claims {
				claims[i].Size = size
			}
			c.settle(reservation, claims)
			open += len(claims)
		}
		assert.Equal(t, want, open)
		assert.Empty(t, freed)

		for range claimSlots {
			c.release(&queue.Claim{Size: size})
		}

		assert.Len(t, freed, 1)
		assert.Equal(t, claimSlots, c.reserve(0, freed).Slots)
	}
}

func TestClaimsOnTheirWayShareTheNodesBytes(t *testing.T) {
	c, freed := newCapacity(), make(chan struct{}, 1)
	var reservations []queue.Capacity
	for app := range 4 {
		reservations = append(reservations, c.reserve(MaxOpenBytes/4, freed))
		assert.Equal(t, app*MaxOpenBytes/4, reservations[app].Open.Bytes)
	}
	assert.Zero(t, c.reserve(0, freed))

	for _, reservation := range reservations {
		c.settle(reservation, nil)
	}

	assert.Len(t, freed, 1)
	assert.Zero(t, c.bytes.Used())
}
