package backup

import (
	"context"
	"errors"
	"sync/atomic"
	"time"

	"github.com/duepost/duepost/internal/apps"
	"github.com/duepost/duepost/internal/cron"
	"github.com/duepost/duepost/internal/redisx"
)

const (
	// overdueAfter leaves a large backup the time to finish.
	overdueAfter = time.Hour
	// catchUpTime is what a node that has just started gets to make up a missed backup.
	catchUpTime = 5 * time.Minute
)

// Plan is where and when a node makes backups.
type Plan struct {
	// Location holds no credentials.
	Location string
	Cron     *cron.Schedule
	// Since is when the node started.
	Since time.Time
}

var plans apps.Shared[atomic.Pointer[Plan]]

// SetPlan says whose Status this node reads and saves.
func SetPlan(store *apps.Store, plan Plan) { plans.Of(store).Store(&plan) }

// Status is how the scheduled backups are going. Each location has its own, which all nodes share.
type Status struct {
	// Plan is nil if this node makes no backups, and the rest is then zero.
	Plan *Plan `msgpack:"-"`
	// LastGood is when the newest checked backup began, or zero if there is none.
	LastGood time.Time `msgpack:"last_good"`
	Bytes    int64     `msgpack:"bytes"`
	// Failure is what went wrong in the last attempt, or empty. It is for the operator, not for apps.
	Failure  string    `msgpack:"failure"`
	FailedAt time.Time `msgpack:"failed_at"`
	// Failures counts the attempts that have failed in a row.
	Failures int `msgpack:"failures"`
}

// ReadStatus returns the last good backup and the last failure.
func ReadStatus(ctx context.Context, store *apps.Store) (Status, error) {
	status := Status{Plan: plans.Of(store).Load()}
	if status.Plan == nil {
		return status, nil
	}
	packed, err := store.Server().Do(ctx, "GET", status.key(store)).Text()
	if errors.Is(err, redisx.ErrNotFound) {
		return status, nil
	} else if err == nil && !store.Server().Readable("backup status", status.Plan.Location, packed, &status) {
		status = Status{Plan: status.Plan}
	}
	return status, err
}

// A full store is still backed up, and must remember that it was.
var saveStatus = redisx.NewSource("#!lua flags=allow-oom\nreturn redis.call('SET', KEYS[1], ARGV[1])")

// Save records a status that ReadStatus gave. The caller holds the lock on backups.
func (s Status) Save(ctx context.Context, store *apps.Store) error {
	_, err := store.Server().Conn().Run(ctx, saveStatus, []string{s.key(store)}, redisx.Encode(s))
	return err
}

func (s Status) key(store *apps.Store) string { return store.Server().Key("backup:" + s.Plan.Location) }

// Due is when the next backup should begin, which may be past. It needs a Plan.
func (s Status) Due() time.Time {
	if s.LastGood.IsZero() {
		return s.Plan.Since
	}
	return s.Plan.Cron.Next(s.LastGood)
}

// IsOverdue reports whether a backup has been due for over an hour.
func (s Status) IsOverdue() bool {
	return s.Plan != nil && time.Since(s.Due()) > overdueAfter && time.Since(s.Plan.Since) > catchUpTime
}
