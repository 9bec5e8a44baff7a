package schedules

import (
	"context"
	"time"

	"github.com/duepost/duepost/internal/apps"
)

// Uses are the ids of the schedules that name each URL group and each queue.
type Uses struct {
	Groups, Queues map[string][]string
	// Partial means that the time ran out before every schedule was read.
	Partial bool
}

// FindUses reads schedules until a deadline, and a good many even after it.
func FindUses(ctx context.Context, app *apps.App, deadline time.Time) (Uses, error) {
	const alwaysRead = 1000
	uses, read := Uses{Groups: map[string][]string{}, Queues: map[string][]string{}}, 0
	for s, err := range List(ctx, app) {
		if read++; err != nil || (read > alwaysRead && time.Now().After(deadline)) {
			uses.Partial = true
			return uses, err
		}
		if group := s.Content.Group; group != "" {
			uses.Groups[group] = append(uses.Groups[group], s.ID)
		}
		if queue := s.Content.Queue; queue != "" {
			uses.Queues[queue] = append(uses.Queues[queue], s.ID)
		}
	}
	return uses, nil
}
