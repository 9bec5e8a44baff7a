package scheduler

import (
	"context"
	"log/slog"
	"time"

	"github.com/duepost/duepost/internal/apps"
	"github.com/duepost/duepost/internal/loop"
	"github.com/duepost/duepost/internal/queue"
)

// contactGap is a silence long enough to have kept workers from renewing.
const contactGap = 3 * loop.Poll

// reaper takes messages back from workers that have gone silent.
//
// Leases run down while Redis is away, through no fault of their workers. So
// the reaper acts only after a whole lease of unbroken contact, by which time
// every live worker has renewed.
type reaper struct {
	app *apps.App
	log *slog.Logger

	contactSince time.Time
	lastContact  time.Time
}

func (r *reaper) round(ctx context.Context) (time.Duration, error) {
	// Read first, so that a call held up by an outage cannot reap what expired in it.
	now, err := r.app.Now(ctx)
	if err != nil {
		return 0, err
	}
	if r.noteContact(time.Now()) < queue.LeaseDuration {
		return loop.Poll, nil
	}

	reaped, err := queue.ReapLeases(ctx, r.app, now)
	if reaped == 0 {
		return loop.Poll, err
	}
	r.log.Warn("took back messages from a worker that went silent", "messages", reaped)
	return 0, nil
}

// noteContact returns how long contact has been unbroken.
func (r *reaper) noteContact(now time.Time) time.Duration {
	if now.Sub(r.lastContact) > contactGap {
		r.contactSince = now
	}
	r.lastContact = now
	return now.Sub(r.contactSince)
}
