package delivery

import (
	"context"
	"errors"
	"log/slog"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/duepost/duepost/delivery/authn"
	"github.com/duepost/duepost/internal/apps"
	"github.com/duepost/duepost/internal/budget"
	"github.com/duepost/duepost/internal/loop"
	"github.com/duepost/duepost/internal/message"
	"github.com/duepost/duepost/internal/queue"
	"github.com/duepost/duepost/internal/webhooks"
)

const (
	renewInterval = queue.LeaseDuration / 4
	storeRetry    = 250 * time.Millisecond
)

// sender is what the worker keeps for one app: the attempts that are open.
type sender struct {
	*Worker
	app *apps.App
	// authn reaches the app's own URLs, with its credentials.
	authn *authn.Client
	// wantedBytes is what the last claim asked for the next.
	wantedBytes int
	// built is the app's share of the bytes for bodies that an Owner builds.
	built *budget.Budget

	mu     sync.Mutex
	aborts map[queue.Lease]context.CancelFunc
}

func (s *sender) claim(ctx context.Context) (time.Duration, error) {
	claimed, err := s.inbox.Fill(ctx, s.app, s.wantedBytes)
	s.wantedBytes = claimed.WantedBytes
	return claimed.Wait, err
}

// start begins an attempt. sending ends its request, and recording the tries to report on it.
func (s *sender) start(sending, recording context.Context, claim *queue.Claim) {
	ctx, abort := context.WithCancel(sending)
	s.mu.Lock()
	s.aborts[claim.Lease] = abort
	s.mu.Unlock()

	s.goroutines.run(func() {
		s.record(recording, claim, s.attempt(ctx, claim))

		abort()
		s.mu.Lock()
		delete(s.aborts, claim.Lease)
		s.mu.Unlock()
		s.inbox.Release(claim)
	})
}

// record keeps trying through an outage of the store, so that a delivery made
// meanwhile is not made again.
func (s *sender) record(ctx context.Context, claim *queue.Claim, outcome *message.Outcome) {
	held, err := s.finish(ctx, claim, outcome)
	for err != nil && !errors.Is(err, apps.ErrDeleted) && loop.Sleep(ctx, storeRetry) {
		held, err = s.finish(ctx, claim, outcome)
	}
	if err == nil && s.log.Enabled(ctx, slog.LevelDebug) {
		s.log.Debug("attempt ended", "app", s.app.Name(), "message", claim.ID, "verdict", outcome.Verdict,
			"status", outcome.Response.Status, "retried", claim.Retried, "recorded", held)
	}
}

func (s *sender) finish(ctx context.Context, claim *queue.Claim, outcome *message.Outcome) (held bool, err error) {
	switch {
	case claim.Webhook != nil:
		return webhooks.Finish(ctx, s.app, claim, outcome)
	case claim.IsOwned():
		return s.owner.Finish(ctx, s.app, claim.Lease, outcome)
	}
	return queue.Finish(ctx, s.app, claim.Lease, outcome)
}

// renew extends the open leases, and aborts the requests that the store no longer wants.
func (s *sender) renew(ctx context.Context) (time.Duration, error) {
	s.mu.Lock()
	leases := slices.Collect(maps.Keys(s.aborts))
	s.mu.Unlock()
	if len(leases) == 0 {
		return loop.Never, nil
	}

	next := time.Now().Add(renewInterval)
	unwanted, err := queue.Renew(ctx, s.app, leases)
	if errors.Is(err, apps.ErrDeleted) {
		unwanted, err = leases, nil
	}

	s.mu.Lock()
	defer s.mu.Unlock()
	for _, lease := range unwanted {
		if abort := s.aborts[lease]; abort != nil {
			abort()
		}
	}
	return time.Until(next), err
}
