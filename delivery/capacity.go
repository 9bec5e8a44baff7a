package delivery

import (
	"slices"
	"sync"

	"github.com/duepost/duepost/internal/store"
)

// What one node may have in flight, over all apps.
const (
	MaxOpenRequests = 4096
	MaxOpenBytes    = 256 << 20
)

// claimSlots is the most that one app sets aside while its claim is on its way.
const claimSlots = 200

// capacity counts what a node has in flight.
type capacity struct {
	mu       sync.Mutex
	slots    int
	bytes    int
	starving []chan struct{}
}

// reserve sets slots aside for a claim. If the node is full it returns none,
// and signals freed once that changes.
func (c *capacity) reserve(freed chan struct{}) store.Capacity {
	c.mu.Lock()
	defer c.mu.Unlock()

	free := store.Capacity{Slots: min(MaxOpenRequests-c.slots, claimSlots), Bytes: MaxOpenBytes - c.bytes}
	if free.Slots <= 0 || free.Bytes <= 0 {
		if !slices.Contains(c.starving, freed) {
			c.starving = append(c.starving, freed)
		}
		return store.Capacity{}
	}
	c.slots += free.Slots
	return free
}

// settle turns a reservation into the claims that it brought.
func (c *capacity) settle(reserved store.Capacity, claims []store.Claim) {
	bytes := 0
	for _, claim := range claims {
		bytes += claim.BodySize()
	}
	c.add(len(claims)-reserved.Slots, bytes)
}

func (c *capacity) release(claim *store.Claim) {
	c.add(-1, -claim.BodySize())
}

func (c *capacity) add(slots, bytes int) {
	c.mu.Lock()
	defer c.mu.Unlock()

	c.slots += slots
	c.bytes += bytes
	if slots < 0 {
		for _, freed := range c.starving {
			select {
			case freed <- struct{}{}:
			default:
			}
		}
		c.starving = c.starving[:0]
	}
}
