// Package batch is group commit: calls that arrive while one batch is running
// ride together in the next. An idle server adds no wait, and a busy one shares
// each round trip and fsync.
package batch

import (
	"context"
	"errors"
	"sync"
	"time"
)

// busyBatch is a size of batch that only sustained load produces.
const busyBatch = 12

// Size measures an item, or bounds a batch. An item above the bound runs alone.
type Size struct {
	Count, Bytes int
}

// Group runs items in batches, one batch at a time, in order of arrival.
type Group[In, Out any] struct {
	limit  Size
	gather time.Duration
	run    func([]In) ([]Out, error)

	mu      sync.Mutex
	waiting []*call[In, Out]
	running bool
	// gathered is closed once expected calls are waiting. It is nil unless the group is gathering.
	gathered chan struct{}
	expected int
}

type call[In, Out any] struct {
	abandoned func() error
	in        In
	size      Size
	out       Out
	err       error
	done      chan struct{}
}

// NewGroup returns a Group that hands batches to run, which must return one
// result per item or an error for them all. After a busy batch it waits up to gather
// for as many calls again, so that more share the cost of the next.
func NewGroup[In, Out any](limit Size, gather time.Duration, run func([]In) ([]Out, error)) *Group[In, Out] {
	return &Group[In, Out]{limit: limit, gather: gather, run: run}
}

// Do runs in as part of a batch. If ctx ends first, in may or may not run.
func (g *Group[In, Out]) Do(ctx context.Context, in In, size Size) (Out, error) {
	c := &call[In, Out]{abandoned: ctx.Err, in: in, size: size, done: make(chan struct{})}

	g.mu.Lock()
	g.waiting = append(g.waiting, c)
	if !g.running {
		g.running = true
		go g.drain()
	} else if g.gathered != nil && len(g.waiting) >= g.expected {
		close(g.gathered)
		g.gathered = nil
	}
	g.mu.Unlock()

	select {
	case <-c.done:
		return c.out, c.err
	case <-ctx.Done():
		var none Out
		return none, ctx.Err()
	}
}

func (g *Group[In, Out]) drain() {
	for calls := g.next(); len(calls) > 0; calls = g.next() {
		g.runCalls(calls)
		gathered := g.expectAgain(len(calls))
		for _, c := range calls {
			close(c.done)
		}
		if gathered != nil {
			select {
			case <-gathered:
			case <-time.After(g.gather):
			}
		}
	}
}

// expectAgain returns a channel that is closed when the callers of a busy batch have come
// back, as those who have more to do will. It is nil if there is nothing to wait for.
func (g *Group[In, Out]) expectAgain(callers int) <-chan struct{} {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.gathered = nil
	if waiting := g.waitingSize(); callers >= busyBatch && waiting.Count < g.limit.Count/2 && waiting.Bytes <= g.limit.Bytes/2 {
		g.gathered, g.expected = make(chan struct{}), min(len(g.waiting)+callers, g.limit.Count)
	}
	return g.gathered
}

func (g *Group[In, Out]) waitingSize() (total Size) {
	for _, c := range g.waiting[:min(len(g.waiting), g.limit.Count)] {
		total.Count += c.size.Count
		total.Bytes += c.size.Bytes
	}
	return total
}

// undone is the error of a batch that has left nothing behind.
type undone interface {
	error
	HadNoEffect()
}

// runCalls gives each call its result. If the batch fails and is undone, that may be one
// item's doing, so the halves are run apart until that item fails alone.
func (g *Group[In, Out]) runCalls(calls []*call[In, Out]) {
	ins := make([]In, len(calls))
	for i, c := range calls {
		ins[i] = c.in
	}
	outs, err := g.run(ins)
	if _, isUndone := errors.AsType[undone](err); isUndone && len(calls) > 1 {
		g.runCalls(calls[:len(calls)/2])
		g.runCalls(calls[len(calls)/2:])
		return
	}
	for i, c := range calls {
		if c.err = err; err == nil {
			c.out = outs[i]
		}
	}
}

// next takes the next batch, and marks the group idle if there is none.
func (g *Group[In, Out]) next() []*call[In, Out] {
	g.mu.Lock()
	defer g.mu.Unlock()

	var calls []*call[In, Out]
	var total Size
	for len(g.waiting) > 0 {
		c := g.waiting[0]
		if c.abandoned() == nil {
			total.Count += c.size.Count
			total.Bytes += c.size.Bytes
			if len(calls) > 0 && (total.Count > g.limit.Count || total.Bytes > g.limit.Bytes) {
				break
			}
			calls = append(calls, c)
		}
		g.waiting[0], g.waiting = nil, g.waiting[1:]
	}
	g.running = len(calls) > 0
	return calls
}
