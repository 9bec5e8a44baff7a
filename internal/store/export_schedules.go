package store

import (
	"context"
	"errors"
	"fmt"

	"github.com/duepost/duepost/internal/message"
	"github.com/duepost/duepost/internal/redisx"
)

// scheduleItem is a schedule in an export.
type scheduleItem struct {
	ID       string       `msgpack:"id"`
	Plan     message.Plan `msgpack:"plan"`
	Created  int64        `msgpack:"created"`
	NextTick int64        `msgpack:"next_tick,omitempty"` // absent while paused
}

// exportSchedules emits every schedule. If emit fails with ErrNotFound, a body has been replaced meanwhile.
func (a *App) exportSchedules(ctx context.Context, emit func(*scheduleItem) error) error {
	for s, err := range a.Schedules(ctx) {
		if err != nil {
			return err
		}
		if s.Content.Damage != "" {
			continue // there is nothing to restore, and reading it has been logged
		}
		item := &scheduleItem{ID: s.ID, Plan: s.Plan, Created: s.CreatedAt.UnixMilli()}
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

// importSchedule replaces a schedule with an export's.
func (a *App) importSchedule(ctx context.Context, item *scheduleItem) error {
	return a.putSchedule(ctx, item, false)
}
