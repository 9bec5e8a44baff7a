package scheduler

import (
	"context"
	"time"

	"github.com/duepost/duepost/internal/database"
	"github.com/duepost/duepost/internal/loop"
)

// vectorInterval is the longest between two looks for work on vectors.
const vectorInterval = 5 * time.Second

// tendVectors takes one kind of step on the database's vectors whenever one is due, until
// ctx ends. It logs its own failures, since history may be well meanwhile.
func (s *Scheduler) tendVectors(ctx context.Context, what string, step func(*database.DB, context.Context) (more bool, err error)) {
	db, failing := s.Store.Database(), false
	for wait := vectorInterval; db != nil && loop.Sleep(ctx, wait); {
		more, err := step(db, ctx)
		if err != nil && !failing && ctx.Err() == nil {
			s.Log.Warn("cannot "+what, "error", err)
		}
		if failing, wait = err != nil, vectorInterval; more {
			wait = 0
		}
	}
}
