package delivery

import (
	"slices"
	"sync"

	"github.com/duepost/duepost/internal/loop"
	"github.com/duepost/duepost/internal/store"
)

// What one node may have in flight, over all apps.
const (
	MaxOpenRequests = 4096
	MaxOpenBytes    = 256 << 20
)

// claimSlots is the most that one app sets aside while its claim is on its way.
const claimSlots = 128

// capacity counts what a node has in flight.
type capacity struct {
	mu       sync.Mutex
	open     store.Load
	reserved int
	starving []chan struct{}
}

// reserve sets slots aside for a claim. If the node is full it returns none,
// and signals freed once that changes.
func (c *capacity) reserve(freed chan struct{}) store.Capacity {
	c.mu.Lock()
	defer c.mu.Unlock()

	slots := min(MaxOpenRequests-c.open.Requests-c.reserved, claimSlots)
	if slots <= 0 || c.open.Bytes >= MaxOpenBytes {
		if !slices.Contains(c.starving, freed) {
			c.starving = append(c.starving, freed)
		}
		return store.Capacity{}
	}
	c.reserved += slots
	return store.Capacity{Slots: slots, Open: c.open, Max: store.Load{Requests: MaxOpenRequests, Bytes: MaxOpenBytes}}
}

func (c *capacity) crowded() bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.open.Requests >= MaxOpenRequests/2 || c.open.Bytes >= MaxOpenBytes/2
}

// settle turns a reservation into the claims that it brought.
func (c *capacity) settle(reservation store.Capacity, claims []store.Claim) {
	c.mu.Lock()
	defer c.mu.Unlock()

	c.reserved -= reservation.Slots
	for _, claim := range claims {
		c.open.Requests++
		c.open.Bytes += claim.Size
	}
	c.wakeStarving()
}

func (c *capacity) release(claim *store.Claim) {
	c.mu.Lock()
	defer c.mu.Unlock()

	c.open.Requests--
	c.open.Bytes -= claim.Size
	c.wakeStarving()
}

func (c *capacity) wakeStarving() {
	for _, freed := range c.starving {
		loop.Wake(freed)
	}
	c.starving = c.starving[:0]
}
