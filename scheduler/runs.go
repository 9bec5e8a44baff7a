package scheduler

import (
	"context"
	"time"

	"github.com/duepost/duepost/internal/apps"
	"github.com/duepost/duepost/internal/loop"
	"github.com/duepost/duepost/workflow"
)

// moveRuns never fails, as a node whose database is down has not stalled. The next check starts it again.
func (s *Scheduler) moveRuns(ctx context.Context, app *apps.App) (time.Duration, error) {
	type moving struct{ *apps.App }
	if app.Removed() || app.Database() == nil {
		s.outage.note(moving{app}, nil)
		return loop.Never, nil
	}

	more, err := workflow.Move(ctx, app)
	if isStopping(ctx) {
		return loop.Never, nil
	}
	s.outage.note(moving{app}, err)
	app.ReportDamage(err)
	if app.CheckOnce(); more && err == nil {
		return 0, nil
	}
	return loop.Never, nil
}
