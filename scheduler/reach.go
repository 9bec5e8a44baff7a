package scheduler

import (
	"context"
	"time"

	"github.com/duepost/duepost/internal/apps"
	"github.com/duepost/duepost/internal/history"
	"github.com/duepost/duepost/internal/loop"
)

// dropLogInterval keeps a long outage from filling the log.
const dropLogInterval = time.Minute

// loggedReach is what this node has said of an app's history.
type loggedReach struct {
	isShortened bool
	dropped     int64
	droppedAt   time.Time
}

// logReach says when an app's history begins to fall short of its retention, and how
// much was dropped before the database had it.
func (s *Scheduler) logReach(ctx context.Context, app *apps.App) (time.Duration, error) {
	losses, err := history.ReadLosses(ctx, app, s.Retention.History)
	if err != nil {
		return loop.Never, err
	}
	logged := &s.states.Of(app).loggedReach
	if losses.IsShortened && !logged.isShortened {
		s.Log.Warn("for lack of room, history is kept for less than HISTORY_RETENTION", "app", app.Name(), "complete_since", losses.Cut)
	}
	logged.isShortened = losses.IsShortened

	if dropped := losses.Dropped; dropped.Events > 0 && losses.DroppedEver != logged.dropped {
		if wait := time.Until(logged.droppedAt.Add(dropLogInterval)); wait > 0 {
			return wait, nil
		}
		s.Log.Error("dropped history that the database has not got, to keep the store from filling",
			"app", app.Name(), "events", dropped.Events, "from", dropped.From, "to", dropped.To)
		logged.dropped, logged.droppedAt = losses.DroppedEver, time.Now()
	}
	return loop.Never, nil
}
