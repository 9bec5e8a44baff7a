package queue

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/duepost/duepost/internal/apps"
	"github.com/duepost/duepost/internal/budget"
	"github.com/duepost/duepost/internal/redisx"
)

var nodeLimit = Load{Requests: 4096, Bytes: 256 << 20}

func TestAFullNodeClaimsNothingUntilARequestEnds(t *testing.T) {
	for size, want := range map[int]int{1: nodeLimit.Requests, nodeLimit.Bytes / claimSlots / 2: 2 * claimSlots} {
		in, app, open := new(Inbox), new(apps.App), 0
		batches := in.Open(nodeLimit, budget.New(nodeLimit.Bytes))
		for reservation := in.reserveOrWait(app, size*claimSlots); reservation.Slots > 0; reservation = in.reserveOrWait(app, size*claimSlots) {
			claims := make([]Claim, reservation.Slots)
			for i := range claims {
				claims[i].Size = size
			}
			in.put(reservation, Batch{App: app, Claims: claims})
			open += len((<-batches).Claims)
		}
		assert.Equal(t, want, open)
		assert.Empty(t, batches)

		for range claimSlots {
			in.Release(&Claim{Size: size})
		}

		assert.Len(t, batches, 1)
		assert.Equal(t, claimSlots, in.reserveOrWait(app, 0).Slots)
	}
}

func TestClaimsOnTheirWayShareTheNodesBytes(t *testing.T) {
	in, app, bytes := new(Inbox), new(apps.App), budget.New(nodeLimit.Bytes)
	batches := in.Open(nodeLimit, bytes)
	var reservations []Capacity
	for i := range 4 {
		reservations = append(reservations, in.reserveOrWait(app, nodeLimit.Bytes/4))
		assert.Equal(t, i*nodeLimit.Bytes/4, reservations[i].Open.Bytes)
	}
	assert.Zero(t, in.reserveOrWait(app, 0))

	for _, reservation := range reservations {
		in.put(reservation, Batch{App: app, Wait: redisx.Never})
	}

	assert.Len(t, batches, 1)
	assert.Zero(t, bytes.Used())
}

func TestScriptsThatHangLeaveCapacityForOtherApps(t *testing.T) {
	in := new(Inbox)
	in.Open(nodeLimit, budget.New(nodeLimit.Bytes))
	assert.Equal(t, claimSlots, in.reserveSpare().Slots)

	for range 10_000 { // publishes and finishes on one primary
		in.reserveSpare()
	}
	for range 16 { // and all the claims that it may run
		in.reserveOrWait(new(apps.App), 0)
	}

	assert.Equal(t, claimSlots, in.reserveOrWait(new(apps.App), 0).Slots)
}
