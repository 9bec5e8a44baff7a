package metrics

import (
	"context"
	"math"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/duepost/duepost/internal/apps"
	"github.com/duepost/duepost/internal/backup"
)

func reportBackup(ctx context.Context, out chan<- prometheus.Metric, store *apps.Store) error {
	status, err := backup.ReadStatus(ctx, store)
	if err != nil {
		return err
	}
	age := math.Inf(1)
	if !status.LastGood.IsZero() {
		age = secondsSince(status.LastGood)
	}
	r := reporter{out: out}
	r.gauge("backup_age_seconds", "The age of the last good backup, or +Inf if there is none.", age)
	r.gauge("backup_failing", "1 while the last attempt at a backup has failed, or one is over an hour late.", oneIf(status.Failure != "" || status.IsOverdue()))
	return nil
}
