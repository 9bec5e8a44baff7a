package store

import (
	"fmt"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/duepost/duepost/internal/redisx"
)

func TestATrendPutsEachCountInItsPeriod(t *testing.T) {
	t.Parallel()
	f, ctx := newFixture(t), t.Context()
	start := must(f.Now(ctx)).Truncate(time.Minute).Add(-35 * time.Minute)
	assert.Equal(t, make([]Tally, 4), must(f.Trend(ctx, start, 10*time.Minute, 4)))
	for _, snapshot := range []struct{ minute, published int64 }{{-1, 0}, {0, 100}, {9, 101}, {20, 103}} {
		id, totals := fmt.Sprint(start.UnixMilli()+snapshot.minute*60_000, "-0"), redisx.Encode([]string{"published", fmt.Sprint(snapshot.published)})
		require.NoError(t, f.redis().XAdd(ctx, &redis.XAddArgs{Stream: f.Key("tallies"), ID: id, Values: []any{"tally", totals}}).Err())
	}
	require.NoError(t, f.redis().HSet(ctx, f.Key("tally"), "published", 110).Err())

	f.addMany(2)

	assert.Equal(t, []Tally{{Published: 3}, {}, {Published: 7}, {Published: 2}}, must(f.Trend(ctx, start, 10*time.Minute, 4)))
}
