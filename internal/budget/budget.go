// Package budget bounds the bytes that concurrent work holds in memory.
package budget

import (
	"context"
	"slices"
	"sync"
)

// Budget is a number of bytes that callers take and give back. It is safe for
// concurrent use.
type Budget struct {
	size   int
	parent *Budget
	name   any // among its parent's shares
	users  int // who have joined it; its parent's mu guards this

	mu      sync.Mutex
	used    int
	waiters []*waiter
	shares  map[any]*Budget
}

type waiter struct {
	bytes    int
	admitted chan struct{}
}

// New returns a budget of size bytes.
func New(size int) *Budget {
	return &Budget{size: size, shares: map[any]*Budget{}}
}

// Share returns a budget whose bytes also count against b. Callers beyond its
// size wait there, and so do not stand in line before b's other callers.
func (b *Budget) Share(size int) *Budget {
	return &Budget{size: size, parent: b, shares: map[any]*Budget{}}
}

// Join returns the Share that all callers with the same name have between them.
// It lasts until each has called Leave, so names that are out of use cost nothing.
func (b *Budget) Join(name any, size int) *Budget {
	b.mu.Lock()
	defer b.mu.Unlock()
	share := b.shares[name]
	if share == nil {
		share = b.Share(size)
		share.name = name
		b.shares[name] = share
	}
	share.users++
	return share
}

// Leave ends a Join, once the caller has given back what it took.
func (b *Budget) Leave() {
	b.parent.mu.Lock()
	defer b.parent.mu.Unlock()
	if b.users--; b.users == 0 {
		delete(b.parent.shares, b.name)
	}
}

// Take waits, first come first served, until bytes fit. More than the whole
// budget fits when nothing else is taken. If ctx ends first, it takes nothing.
func (b *Budget) Take(ctx context.Context, bytes int) error {
	err := b.await(ctx, bytes)
	if err == nil && b.parent != nil {
		if err = b.parent.Take(ctx, bytes); err != nil {
			b.add(-bytes)
		}
	}
	return err
}

// TryTake takes bytes if that needs no wait, and reports whether it did.
func (b *Budget) TryTake(bytes int) bool {
	return b.Take(ended, bytes) == nil
}

var ended = func() context.Context {
	ctx, cancel := context.WithCancel(context.Background())
	cancel()
	return ctx
}()

// Charge takes bytes whether or not they fit.
func (b *Budget) Charge(bytes int) {
	for ; b != nil; b = b.parent {
		b.add(bytes)
	}
}

// Give returns bytes that were taken or charged.
func (b *Budget) Give(bytes int) {
	b.Charge(-bytes)
}

// Used is how many bytes are taken.
func (b *Budget) Used() int {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.used
}

// Contended reports whether anyone waits for b, or for what it is a share of.
func (b *Budget) Contended() bool {
	b.mu.Lock()
	defer b.mu.Unlock()
	return len(b.waiters) > 0 || (b.parent != nil && b.parent.Contended())
}

func (b *Budget) await(ctx context.Context, bytes int) error {
	w := &waiter{bytes, make(chan struct{})}
	b.mu.Lock()
	b.waiters = append(b.waiters, w)
	b.admit()
	b.mu.Unlock()

	select {
	case <-w.admitted:
		return nil
	case <-ctx.Done():
	}

	b.mu.Lock()
	defer b.mu.Unlock()
	place := slices.Index(b.waiters, w)
	if place < 0 {
		return nil // admitted after all
	}
	b.waiters = slices.Delete(b.waiters, place, place+1)
	b.admit()
	return ctx.Err()
}

func (b *Budget) add(bytes int) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.used += bytes
	b.admit()
}

func (b *Budget) admit() {
	for len(b.waiters) > 0 && (b.used == 0 || b.used+b.waiters[0].bytes <= b.size) {
		b.used += b.waiters[0].bytes
		close(b.waiters[0].admitted)
		b.waiters = b.waiters[1:]
	}
}
