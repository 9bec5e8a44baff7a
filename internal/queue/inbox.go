package queue

import (
	"context"
	"slices"
	"sync"
	"time"

	"github.com/duepost/duepost/internal/apps"
	"github.com/duepost/duepost/internal/budget"
	"github.com/duepost/duepost/internal/redisx"
)

// What one app sets aside while its claim is on its way. It takes more bytes
// only for a message that needs them.
const (
	claimSlots = 128
	claimBytes = 1 << 20
	// minSpareSlots is what each publish or finish gets when many are on their way.
	minSpareSlots = 4
)

var inboxes = apps.Shared[Inbox]{}

// Inbox is where claimed messages wait for a node's worker. It counts what the
// node has in flight, so that the queue can claim as much as fits at the end of a
// publish or a finish. Until it is opened, nothing is claimed for it.
type Inbox struct {
	max        Load
	bytes      *budget.Budget
	batches    chan Batch
	unreleased sync.WaitGroup // reservations and claims

	mu       sync.Mutex
	isOpen   bool
	requests int
	reserved int
	waiting  []*apps.App // for capacity, longest first
}

// Batch is messages that were claimed for an app, if any, and the wait until
// another claim could find more.
type Batch struct {
	App    *apps.App
	Claims []Claim
	Wait   time.Duration
}

// InboxOf returns the one inbox of the node that has opened store.
func InboxOf(store *apps.Store) *Inbox {
	return inboxes.Of(store)
}

// Open lets the queue claim up to limit, counting the bytes in a budget that others
// may share. The caller must receive every batch, and Release every claim.
func (in *Inbox) Open(limit Load, bytes *budget.Budget) <-chan Batch {
	in.mu.Lock()
	defer in.mu.Unlock()
	in.max, in.bytes, in.batches, in.isOpen = limit, bytes, make(chan Batch, claimSlots), true
	return in.batches
}

// Close stops claiming, and ends the batches once every claim has been released.
func (in *Inbox) Close() {
	in.mu.Lock()
	in.isOpen = false
	in.mu.Unlock()
	in.unreleased.Wait()
	close(in.batches)
}

// Fill claims an app's ready messages into the inbox. If the node is full, an empty
// batch says when to try again. wantedBytes is what the last result asked for.
func (in *Inbox) Fill(ctx context.Context, app *apps.App, wantedBytes int) (Claimed, error) {
	capacity := in.reserveOrWait(app, wantedBytes)
	if capacity.Slots == 0 {
		return Claimed{Wait: redisx.Never, WantedBytes: wantedBytes}, nil
	}
	claimed, err := ClaimReady(ctx, app, capacity)
	in.put(capacity, Batch{app, claimed.Claims, redisx.Never})
	return claimed, err
}

func (in *Inbox) reserveOrWait(app *apps.App, wantedBytes int) Capacity {
	in.mu.Lock()
	defer in.mu.Unlock()
	capacity := in.reserve(claimSlots, wantedBytes)
	if capacity.Slots == 0 && !slices.Contains(in.waiting, app) {
		in.waiting = append(in.waiting, app)
	}
	return capacity
}

// reserveSpare gives nothing on a node that is half full, which leaves the messages
// to whichever node claims first. It gives less the more is set aside already, so that
// the scripts of many apps, or of a primary that hangs, leave capacity for the others.
func (in *Inbox) reserveSpare() Capacity {
	in.mu.Lock()
	defer in.mu.Unlock()
	if !in.isOpen || in.requests >= in.max.Requests/2 || in.bytes.Used() >= in.max.Bytes/2 || in.reserved >= in.max.Requests*3/8 {
		return Capacity{}
	}
	return in.reserve(max(min((in.max.Requests/4-in.reserved)/4, claimSlots), minSpareSlots), 0)
}

// reserve sets slots and bytes aside for a claim. Since other claims count as open,
// one message at most goes past the cap, however many apps claim at once.
func (in *Inbox) reserve(wantedSlots, wantedBytes int) Capacity {
	if !in.isOpen {
		return Capacity{}
	}
	slots, open := min(in.max.Requests-in.requests-in.reserved, wantedSlots), Load{Requests: in.requests, Bytes: in.bytes.Used()}
	if slots <= 0 || open.Bytes >= in.max.Bytes {
		return Capacity{}
	}
	bytes := max(wantedBytes, claimBytes/claimSlots*wantedSlots)
	in.reserved += slots
	in.bytes.Charge(bytes)
	in.unreleased.Add(1)
	return Capacity{Slots: slots, Bytes: bytes, Open: open, Max: in.max}
}

// put exchanges a reservation for the claims that it brought.
func (in *Inbox) put(reservation Capacity, batch Batch) {
	defer in.unreleased.Done()
	unused := reservation.Bytes
	for _, claim := range batch.Claims {
		unused -= claim.Size
	}
	in.unreleased.Add(len(batch.Claims))
	in.free(reservation.Slots, -len(batch.Claims), unused)
	if len(batch.Claims) > 0 || batch.Wait != redisx.Never {
		in.batches <- batch
	}
}

// Release gives back the capacity of a claim whose attempt is over.
func (in *Inbox) Release(claim *Claim) {
	defer in.unreleased.Done()
	in.free(0, 1, claim.Size)
}

// free wakes one waiting app, the end of whose claim wakes the next.
func (in *Inbox) free(reserved, requests, bytes int) {
	var next *apps.App
	in.mu.Lock()
	in.reserved -= reserved
	in.requests -= requests
	in.bytes.Give(bytes)
	if len(in.waiting) > 0 {
		next, in.waiting = in.waiting[0], in.waiting[1:]
	}
	in.mu.Unlock()
	if next != nil {
		in.batches <- Batch{App: next}
	}
}
