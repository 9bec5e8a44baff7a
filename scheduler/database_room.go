package scheduler

import (
	"cmp"
	"context"
	"math"
	"sync/atomic"
)

const (
	// defaultHistoryBytes is the limit for a database whose disk cannot be seen.
	defaultHistoryBytes = 10 << 30

	// The margin is the disk that history leaves free above the store's reserve: a share
	// of what would be free with no database. Dead letters may take half of it.
	marginShare = 0.2
	minMargin   = 4 * minDiskReserve
)

// DatabaseDisk is the disk of a SQLite file.
type DatabaseDisk struct {
	Free func() (int64, error)
	// HasStore means that the embedded store's files are on it too.
	HasStore bool
}

// databaseRoom is what the scheduler last knew of that disk.
type databaseRoom struct {
	storeReserve, databaseBytes atomic.Int64
	isFull                      atomic.Bool
}

// spareDisk returns the bytes above the store's reserve, and the margin to keep of them.
func (s *Scheduler) spareDisk() (spare, margin int64, err error) {
	spare, err = s.DatabaseDisk.Free()
	if s.DatabaseDisk.HasStore {
		spare -= max(s.room.storeReserve.Load(), minDiskReserve)
	}
	return spare, max(int64(marginShare*float64(spare+s.room.databaseBytes.Load())), minMargin), err
}

// historyBudget is the most that the history of all apps may take, which now has these sizes.
func (s *Scheduler) historyBudget(ctx context.Context, sizes []int64) (int64, error) {
	budget := s.Retention.HistoryBytes
	if s.DatabaseDisk == nil {
		return cmp.Or(budget, defaultHistoryBytes), nil
	}
	onDisk, err := s.Store.Database().Size(ctx)
	if err != nil {
		return 0, err
	}
	s.room.databaseBytes.Store(onDisk)
	affords, margin, err := s.spareDisk()
	for _, size := range sizes {
		affords += size
	}
	return min(cmp.Or(budget, math.MaxInt64), affords-margin), err
}

// databaseHasRoom reports whether more may be moved to the database. What may not waits in the store.
func (s *Scheduler) databaseHasRoom() bool {
	spare, margin, err := s.spareDisk()
	needed := margin / 2
	if s.room.isFull.Load() {
		needed += margin / 8 // so that the log does not flap
	}
	isFull := err == nil && spare < needed // a disk that is gone fails the write, and that is reported
	s.room.isFull.Store(isFull)
	return !isFull
}

// DatabaseIsFull reports whether the database's disk is too full for more to be moved there.
func (s *Scheduler) DatabaseIsFull() bool {
	return s.DatabaseDisk != nil && !s.databaseHasRoom()
}
