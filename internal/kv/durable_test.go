package kv_test

import (
	"context"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/duepost/duepost/internal/kv"
	"github.com/duepost/duepost/internal/redisx"
	"github.com/duepost/duepost/internal/testkit/fixture"
)

func runCommands(f *fixture.Fixture, commands ...[]string) []kv.Result {
	return must(kv.Session{Space: kv.Durable(f.App)}.Pipeline(f.T.Context(), commands))
}

func runCommand(f *fixture.Fixture, command ...string) any {
	f.T.Helper()
	result := runCommands(f, command)[0]
	require.NoError(f.T, result.Err)
	return result.Reply
}

func indexedValues(f *fixture.Fixture) []string {
	return must(f.Redis().SMembers(f.T.Context(), f.Key("kv-index")).Result())
}

func TestListingKeysCostsTheSameBehindABacklog(t *testing.T) {
	t.Parallel()
	f, meter := fixture.NewMetered(t)
	runCommands(f, []string{"SET", "page:1", "v"}, []string{"SET", "user:1", "v"})
	f.Redis().AddHook(meter)
	cost := func() int {
		meter.Commands = 0
		require.Equal(t, []any{"page:1"}, runCommand(f, "KEYS", "page:*"))
		return meter.Commands
	}
	cost() // loads the script
	idle := cost()

	f.AddMany(10_000, fixture.Delayed(time.Hour))

	assert.Equal(t, idle, cost())
	assert.NotContains(t, meter.Server.Info(t.Context(), "commandstats").Val(), "cmdstat_keys", "one command, but it walks every key")
}

// callCounter counts the calls that a client makes, each of which is a round trip.
type callCounter struct {
	fixture.SendTwice
	calls atomic.Int64
}

func (c *callCounter) ProcessHook(next redis.ProcessHook) redis.ProcessHook {
	return func(ctx context.Context, cmd redis.Cmder) error {
		if cmd.Name() != "hello" && cmd.Name() != "client" {
			c.calls.Add(1)
		}
		return next(ctx, cmd)
	}
}

func TestAPipelineOfAHundredIsOneRoundTrip(t *testing.T) {
	t.Parallel()
	f, counter := fixture.New(t), &callCounter{}
	runCommand(f, "DEL", "n") // loads the script
	f.Redis().AddHook(counter)

	results := runCommands(f, slices.Repeat([][]string{{"INCR", "n"}, {"GET", "n"}}, 50)...)

	assert.Equal(t, kv.Result{Reply: "50"}, results[99])
	assert.EqualValues(t, 1, counter.calls.Load())
}

func TestKeysThatAreGoneLeaveTheIndex(t *testing.T) {
	t.Parallel()
	f, ctx := fixture.New(t), t.Context()
	runCommands(f, []string{"SET", "kept", "v"}, []string{"SET", "deleted", "v"}, []string{"HSET", "emptied", "f", "v"})
	runCommands(f, []string{"DEL", "deleted"}, []string{"HDEL", "emptied", "f"}, []string{"SET", "never", "v", "XX"})
	require.Equal(t, []string{"kept"}, indexedValues(f))

	var writes [][]string
	var keys []string
	for i := range kv.MaxCommands {
		writes, keys = append(writes, []string{"SET", strconv.Itoa(i), "v", "PX", "1"}), append(keys, kv.Durable(f.App).Prefix()+strconv.Itoa(i))
	}
	runCommands(f, writes...)
	require.Eventually(t, func() bool { return must(f.Redis().Exists(ctx, keys...).Result()) == 0 }, time.Minute, time.Millisecond)
	require.Greater(t, len(indexedValues(f)), kv.MaxCommands/2)

	cursor, more, err := kv.Sweep(ctx, f.App, "0")
	assert.True(t, more, "a page of expired keys calls for another at once")
	for err == nil && cursor != "0" {
		cursor, _, err = kv.Sweep(ctx, f.App, cursor)
	}
	require.NoError(t, err)
	assert.Equal(t, []string{"kept"}, indexedValues(f))

	runCommand(f, "DEL", "kept")
	f.RequireNothingLeft()
}

func TestAWriteToAKeySentTwiceCountsOnce(t *testing.T) {
	t.Parallel()
	f := fixture.New(t)
	f.Redis().AddHook(fixture.SendTwice{})
	const fixedLimit = "b2efc02798c8e9b471a10f9b1d5745db89923ff3"

	assert.EqualValues(t, 1, runCommand(f, "INCR", "n"))
	assert.Equal(t, "1", runCommand(f, "GETDEL", "n"))
	assert.Equal(t, "OK", runCommand(f, "SET", "lock", "mine", "NX"))
	assert.Equal(t, []any{int64(1), int64(5)}, runCommand(f, "EVALSHA", fixedLimit, "1", "limit", "5", "600000", "1"))
}

func TestWhileValuesAreRefusedTheyCanBeReadAndRemoved(t *testing.T) {
	t.Parallel()
	f := fixture.New(t)
	runCommands(f, []string{"SET", "n", "1"}, []string{"HSET", "h", "f", "1"}, []string{"ZADD", "z", "1", "m"})

	f.BlockValues(redisx.ErrFull)

	for _, command := range []string{
		"SET n 2", "SETEX n 9 2", "INCR n", "INCRBY n 2", "DECR n", "DECRBY n 2", "HSET h g 1", "HINCRBY h g 1", "ZADD z 1 n", "ZINCRBY z 1 n",
	} {
		assert.ErrorContains(t, runCommands(f, strings.Fields(command))[0].Err, "OOM", command)
	}
	assert.Equal(t, "1", runCommand(f, "GET", "n"))
	for _, command := range []string{"EXPIRE n 600", "DEL n", "HDEL h f", "ZREM z m"} {
		assert.EqualValues(t, 1, runCommand(f, strings.Fields(command)...), command)
	}
	assert.Equal(t, f.Add(), f.ClaimOne().ID)
}

// The first release refuses an export with an item that it does not know, but would
// store any "value" that is neither a string nor a hash as a sorted set.
func TestListsAndSetsAreExportedAsAKindOfTheirOwn(t *testing.T) {
	t.Parallel()
	f := fixture.New(t)
	runCommands(f, []string{"RPUSH", "list", "a", "1"}, []string{"SADD", "set", "a", "1"}, []string{"ZADD", "zset", "1", "a"})

	kinds := map[any]string{}
	for _, packed := range f.ExportAll(nil) {
		var item map[string]map[string]any
		require.NoError(t, redisx.Decode(packed, &item))
		for kind, fields := range item {
			if fields["parts"] != nil {
				kinds[fields["name"]] = kind
			}
		}
	}
	assert.Equal(t, map[any]string{"list": "list_or_set", "set": "list_or_set", "zset": "value"}, kinds)
}

func TestDurableKeysSurviveAnExport(t *testing.T) {
	t.Parallel()
	f, ctx := fixture.New(t), t.Context()
	var pairs []string
	for i := range 1500 {
		pairs = append(pairs, strconv.FormatFloat(float64(i)/7, 'g', -1, 64), "\xff"+strconv.Itoa(i))
	}
	runCommand(f, "SET", "{odd}:*\xff", "\x00\xff")
	runCommand(f, "SET", "empty", "")
	runCommand(f, "SET", "large", strings.Repeat("x", kv.MaxValueBytes), "EX", "3600")
	runCommand(f, append([]string{"HSET", "hash"}, pairs...)...)
	runCommand(f, append([]string{"ZADD", "zset", "-inf", "last"}, pairs...)...)
	runCommand(f, append([]string{"RPUSH", "list", "", ""}, pairs...)...)
	runCommand(f, append([]string{"SADD", "set"}, pairs...)...)
	runCommand(f, "PFADD", "hll", "a", "b")
	runCommand(f, "GEOADD", "geo", "13.361389", "38.115556", "Palermo")
	runCommand(f, "EXPIRE", "list", "8000")
	runCommand(f, "EXPIRE", "hash", "7200")
	runCommand(f, "EXPIRE", "zset", "9000")
	for i := range 2 * redisx.ScriptLimit.Count {
		runCommand(f, "INCRBY", "counter:"+strconv.Itoa(i), strconv.Itoa(i))
	}
	contents := func(f *fixture.Fixture) map[any][]any {
		all, client := map[any][]any{}, f.Redis()
		for _, name := range runCommand(f, "KEYS", "*").([]any) {
			key := kv.Durable(f.App).Prefix() + name.(string)
			// Each type answers one of these reads, and gives nothing to the others.
			all[name] = []any{
				client.Get(ctx, key).Val(), client.HGetAll(ctx, key).Val(), client.ZRangeWithScores(ctx, key, 0, -1).Val(),
				client.LRange(ctx, key, 0, -1).Val(), client.SMembersMap(ctx, key).Val(), must(client.PExpireTime(ctx, key).Result()),
			}
		}
		return all
	}

	restored := contents(f.CopyOf(nil))

	require.Len(t, restored, 9+2*redisx.ScriptLimit.Count)
	assert.Equal(t, contents(f), restored)
}
