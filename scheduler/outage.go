package scheduler

import (
	"errors"
	"log/slog"
	"sync"

	"github.com/duepost/duepost/internal/database"
)

// databaseOutage logs when work on the database begins to fail, and when all of it
// works again, however many apps and jobs there are.
type databaseOutage struct {
	log     *slog.Logger
	mu      sync.Mutex
	failing map[any]bool
}

// note takes how some work, named by any comparable value, has just gone. The store logs its own failures.
func (o *databaseOutage) note(work any, err error) {
	o.mu.Lock()
	defer o.mu.Unlock()
	switch {
	case errors.Is(err, database.ErrUnavailable), errors.Is(err, database.ErrFull):
		if len(o.failing) == 0 {
			o.log.Error("the database is failing; history and dead letters wait in the store", "error", err)
		}
		o.failing[work] = true
	case err == nil && o.failing[work]:
		if delete(o.failing, work); len(o.failing) == 0 {
			o.log.Info("the database is working again")
		}
	}
}
