package stats

import (
	"context"
	"sync"
	"time"

	"github.com/duepost/duepost/internal/admin"
	"github.com/duepost/duepost/internal/apps"
	"github.com/duepost/duepost/internal/redisx"
)

// Usage is what an app holds and sends, and says nothing of its messages' content.
type Usage struct {
	// StoreBytes is what counts against the quota of that name: all of Bytes but the history.
	StoreBytes int64      `json:"storeBytes"`
	Bytes      apps.Usage `json:"bytes"`
	// Waiting counts the messages that have not ended.
	Waiting     int64 `json:"waiting"`
	DeadLetters int64 `json:"deadLetters"`
	// MessagesPerSecond is how many were accepted, on average, since the last minute began.
	MessagesPerSecond float64 `json:"messagesPerSecond"`
}

// ReadUsage costs the same however much the app holds.
func ReadUsage(ctx context.Context, app *apps.App) (Usage, error) {
	bytes, err := app.Usage(ctx)
	if err != nil {
		return Usage{}, err
	}
	since := time.Now().Truncate(time.Minute).Add(-time.Minute)
	replies, err := app.Snapshot(ctx,
		redisx.Command{"HGETALL", app.Key("tally")},
		redisx.Command{"XLEN", app.Key("dead")},
		redisx.Command{"XRANGE", app.Key("tallies"), since.UnixMilli(), "+", "COUNT", 1},
		redisx.Command{"HGET", app.Key("meta"), "dead_moved"})
	if err != nil {
		return Usage{}, err
	}
	pairs, _ := replies[0].Strings()
	counts := newCounts(pairs)
	usage := Usage{StoreBytes: bytes.Counted(), Bytes: bytes, Waiting: max(counts.unfinished(), 0)}
	held, _ := replies[1].Int()
	moved, _ := replies[3].Int() // to the database
	usage.DeadLetters = held + max(moved, 0)
	if entries, _ := replies[2].Entries(); len(entries) > 0 && app.Readable("snapshot", entries[0].ID, entries[0].Field("tally"), &pairs) && len(pairs)%2 == 0 {
		usage.MessagesPerSecond = float64(counts.Published-newCounts(pairs).Published) / time.Since(since).Seconds()
	}
	return usage, nil
}

// ReadUsages has nil for an app that this node does not serve or cannot read. It reads
// the apps together, so that a primary that is down delays a list only once.
func ReadUsages(ctx context.Context, store *apps.Store, list []admin.App) []*Usage {
	usages := make([]*Usage, len(list))
	var reading sync.WaitGroup
	for i, app := range list {
		if served := store.App(app.Name); served != nil {
			reading.Go(func() {
				if usage, err := ReadUsage(ctx, served); err == nil {
					usages[i] = &usage
				}
			})
		}
	}
	reading.Wait()
	return usages
}
