package store

import (
	"context"
	"strconv"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/duepost/duepost/internal/store/conn"
)

// Trend returns what happened in each of count periods of whole minutes, the
// first beginning at start. The store keeps a day of them.
func (a *App) Trend(ctx context.Context, start time.Time, period time.Duration, count int) ([]Tally, error) {
	pipe := conn.Client(a.store.redis).TxPipeline()
	minutes := pipe.XRange(ctx, a.key("tallies"), strconv.FormatInt(start.UnixMilli(), 10), "+")
	current := pipe.HGetAll(ctx, a.key("tally"))
	if _, err := pipe.Exec(ctx); err != nil {
		return nil, a.store.classify(err)
	}

	var pairs []string
	for name, value := range current.Val() {
		pairs = append(pairs, name, value)
	}
	// Each period's count is the difference between its first snapshot and the next period's.
	trend, later := make([]Tally, count), newTally(pairs)
	entries := minutes.Val()
	periodOf := func(entry redis.XMessage) int { return min(int(entryTime(entry.ID).Sub(start)/period), count-1) }
	for i := len(entries) - 1; i >= 0; i-- {
		if i > 0 && periodOf(entries[i-1]) == periodOf(entries[i]) {
			continue
		}
		if !a.readable("snapshot", entries[i].ID, field(entries[i], "tally"), &pairs) || len(pairs)%2 != 0 {
			continue
		}
		earlier := newTally(pairs)
		later.Add(&earlier, -1)
		trend[periodOf(entries[i])], later = later, earlier
	}
	return trend, nil
}
