package metrics

import (
	"context"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/duepost/duepost/internal/apps"
	"github.com/duepost/duepost/internal/history"
)

func reportDatabase(out chan<- prometheus.Metric, database *history.Database) {
	if database == nil {
		return
	}
	r := reporter{out: out}
	if r.gauge("database_up", "Whether the database answers.", oneIf(database.Up)); database.Up {
		r.gauge("database_bytes", "The disk that the database takes.", float64(database.Bytes))
	}
}

func reportHistory(ctx context.Context, out chan<- prometheus.Metric, app *apps.App, retention time.Duration, database *history.Database) error {
	reach, err := history.ReadReach(ctx, app, retention, database)
	if err != nil {
		return err
	}
	r := reporter{out, prometheus.Labels{"app": app.Name()}}
	if reach.IsKnown {
		r.gauge("history_reach_seconds", "The age of the oldest event that is kept.", secondsSince(reach.Since))
	}
	r.gauge("history_shortened", "1 while history reaches less far than HISTORY_RETENTION, for lack of room.", oneIf(reach.IsShortened))
	r.gauge("history_lag_seconds", "The age of the oldest event that waits to be copied to the database.", secondsSince(reach.UncopiedSince))
	r.counter("history_dropped_events_total", "Events that were dropped before the database had them.", reach.DroppedEver)
	return nil
}

func secondsSince(t time.Time) float64 {
	if t.IsZero() {
		return 0
	}
	return max(time.Since(t), 0).Seconds()
}
