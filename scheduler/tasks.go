package scheduler

import (
	"context"
	"time"

	"github.com/duepost/duepost/internal/apps"
	"github.com/duepost/duepost/internal/loop"
	"github.com/duepost/duepost/internal/webhooks"
)

// stepTasks takes a step of the app's recoveries and replays. It never fails, as a
// node whose database is down has not stalled.
func (s *Scheduler) stepTasks(ctx context.Context, app *apps.App) (time.Duration, error) {
	if app.Removed() || app.Stopped() != nil {
		return loop.Never, nil
	}
	wait, err := webhooks.StepTask(ctx, app)
	if err != nil && !isStopping(ctx) {
		s.Log.Warn("a background task of webhooks cannot go on, and is tried again", "app", app.Name(), "error", err)
	}
	return wait, nil
}

// eraseWebhooks erases the payloads that have expired, or whose customers are gone. The sweep finds what it leaves.
func (s *Scheduler) eraseWebhooks(ctx context.Context, app *apps.App) (time.Duration, error) {
	if app.Removed() || app.Stopped() != nil {
		return loop.Never, nil
	}
	if err := webhooks.EraseDue(ctx, app); err != nil && !isStopping(ctx) {
		s.Log.Warn("the erasing of webhooks' payloads has not ended, and is tried again", "app", app.Name(), "error", err)
	}
	return loop.Never, nil
}
