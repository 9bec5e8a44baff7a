package redisx

import (
	"cmp"
	"context"
	"slices"
	"sync"
	"time"

	"github.com/duepost/duepost/internal/loop"
)

// pollInterval is how often a long poll looks by itself, in case a notice was lost.
const pollInterval = 5 * time.Second

// LongPoll says what a poll waits for. It waits on the pool's one subscription,
// and so holds no connection to Redis.
type LongPoll struct {
	Notices []string
	Wait    time.Duration
	// Interval, if set, is how often to look without a notice.
	Interval time.Duration
	// Competes means that a notice wakes only the one that has waited longest. If
	// that leaves something behind, its script must send another.
	Competes bool
}

type poller struct {
	LongPoll
	signal chan struct{}
}

type pollers struct {
	mu      sync.Mutex
	waiting map[string][]*poller // by notice, longest waiting first
}

// WakePolls passes a notice on to this node's long polls.
func (k *Keyspace) WakePolls(notice string) {
	k.pollers.mu.Lock()
	defer k.pollers.mu.Unlock()
	for _, p := range k.pollers.waiting[notice] {
		wasAsleep := len(p.signal) == 0
		if loop.Wake(p.signal); p.Competes && wasAsleep {
			return
		}
	}
}

// Polls counts this node's long polls that wait for a notice.
func (k *Keyspace) Polls(notice string) int {
	k.pollers.mu.Lock()
	defer k.pollers.mu.Unlock()
	return len(k.pollers.waiting[notice])
}

func (all *pollers) add(p *poller) {
	all.mu.Lock()
	defer all.mu.Unlock()
	if all.waiting == nil {
		all.waiting = map[string][]*poller{}
	}
	for _, notice := range p.Notices {
		all.waiting[notice] = append(all.waiting[notice], p)
	}
}

func (all *pollers) remove(p *poller) {
	all.mu.Lock()
	defer all.mu.Unlock()
	for _, notice := range p.Notices {
		all.waiting[notice] = slices.DeleteFunc(all.waiting[notice], func(other *poller) bool { return other == p })
		if len(all.waiting[notice]) == 0 {
			delete(all.waiting, notice)
		}
	}
}

// Poll calls look, and again at each notice, until it finds something or its wait has
// passed. It fails with the cause of ctx's loop.Interrupt, and never looks after that.
func (k *Keyspace) Poll(ctx context.Context, poll LongPoll, look func() (found bool, err error)) error {
	p := &poller{poll, make(chan struct{}, 1)}
	k.pollers.add(p)
	defer func() {
		if k.pollers.remove(p); p.Competes && len(p.signal) > 0 {
			k.WakePolls(p.Notices[0]) // it was meant for whoever would look
		}
	}()

	timeout, interrupt := time.After(p.Wait), loop.Interrupt(ctx)
	for interrupt.Err() == nil {
		if found, err := look(); found || err != nil || p.Wait == 0 {
			return err
		}
		select {
		case <-p.signal:
			if interrupt.Err() != nil {
				loop.Wake(p.signal) // so that it is passed on
			}
		case <-interrupt.Done():
		case <-time.After(cmp.Or(p.Interval, pollInterval)):
		case <-timeout:
			return nil
		case <-k.pool.pollsEnded:
			return nil
		case <-ctx.Done():
			return ctx.Err()
		}
	}
	return context.Cause(interrupt)
}

// EndPolls makes long polls answer now, so that a node can stop. Call it once.
func (p *Pool) EndPolls() {
	close(p.pollsEnded)
}
