package watch

import (
	"context"
	"fmt"
	"time"

	"github.com/duepost/duepost/internal/backup"
)

// lookAtBackups has one event for both, as backups that fail soon become overdue.
func (w *Watcher) lookAtBackups(ctx context.Context) (finding, error) {
	status, err := backup.ReadStatus(ctx, w.Store)
	if err != nil || status.Plan == nil {
		return finding{}, err
	}
	lastGood := "there is no good one"
	if !status.LastGood.IsZero() {
		lastGood = "the last good one is from " + moment(status.LastGood)
	}
	switch {
	case status.Failure != "":
		return finding{fmt.Sprintf("A backup to %s failed; %s", status.Plan.Location, lastGood), int64(status.Failures), status.Failure}, nil
	case status.IsOverdue():
		return finding{Summary: fmt.Sprintf("A backup to %s is overdue; %s", status.Plan.Location, lastGood)}, nil
	case time.Since(status.Due()) > 0:
		return finding{}, errUnknown // a restart gives one that is overdue more time, but does not end it
	}
	return finding{}, nil
}
