package delivery

import (
	"slices"
	"sync"

	"github.com/duepost/duepost/internal/budget"
	"github.com/duepost/duepost/internal/loop"
	"github.com/duepost/duepost/internal/queue"
)

// What one node may have in flight, over all apps.
const (
	MaxOpenRequests = 4096
	MaxOpenBytes    = 256 << 20
)

// What one app sets aside while its claim is on its way. It takes more bytes
// only for a message that needs them.
const (
	claimSlots = 128
	claimBytes = 1 << 20
)

// A body that is built as it is sent has no size when it is claimed, so a host
// that hangs cannot be rationed by it. Such bodies get only a part of the node.
const (
	maxBuiltBytes  = MaxOpenBytes / 2
	maxBuiltPerApp = MaxOpenBytes / 4
)

// capacity counts what a node has in flight, and what is set aside for claims.
type capacity struct {
	bytes, built *budget.Budget

	mu       sync.Mutex
	requests int
	reserved int
	starving []chan struct{}
}

func newCapacity() *capacity {
	bytes := budget.New(MaxOpenBytes)
	return &capacity{bytes: bytes, built: bytes.Share(maxBuiltBytes)}
}

// reserve sets slots and bytes aside for a claim. If the node is full it returns
// none, and signals freed once that changes. Since other claims count as open, one
// message at most goes past the cap, however many apps claim at once.
func (c *capacity) reserve(wantedBytes int, freed chan struct{}) queue.Capacity {
	c.mu.Lock()
	defer c.mu.Unlock()

	slots, open := min(MaxOpenRequests-c.requests-c.reserved, claimSlots), queue.Load{Requests: c.requests, Bytes: c.bytes.Used()}
	if slots <= 0 || open.Bytes >= MaxOpenBytes {
		if !slices.Contains(c.starving, freed) {
			c.starving = append(c.starving, freed)
		}
		return queue.Capacity{}
	}
	bytes := max(wantedBytes, claimBytes)
	c.reserved += slots
	c.bytes.Charge(bytes)
	return queue.Capacity{Slots: slots, Bytes: bytes, Open: open, Max: queue.Load{Requests: MaxOpenRequests, Bytes: MaxOpenBytes}}
}

func (c *capacity) crowded() bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.requests >= MaxOpenRequests/2 || c.bytes.Used() >= MaxOpenBytes/2
}

// settle turns a reservation into the claims that it brought.
func (c *capacity) settle(reservation queue.Capacity, claims []queue.Claim) {
	c.mu.Lock()
	defer c.mu.Unlock()

	unused := reservation.Bytes
	for _, claim := range claims {
		unused -= claim.Size
	}
	c.bytes.Give(unused)
	c.reserved -= reservation.Slots
	c.requests += len(claims)
	c.wakeStarving()
}

func (c *capacity) release(claim *queue.Claim) {
	c.mu.Lock()
	defer c.mu.Unlock()

	c.requests--
	c.bytes.Give(claim.Size)
	c.wakeStarving()
}

func (c *capacity) wakeStarving() {
	for _, freed := range c.starving {
		loop.Wake(freed)
	}
	c.starving = c.starving[:0]
}
