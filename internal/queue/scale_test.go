package queue_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/duepost/duepost/internal/history"
	"github.com/duepost/duepost/internal/message"
	"github.com/duepost/duepost/internal/queue"
	"github.com/duepost/duepost/internal/redisx"
	"github.com/duepost/duepost/internal/testkit/fixture"
)

func TestTwentyThousandAtOnceAreHandledInBoundedScripts(t *testing.T) {
	t.Parallel()
	f, meter := fixture.NewMetered(t)
	ctx := t.Context()
	f.AddMany(20_000, fixture.Delayed(time.Hour), fixture.InQueue("q"))
	// Bring the hour forward for all of them.
	require.NoError(t, f.Redis().ZUnionStore(ctx, f.Key("timers"), &redis.ZStore{Keys: []string{f.Key("timers")}, Weights: []float64{0}}).Err())
	f.Redis().AddHook(meter)

	for must(queue.PromoteTimers(ctx, f.App)) != redisx.Never {
		require.Less(t, meter.Most, 1000)
	}
	require.EqualValues(t, 20_000, f.Redis().XLen(ctx, f.Key("ready")).Val())
	f.ClaimAll()
	assert.Equal(t, 20_000, must(queue.CancelMatching(ctx, f.App, message.Filter{})))
	f.ForgetHistory()

	assert.Less(t, meter.Most, 1000, "commands in one script")
	assert.Less(t, meter.MostBytes, 256<<10, "bytes written by one script")
}

func TestFindingAMessagesPastCostsTheSameInALongHistory(t *testing.T) {
	t.Parallel()
	f, meter := fixture.NewMetered(t)
	id := f.Add()
	f.DeliverAll()
	f.Redis().AddHook(meter)
	cost := func() int {
		meter.Commands = 0
		require.Len(t, must(history.Events(t.Context(), f.App, queue.Query{Count: 10, Filter: message.Filter{MessageIDs: []string{id}}})).Items, 3)
		return meter.Commands
	}

	f.AddMany(1000)
	cost() // loads the script
	short := cost()
	f.AddMany(99_000)

	assert.Equal(t, short, cost())
}

func BenchmarkFindingAMessagesPast(b *testing.B) {
	for _, entries := range []int{1000, 100_000} {
		b.Run(fmt.Sprint(entries, "-entries"), func(b *testing.B) {
			f := fixture.New(b)
			id := f.Add()
			f.DeliverAll()
			for range entries {
				f.Add() // one at a time, so that each is an entry of its own
			}
			for b.Loop() {
				must(history.Events(b.Context(), f.App, queue.Query{Count: 10, Filter: message.Filter{MessageIDs: []string{id}}}))
			}
		})
	}
}

func TestAfterRetentionKeysAndMemoryAreBackWhereTheyBegan(t *testing.T) {
	t.Parallel()
	f, meter := fixture.NewMetered(t)
	ctx := t.Context()
	used := func() int {
		info := meter.Server.Info(ctx, "memory").Val()
		return fixture.InfoNumber(info, "used_memory") - fixture.InfoNumber(info, "mem_clients_normal") - fixture.InfoNumber(info, "mem_aof_buffer")
	}
	cycle := func(count int) (peak int) {
		f.AddMany(count, fixture.WithBody(make([]byte, 256)))
		f.AddMany(count/20, fixture.WithBody(make([]byte, 64<<10)))
		f.AddMany(count/20, fixture.UnderFlow(message.Flow{Key: "k", Parallelism: 50, Period: time.Second}))
		f.DeliverAll()
		peak = used()
		f.ForgetHistory()
		return peak
	}
	cycle(20) // loads the scripts
	start := used()

	peak := cycle(10_000)

	f.RequireNothingLeft()
	// Redis frees some memory, and counts its clients' buffers, in the background.
	assert.EventuallyWithT(t, func(c *assert.CollectT) {
		assert.Less(c, used()-start, (peak-start)/20)
	}, 30*time.Second, 10*time.Millisecond)
}
