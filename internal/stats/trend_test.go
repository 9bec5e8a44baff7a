package stats_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/duepost/duepost/internal/redisx"
	"github.com/duepost/duepost/internal/stats"
	"github.com/duepost/duepost/internal/testkit/fixture"
)

func TestATrendPutsEachCountInItsPeriod(t *testing.T) {
	t.Parallel()
	f, ctx := fixture.New(t), t.Context()
	start := must(f.Now(ctx)).Truncate(time.Minute).Add(-35 * time.Minute)
	assert.Equal(t, make([]stats.Counts, 4), must(stats.Trend(ctx, f.App, start, 10*time.Minute, 4)))
	for _, snapshot := range []struct{ minute, published int64 }{{-1, 0}, {0, 100}, {9, 101}, {20, 103}} {
		id, totals := fmt.Sprint(start.UnixMilli()+snapshot.minute*60_000, "-0"), redisx.Encode([]string{"published", fmt.Sprint(snapshot.published)})
		require.NoError(t, f.Redis().XAdd(ctx, &redis.XAddArgs{Stream: f.Key("tallies"), ID: id, Values: []any{"tally", totals}}).Err())
	}
	require.NoError(t, f.Redis().HSet(ctx, f.Key("tally"), "published", 110).Err())

	f.AddMany(2)

	assert.Equal(t, []stats.Counts{{Published: 3}, {}, {Published: 7}, {Published: 2}}, must(stats.Trend(ctx, f.App, start, 10*time.Minute, 4)))
}
