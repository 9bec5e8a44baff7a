package schedules

import (
	"context"
	"errors"
	"fmt"

	"github.com/duepost/duepost/internal/apps"
	"github.com/duepost/duepost/internal/redisx"
)

// Item is a schedule in an export.
type Item struct {
	ID       string `msgpack:"id"`
	Plan     Plan   `msgpack:"plan"`
	Created  int64  `msgpack:"created"`
	NextTick int64  `msgpack:"next_tick,omitempty"` // absent while paused
}

// Export emits every schedule. If emit fails with ErrNotFound, a body has been replaced meanwhile.
func Export(ctx context.Context, app *apps.App, emit func(*Item) error) error {
	for s, err := range List(ctx, app) {
		if err != nil {
			return err
		}
		if s.Content.Damage != "" {
			continue // there is nothing to restore, and reading it has been logged
		}
		item := &Item{ID: s.ID, Plan: s.Plan, Created: s.CreatedAt.UnixMilli()}
		if !s.Paused {
			item.NextTick = s.NextTick.UnixMilli()
		}
		if err := emit(item); errors.Is(err, redisx.ErrNotFound) {
			return fmt.Errorf("schedule %s changed while it was being read: export again", s.ID)
		} else if err != nil {
			return err
		}
	}
	return nil
}

// Import replaces a schedule with an export's.
func Import(ctx context.Context, app *apps.App, item *Item) error {
	return put(ctx, app, item, false, conditions{})
}
