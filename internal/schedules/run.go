package schedules

import (
	"context"
	"errors"
	"fmt"

	"github.com/duepost/duepost/internal/apps"
	"github.com/duepost/duepost/internal/auth"
	"github.com/duepost/duepost/internal/groups"
	"github.com/duepost/duepost/internal/message"
	"github.com/duepost/duepost/internal/queue"
	"github.com/duepost/duepost/internal/redisx"
)

// Run publishes a schedule's messages at once, without its delay and even if it
// is paused, and returns their ids. Its ticks stay as they are.
func Run(ctx context.Context, caller *apps.Caller, id string) (_ []string, err error) {
	defer caller.Audit(ctx, "schedule.run", id, &err)
	if err := caller.Require(auth.Manage); err != nil {
		return nil, err
	}
	for {
		s, err := Get(ctx, caller.App, id)
		if err != nil {
			return nil, err
		}
		if ids, err := run(ctx, caller.App, s); !errors.Is(err, redisx.ErrChanged) {
			return ids, err
		}
	}
}

func run(ctx context.Context, app *apps.App, s *Schedule) (ids []string, err error) {
	defer app.MarkActive() // in case the notice is lost
	if s.Content.Damage != "" {
		return nil, fmt.Errorf("%w: schedule %s cannot be run", redisx.ErrDamaged, s.ID)
	}
	var group *groups.Group
	if s.Content.Group != "" {
		if group, err = groups.Find(ctx, app, s.Content.Group); err != nil {
			return nil, err
		}
	}
	drafts, err := groups.Messages(group, &message.Draft{Content: s.Content})
	if err != nil {
		return nil, err
	}
	done, err := queue.Admit(ctx, app, drafts)
	if err != nil {
		return nil, err
	}
	defer done()
	encoded, _, err := queue.Prepare(ctx, app, drafts, queue.RefuseWhenFull)
	if err != nil {
		return nil, err
	}
	for _, draft := range encoded {
		ids = append(ids, draft.ID)
	}
	input := map[string]any{"id": s.ID, "version": s.Version, "drafts": encoded, "skip_if_running": s.SkipIfRunning}
	return ids, app.RunRejectable(ctx, runScheduleScript, input, reasons)
}
