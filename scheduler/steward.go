package scheduler

import (
	"cmp"
	"context"
	"log/slog"
	"math"
	"time"

	"github.com/duepost/duepost/internal/apps"
	"github.com/duepost/duepost/internal/loop"
)

const (
	// A node surveys again once it has written this part of the room that is left.
	surveysPerHeadroom = 8
	minWriteAllowance  = 64 << 10
	// refusingPoll is short so that publishing resumes soon after it can.
	refusingPoll = 200 * time.Millisecond
)

// steward watches the store's room and safety. As room runs out it has responses
// cut, history trimmed, and then publishing refused; nothing accepted is dropped.
type steward struct {
	store    *apps.Store
	freeDisk func() (int64, error)
	trimmers map[*apps.App]*trimmer
	log      *slog.Logger
}

func (s *steward) round(ctx context.Context) (time.Duration, error) {
	primaries, unreachable := s.store.ReadMemory(ctx)
	sleep, headroom := loop.Poll, int64(math.MaxInt64)
	for app, err := range unreachable {
		s.refuse(app, err) // which spares each publish the wait for a timeout
		sleep = refusingPoll
	}
	for _, primary := range primaries {
		diskLeft, diskFull := s.checkDisk(ctx, primary)
		headroom = min(headroom, diskLeft, (primary.MaxMemory-primary.UsedMemory)/2)

		ofLargest, ofOthers := historyLimits(primary, diskLeft)
		for _, tenant := range primary.Apps {
			limit := ofOthers
			if isAmongLargest(primary, tenant) {
				limit = ofLargest
			}
			s.trimmers[tenant.App].limitHistory(limit, tenant.History)
			tenant.App.LimitResponses(responseRoom(primary, tenant, diskLeft))
			refusal := cmp.Or(tenant.Unsafe, diskFull, memoryRefusal(primary, tenant))
			s.refuseValues(tenant.App, cmp.Or(diskFull, valuesRefusal(primary)))
			if s.refuse(tenant.App, refusal); refusal != nil {
				sleep = refusingPoll
			}
		}
	}
	s.store.SignalFillingAfter(max(headroom/surveysPerHeadroom, minWriteAllowance))
	return sleep, nil
}

// checkDisk returns the bytes above the reserve, or why there are none.
func (s *steward) checkDisk(ctx context.Context, primary *apps.Primary) (int64, error) {
	if s.freeDisk == nil {
		return math.MaxInt64, nil
	}
	free, err := s.freeDisk()
	if err != nil {
		return math.MaxInt64, nil // a disk that is gone stops Redis, and that is reported
	}
	refusal := diskRefusal(primary, free)
	// Deleting frees no disk until the log is rewritten.
	if refusal != nil && primary.LogBytes > 2*primary.UsedMemory && free > primary.UsedMemory {
		primary.CompactLog(ctx)
	}
	return free - diskReserve(primary), refusal
}

func (s *steward) refuse(app *apps.App, reason error) {
	if !app.BlockPublishes(reason) {
		return
	}
	if reason != nil {
		s.log.Error("refusing new messages", "app", app.Name(), "reason", reason)
	} else {
		s.log.Info("accepting new messages again", "app", app.Name())
	}
}

func (s *steward) refuseValues(app *apps.App, reason error) {
	if app.BlockValues(reason) && reason != nil {
		s.log.Error("refusing writes to durable keys", "app", app.Name(), "reason", reason)
	}
}
