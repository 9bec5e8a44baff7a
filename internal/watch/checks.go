package watch

import (
	"context"
	"errors"
	"fmt"

	"github.com/dustin/go-humanize"

	"github.com/duepost/duepost/internal/history"
)

const storeDown = "store-down"

// nearlyFull is above the share at which history gives way, and below that at which publishes are refused.
const nearlyFull = 0.8

var errUnknown = errors.New("it cannot be told now")

// check looks for one kind of trouble. After an error, that stays as it was.
type check struct {
	event string
	look  func(context.Context) (finding, error)
}

func (w *Watcher) checks() []check {
	return []check{
		{"store-nearly-full", w.lookAtMemory},
		{"store-refusing", w.lookAtRefusals},
		{"database-down", w.lookAtDatabase},
		{"database-nearly-full", w.lookAtDatabaseDisk},
		{"history-dropped", w.lookAtDropped}, // which reads what the next two judge
		{"history-shortened", w.lookAtShortened},
		{"history-behind", w.lookAtUncopied},
		{"backup-failed", w.lookAtBackups},
	}
}

func (w *Watcher) lookAtStore(ctx context.Context) (finding, error) {
	if err := w.Store.Probe(ctx); err != nil {
		return finding{Summary: "The store does not answer, so nothing is accepted or delivered", Example: fmt.Sprintf("on %s: %v", w.Node, err)}, nil
	}
	return finding{}, nil
}

func (w *Watcher) lookAtMemory(ctx context.Context) (found finding, err error) {
	for _, server := range w.Store.ServerStats(ctx, w.Store.Apps()...) {
		switch {
		case server.IsCache:
		case !server.Up:
			err = errUnknown
		case server.MaxMemory > 0 && float64(server.UsedMemory) > nearlyFull*float64(server.MaxMemory):
			return finding{
				Summary: "The store's memory is nearly full",
				Example: fmt.Sprintf("%s of %s is in use", humanize.IBytes(uint64(server.UsedMemory)), humanize.IBytes(uint64(server.MaxMemory))),
			}, nil
		}
	}
	return found, err
}

// lookAtRefusals finds a store that is out of memory or disk, or cannot keep a message safe.
func (w *Watcher) lookAtRefusals(context.Context) (found finding, _ error) {
	for _, app := range w.Store.Apps() {
		if reason := app.StoreBlocked(); reason != nil {
			found = finding{"The store is refusing new messages", found.Count + 1, fmt.Sprintf("app %s: %v", app.Name(), reason)}
		}
	}
	return found, nil
}

func (w *Watcher) lookAtDatabase(ctx context.Context) (finding, error) {
	database := history.ReadDatabase(ctx, w.Store)
	if w.history.isDatabaseDown = database != nil && !database.Up; w.history.isDatabaseDown {
		return finding{Summary: "The database does not answer; messages are still delivered, and their history waits in the store"}, nil
	}
	return finding{}, nil
}

func (w *Watcher) lookAtDatabaseDisk(context.Context) (finding, error) {
	if w.DatabaseIsFull() {
		return finding{Summary: "The database's disk is nearly full, so history and dead letters wait in the store"}, nil
	}
	return finding{}, nil
}
