package store

import (
	"context"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/duepost/duepost/internal/loop"
)

// pollNet is how often a long poll looks by itself, in case a notice was lost.
const pollNet = 5 * time.Second

// pollers are an app's long polls on this node. They wait for notices on the
// node's one subscription, and so hold no connection to Redis.
type pollers struct {
	mu      sync.Mutex
	waiting map[string][]chan struct{} // by notice, longest waiting first
}

// wake signals every reader of a topic, but only one consumer of a pull queue: if
// that one leaves messages behind, its receive brings another notice.
func (p *pollers) wake(notice string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, signal := range p.waiting[notice] {
		if strings.HasPrefix(notice, pullNotice) && len(signal) == 0 {
			loop.Wake(signal)
			return
		}
		loop.Wake(signal)
	}
}

func (p *pollers) watch(notices []string) (signal chan struct{}, stop func()) {
	signal = make(chan struct{}, 1)
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.waiting == nil {
		p.waiting = map[string][]chan struct{}{}
	}
	for _, notice := range notices {
		p.waiting[notice] = append(p.waiting[notice], signal)
	}
	return signal, func() {
		p.forget(notices, signal)
		if len(signal) > 0 && strings.HasPrefix(notices[0], pullNotice) {
			p.wake(notices[0]) // it was meant for whoever would look
		}
	}
}

func (p *pollers) forget(notices []string, signal chan struct{}) {
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, notice := range notices {
		p.waiting[notice] = slices.DeleteFunc(p.waiting[notice], func(other chan struct{}) bool { return other == signal })
		if len(p.waiting[notice]) == 0 {
			delete(p.waiting, notice)
		}
	}
}

// poll calls look, and again at each notice, until it finds something or wait
// has passed. It also looks after each interval.
func (a *App) poll(ctx context.Context, notices []string, wait, interval time.Duration, look func() (found bool, err error)) error {
	signal, stop := a.pollers.watch(notices)
	defer stop()
	timeout := time.After(wait)
	for {
		if found, err := look(); found || err != nil || wait == 0 {
			return err
		}
		select {
		case <-signal:
		case <-time.After(interval):
		case <-timeout:
			return nil
		case <-a.store.pollsEnded:
			return nil
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

// EndPolls makes long polls answer now, so that a node can stop. Call it once.
func (s *Store) EndPolls() {
	close(s.pollsEnded)
}
