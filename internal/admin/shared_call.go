package admin

import (
	"context"
	"fmt"
	"sync"
	"time"

	"github.com/duepost/duepost/internal/redisx"
)

const (
	// callGap bounds what any number of callers cost the store.
	callGap = 10 * time.Millisecond
	// workTimeout is enough to read and set up the largest registry.
	workTimeout = time.Minute
)

// sharedCall does its work once for all who have asked since it last began. Unlike
// with singleflight, nobody is given a result that is older than their asking.
type sharedCall struct {
	work func(context.Context) error

	mu      sync.Mutex
	next    *outcome
	running bool
}

type outcome struct {
	done chan struct{}
	err  error
}

// start asks for the work without waiting for it.
func (c *sharedCall) start() *outcome {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.next == nil {
		c.next = &outcome{done: make(chan struct{})}
	}
	if !c.running {
		c.running = true
		go c.run()
	}
	return c.next
}

func (c *sharedCall) do(ctx context.Context) error {
	result := c.start()
	select {
	case <-result.done:
		return result.err
	case <-time.After(redisx.CallTimeout):
		return fmt.Errorf("%w: %w", redisx.ErrUnavailable, context.DeadlineExceeded)
	case <-ctx.Done():
		return ctx.Err()
	}
}

func (c *sharedCall) run() {
	for result := c.take(); result != nil; result = c.take() {
		ctx, cancel := context.WithTimeout(context.Background(), workTimeout)
		result.err = c.work(ctx)
		cancel()
		close(result.done)
		time.Sleep(callGap)
	}
}

func (c *sharedCall) take() (result *outcome) {
	c.mu.Lock()
	defer c.mu.Unlock()
	result, c.next, c.running = c.next, nil, c.next != nil
	return result
}
