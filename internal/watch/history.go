package watch

import (
	"context"
	"fmt"
	"time"

	"github.com/duepost/duepost/internal/apps"
	"github.com/duepost/duepost/internal/history"
	"github.com/duepost/duepost/internal/message"
)

const (
	// appsPerLook bounds what a look costs the store, however many apps there are.
	appsPerLook = 100
	// dropping is how long after the newest event that was lost history counts as being dropped.
	dropping = time.Hour
	// farBehind is many times the longest that history waits to be copied.
	farBehind = 5 * time.Minute
)

// historyLooks is the latest that is known of each app's history.
type historyLooks struct {
	reaches        apps.Local[*appReach]
	next           int
	isDatabaseDown bool
}

type appReach struct {
	history.Reach
	isRead bool
	// droppedAt is when more was last seen to have been dropped.
	droppedAt time.Time
}

// readReaches reads the next apps in turn, and asks nothing of the database.
func (w *Watcher) readReaches(ctx context.Context) error {
	var database *history.Database
	if w.Store.Database() != nil {
		database = new(history.Database)
	}
	all := w.Store.Apps()
	for range min(len(all), appsPerLook) {
		w.history.next = (w.history.next + 1) % len(all)
		app := all[w.history.next]
		reach, err := history.ReadReach(ctx, app, w.HistoryRetention, database)
		if err != nil {
			return err
		}
		known := w.history.reaches.Of(app)
		if !known.isRead {
			known.droppedAt = reach.Dropped.To
		} else if reach.DroppedEver > known.DroppedEver {
			known.droppedAt = time.Now()
		}
		known.Reach, known.isRead = reach, true
	}
	return nil
}

// findInApps counts the apps of which describe has something to say.
func (w *Watcher) findInApps(summary string, describe func(*appReach) string) (found finding, err error) {
	for _, app := range w.Store.Apps() {
		if reach := w.history.reaches.Of(app); !reach.isRead {
			err = errUnknown
		} else if text := describe(reach); text != "" {
			found = finding{summary, found.Count + 1, fmt.Sprintf("app %s: %s", app.Name(), text)}
		}
	}
	if found.Count > 0 {
		return found, nil
	}
	return found, err
}

func (w *Watcher) lookAtDropped(ctx context.Context) (finding, error) {
	if err := w.readReaches(ctx); err != nil {
		return finding{}, err
	}
	return w.findInApps("History is being dropped before the database has it, to keep the store from filling", func(reach *appReach) string {
		if time.Since(reach.droppedAt) > dropping {
			return ""
		}
		return fmt.Sprintf("%d events from %s to %s", reach.Dropped.Events, moment(reach.Dropped.From), moment(reach.Dropped.To))
	})
}

func (w *Watcher) lookAtShortened(context.Context) (finding, error) {
	summary := "For lack of room, history is kept for less than HISTORY_RETENTION, " + message.FormatDuration(w.HistoryRetention)
	return w.findInApps(summary, func(reach *appReach) string {
		if !reach.IsShortened {
			return ""
		}
		return "complete only since " + moment(reach.Cut)
	})
}

// lookAtUncopied finds a database that answers but takes no writes, as PostgreSQL on a full disk does.
func (w *Watcher) lookAtUncopied(context.Context) (finding, error) {
	if w.history.isDatabaseDown || w.DatabaseIsFull() { // which have notices of their own
		return finding{}, errUnknown
	}
	return w.findInApps("History is not reaching the database", func(reach *appReach) string {
		if reach.UncopiedSince.IsZero() || time.Since(reach.UncopiedSince) < farBehind {
			return ""
		}
		return "waiting since " + moment(reach.UncopiedSince)
	})
}

func moment(t time.Time) string {
	return t.UTC().Format(time.RFC3339)
}
