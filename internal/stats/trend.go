package stats

import (
	"context"
	"time"

	"github.com/duepost/duepost/internal/apps"
	"github.com/duepost/duepost/internal/redisx"
)

// Trend returns what happened in each of count periods of whole minutes, the
// first beginning at start. The store keeps a day of them.
func Trend(ctx context.Context, app *apps.App, start time.Time, period time.Duration, count int) ([]Counts, error) {
	replies, err := app.Snapshot(ctx, redisx.Command{"XRANGE", app.Key("tallies"), start.UnixMilli(), "+"}, redisx.Command{"HGETALL", app.Key("tally")})
	if err != nil {
		return nil, err
	}
	entries, _ := replies[0].Entries()
	pairs, _ := replies[1].Strings()

	// Each period's count is the difference between its first snapshot and the next period's.
	trend, later := make([]Counts, count), newCounts(pairs)
	periodOf := func(entry redisx.Entry) int { return min(int(redisx.EntryTime(entry.ID).Sub(start)/period), count-1) }
	for i := len(entries) - 1; i >= 0; i-- {
		if i > 0 && periodOf(entries[i-1]) == periodOf(entries[i]) {
			continue
		}
		if !app.Readable("snapshot", entries[i].ID, entries[i].Field("tally"), &pairs) || len(pairs)%2 != 0 {
			continue
		}
		earlier := newCounts(pairs)
		later.Add(&earlier, -1)
		trend[periodOf(entries[i])], later = later, earlier
	}
	return trend, nil
}
