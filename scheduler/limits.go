package scheduler

import (
	"cmp"
	"context"
	"math"

	"github.com/duepost/duepost/internal/apps"
)

// applyLimits keeps a primary from filling. As memory runs out it has responses cut,
// history trimmed, and then publishing blocked; nothing accepted is dropped. It
// returns the bytes that are left to write, and whether any app is blocked.
func (s *Scheduler) applyLimits(ctx context.Context, primary *apps.Primary) (headroom int64, blocked bool) {
	diskLeft, diskFull := s.checkDisk(ctx, primary)
	m := measure(primary)
	ofLargest, ofOthers := m.historyLimits(diskLeft)
	valuesFull := cmp.Or(diskFull, m.valuesError())
	for _, tenant := range primary.Apps {
		app, limit := tenant.App, ofOthers
		if m.isAmongLargest(tenant) {
			limit = ofLargest
		}
		limit = min(limit, max(app.QuotaLeft(), 0))
		if s.states.Of(app).historyLimit.Store(limit); tenant.History > limit {
			app.MarkActive()
			s.history.After(app, 0)
		}
		app.LimitResponses(min(m.responseLimit(tenant, diskLeft), responseQuota(app)))
		if app.BlockValues(valuesFull) && valuesFull != nil {
			s.Log.Error("refusing writes to durable keys", "app", app.Name(), "reason", valuesFull)
		}
		reason := cmp.Or(tenant.Unsafe, diskFull, m.publishError(tenant))
		s.block(app, reason)
		blocked = blocked || reason != nil
	}
	return min(diskLeft, (primary.MaxMemory-primary.UsedMemory)/2), blocked
}

// responseQuota lets responses take an app to twice its quota, so that one that is full
// of failing messages can still see why they fail.
func responseQuota(app *apps.App) int64 {
	return max(app.QuotaLeft()+app.Quotas().StoreBytes, 0)
}

// checkDisk returns the bytes above the reserve, or why there are none.
func (s *Scheduler) checkDisk(ctx context.Context, primary *apps.Primary) (int64, error) {
	if s.FreeDisk == nil {
		return math.MaxInt64, nil
	}
	s.room.storeReserve.Store(diskReserve(primary))
	free, err := s.FreeDisk()
	if err != nil {
		return math.MaxInt64, nil // a disk that is gone stops Redis, and that is reported
	}
	full := diskError(primary, free)
	// Deleting frees no disk until the log is rewritten.
	if full != nil && primary.LogBytes > 2*primary.UsedMemory && free > primary.UsedMemory {
		primary.CompactLog(ctx)
	}
	return free - diskReserve(primary), full
}

func (s *Scheduler) blockAll(all []*apps.App, reason error) {
	for _, app := range all {
		s.block(app, reason)
	}
}

func (s *Scheduler) block(app *apps.App, reason error) {
	if !app.BlockPublishes(reason) {
		return
	}
	if reason != nil {
		s.Log.Error("refusing new messages", "app", app.Name(), "reason", reason)
	} else {
		s.Log.Info("accepting new messages again", "app", app.Name())
	}
}
