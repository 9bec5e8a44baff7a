package delivery

import (
	"context"
	"log/slog"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/duepost/duepost/delivery/outbound"
	"github.com/duepost/duepost/internal/apps"
	"github.com/duepost/duepost/internal/budget"
	"github.com/duepost/duepost/internal/loop"
	"github.com/duepost/duepost/internal/message"
	"github.com/duepost/duepost/internal/queue"
	"github.com/duepost/duepost/internal/tracing"
)

const (
	renewInterval = queue.LeaseDuration / 4
	storeRetry    = 250 * time.Millisecond
)

// courier delivers one app's messages and keeps their leases alive.
type courier struct {
	app      *apps.App
	client   *outbound.Client
	owner    Owner
	tracer   *tracing.Tracer
	capacity *capacity
	log      *slog.Logger

	claiming *loop.Loop
	// wantedBytes is what the last round of claiming asked for the next.
	wantedBytes int
	// built is the app's share of the room for bodies that an Owner builds.
	built *budget.Budget
	// sending ends requests, and recording ends the tries to report on them.
	sending, recording context.Context

	attempts sync.WaitGroup
	mu       sync.Mutex
	aborts   map[queue.Lease]context.CancelFunc
	stopping bool
}

func newCourier(app *apps.App, shared *capacity, options Options) *courier {
	c := &courier{
		app: app, client: options.Client, owner: options.Owner, tracer: options.Tracer, capacity: shared, log: options.Log.With("app", app.Name()),
		aborts: map[queue.Lease]context.CancelFunc{}, built: shared.built.Share(maxBuiltPerApp),
	}
	c.claiming = loop.New(c.claim, app.Signals.Ready)
	return c
}

// run claims until ctx ends, and returns once every attempt is over.
func (c *courier) run(ctx, sending, recording context.Context) {
	c.sending, c.recording = sending, recording

	renewing, stopRenewing := context.WithCancel(recording)
	var renewer sync.WaitGroup
	renewer.Go(func() { c.keepRenewing(renewing) })

	queue.Employ(c.app, c)
	c.claiming.Run(ctx)
	c.mu.Lock()
	c.stopping = true
	c.mu.Unlock()

	c.attempts.Wait()
	stopRenewing()
	renewer.Wait()
}

func (c *courier) claim(ctx context.Context) (time.Duration, error) {
	reserved := c.capacity.reserve(c.wantedBytes, c.app.Signals.Ready)
	if reserved.Slots == 0 {
		return loop.Poll, nil
	}
	claimed, err := queue.ClaimReady(ctx, c.app, reserved)
	c.startAll(reserved, claimed.Claims)
	c.wantedBytes = claimed.WantedBytes
	return claimed.Wait, err
}

// Reserve implements store.Worker. A crowded node declines, which leaves the
// messages to whichever node claims first.
func (c *courier) Reserve() queue.Capacity {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.stopping || c.capacity.crowded() {
		return queue.Capacity{}
	}
	reserved := c.capacity.reserve(0, c.app.Signals.Ready)
	if reserved.Slots > 0 {
		c.attempts.Add(1) // so that stopping waits for the Take
	}
	return reserved
}

// Take implements store.Worker.
func (c *courier) Take(reserved queue.Capacity, claimed queue.Claimed) {
	defer c.attempts.Done()
	c.startAll(reserved, claimed.Claims)
	if claimed.Wait < loop.Poll {
		loop.Wake(c.app.Signals.Ready)
	}
}

func (c *courier) startAll(reserved queue.Capacity, claims []queue.Claim) {
	c.capacity.settle(reserved, claims)
	for i := range claims {
		c.start(&claims[i])
	}
}

func (c *courier) start(claim *queue.Claim) {
	ctx, abort := context.WithCancel(c.sending)
	c.mu.Lock()
	c.aborts[claim.Lease] = abort
	c.mu.Unlock()

	c.attempts.Go(func() {
		c.record(claim, c.attempt(ctx, claim))

		abort()
		c.mu.Lock()
		delete(c.aborts, claim.Lease)
		c.mu.Unlock()
		c.capacity.release(claim)
	})
}

// record keeps trying through an outage of the store, so that a delivery made
// meanwhile is not made again.
func (c *courier) record(claim *queue.Claim, outcome *message.Outcome) {
	finish := queue.Finish
	if claim.IsOwned() {
		finish = c.owner.Finish
	}
	for {
		held, err := finish(c.recording, c.app, claim.Lease, outcome)
		if err == nil {
			c.logOutcome(claim, outcome, held)
			return
		}
		if !pause(c.recording, storeRetry) {
			return
		}
	}
}

func (c *courier) logOutcome(claim *queue.Claim, outcome *message.Outcome, held bool) {
	if c.log.Enabled(c.recording, slog.LevelDebug) {
		c.log.Debug("attempt ended", "message", claim.ID, "verdict", outcome.Verdict,
			"status", outcome.Response.Status, "retried", claim.Retried, "recorded", held)
	}
}

// keepRenewing extends the open leases, and aborts the requests that the store
// no longer wants.
func (c *courier) keepRenewing(ctx context.Context) {
	ticker := time.NewTicker(renewInterval)
	defer ticker.Stop()
	for {
		select {
		case <-ctx.Done():
			return
		case <-ticker.C:
		case <-c.app.Signals.Cancel:
		}

		c.mu.Lock()
		leases := slices.Collect(maps.Keys(c.aborts))
		c.mu.Unlock()

		// A failure is logged by the store, and the next round tries again.
		unwanted, _ := queue.Renew(ctx, c.app, leases)

		c.mu.Lock()
		for _, lease := range unwanted {
			if abort := c.aborts[lease]; abort != nil {
				abort()
			}
		}
		c.mu.Unlock()
	}
}

// pause waits for d, and reports false if ctx ended first.
func pause(ctx context.Context, d time.Duration) bool {
	select {
	case <-ctx.Done():
		return false
	case <-time.After(d):
		return true
	}
}
