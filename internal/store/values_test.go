package store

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

	"github.com/duepost/duepost/internal/redisx"
	"github.com/duepost/duepost/internal/store/kv"
)

func (f *fixture) runCommands(commands ...[]string) []kv.Result {
	return must(kv.Session{Space: f.Values()}.Pipeline(f.t.Context(), commands))
}

func (f *fixture) runCommand(command ...string) any {
	f.t.Helper()
	result := f.runCommands(command)[0]
	require.NoError(f.t, result.Err)
	return result.Reply
}

func (f *fixture) indexedValues() []string {
	return must(f.redis().SMembers(f.t.Context(), f.Key("kv-index")).Result())
}

func TestListingKeysCostsTheSameBehindABacklog(t *testing.T) {
	t.Parallel()
	f, meter := newMeteredFixture(t)
	f.runCommands([]string{"SET", "page:1", "v"}, []string{"SET", "user:1", "v"})
	f.redis().AddHook(meter)
	cost := func() int {
		meter.commands = 0
		require.Equal(t, []any{"page:1"}, f.runCommand("KEYS", "page:*"))
		return meter.commands
	}
	cost() // loads the script
	idle := cost()

	f.addMany(10_000, delayed(time.Hour))

	assert.Equal(t, idle, cost())
	assert.NotContains(t, meter.server.Info(t.Context(), "commandstats").Val(), "cmdstat_keys", "one command, but it walks every key")
}

// callCounter counts the calls that a client makes, each of which is a round trip.
type callCounter struct {
	stutter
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
	f, counter := newFixture(t), &callCounter{}
	f.runCommand("DEL", "n") // loads the script
	f.redis().AddHook(counter)

	results := f.runCommands(slices.Repeat([][]string{{"INCR", "n"}, {"GET", "n"}}, 50)...)

	assert.Equal(t, kv.Result{Reply: "50"}, results[99])
	assert.EqualValues(t, 1, counter.calls.Load())
}

func TestKeysThatAreGoneLeaveTheIndex(t *testing.T) {
	t.Parallel()
	f, ctx := newFixture(t), t.Context()
	f.runCommands([]string{"SET", "kept", "v"}, []string{"SET", "deleted", "v"}, []string{"HSET", "emptied", "f", "v"})
	f.runCommands([]string{"DEL", "deleted"}, []string{"HDEL", "emptied", "f"}, []string{"SET", "never", "v", "XX"})
	require.Equal(t, []string{"kept"}, f.indexedValues())

	var writes [][]string
	var keys []string
	for i := range kv.MaxCommands {
		writes, keys = append(writes, []string{"SET", strconv.Itoa(i), "v", "PX", "1"}), append(keys, f.Values().Prefix()+strconv.Itoa(i))
	}
	f.runCommands(writes...)
	require.Eventually(t, func() bool { return must(f.redis().Exists(ctx, keys...).Result()) == 0 }, time.Minute, time.Millisecond)
	require.Greater(t, len(f.indexedValues()), kv.MaxCommands/2)

	cursor, more, err := f.SweepValues(ctx, "0")
	assert.True(t, more, "a page of expired keys calls for another at once")
	for err == nil && cursor != "0" {
		cursor, _, err = f.SweepValues(ctx, cursor)
	}
	require.NoError(t, err)
	assert.Equal(t, []string{"kept"}, f.indexedValues())

	f.runCommand("DEL", "kept")
	f.requireNothingLeft()
}

func TestAWriteToAKeySentTwiceCountsOnce(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	f.redis().AddHook(stutter{})
	const fixedLimit = "b2efc02798c8e9b471a10f9b1d5745db89923ff3"

	assert.EqualValues(t, 1, f.runCommand("INCR", "n"))
	assert.Equal(t, "1", f.runCommand("GETDEL", "n"))
	assert.Equal(t, "OK", f.runCommand("SET", "lock", "mine", "NX"))
	assert.Equal(t, []any{int64(1), int64(5)}, f.runCommand("EVALSHA", fixedLimit, "1", "limit", "5", "600000", "1"))
}

func TestWhileValuesAreRefusedTheyCanBeReadAndRemoved(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	f.runCommands([]string{"SET", "n", "1"}, []string{"HSET", "h", "f", "1"}, []string{"ZADD", "z", "1", "m"})

	f.RefuseValues(redisx.ErrFull)

	for _, command := range []string{
		"SET n 2", "SETEX n 9 2", "INCR n", "INCRBY n 2", "DECR n", "DECRBY n 2", "HSET h g 1", "HINCRBY h g 1", "ZADD z 1 n", "ZINCRBY z 1 n",
	} {
		assert.ErrorContains(t, f.runCommands(strings.Fields(command))[0].Err, "OOM", command)
	}
	assert.Equal(t, "1", f.runCommand("GET", "n"))
	for _, command := range []string{"EXPIRE n 600", "DEL n", "HDEL h f", "ZREM z m"} {
		assert.EqualValues(t, 1, f.runCommand(strings.Fields(command)...), command)
	}
	assert.Equal(t, f.add(), f.claimOne().ID)
}

func TestDurableKeysSurviveAnExport(t *testing.T) {
	t.Parallel()
	f, ctx := newFixture(t), t.Context()
	var pairs []string
	for i := range 1500 {
		pairs = append(pairs, strconv.FormatFloat(float64(i)/7, 'g', -1, 64), "\xff"+strconv.Itoa(i))
	}
	f.runCommand("SET", "{odd}:*\xff", "\x00\xff")
	f.runCommand("SET", "empty", "")
	f.runCommand("SET", "large", strings.Repeat("x", kv.MaxValueBytes), "EX", "3600")
	f.runCommand(append([]string{"HSET", "hash"}, pairs...)...)
	f.runCommand(append([]string{"ZADD", "zset", "-inf", "last"}, pairs...)...)
	f.runCommand("EXPIRE", "hash", "7200")
	f.runCommand("EXPIRE", "zset", "9000")
	for i := range 2 * redisx.ScriptLimit.Count {
		f.runCommand("INCRBY", "counter:"+strconv.Itoa(i), strconv.Itoa(i))
	}
	contents := func(f *fixture) map[any][]any {
		all, client := map[any][]any{}, f.redis()
		for _, name := range f.runCommand("KEYS", "*").([]any) {
			key := f.Values().Prefix() + name.(string)
			// Each type answers one of these reads, and gives nothing to the others.
			all[name] = []any{
				client.Get(ctx, key).Val(), client.HGetAll(ctx, key).Val(), client.ZRangeWithScores(ctx, key, 0, -1).Val(),
				must(client.PExpireTime(ctx, key).Result()),
			}
		}
		return all
	}

	restored := contents(f.copyOf(nil))

	require.Len(t, restored, 5+2*redisx.ScriptLimit.Count)
	assert.Equal(t, contents(f), restored)
}
