package kv_test

import (
	"cmp"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/duepost/duepost/internal/kv"
	"github.com/duepost/duepost/internal/testkit"
	"github.com/duepost/duepost/internal/testkit/fixture"
	"github.com/duepost/duepost/signing"
)

// fillLargeKeys makes keys that are just past what one request may work through.
const fillLargeKeys = `
local prefix, steps, megabyte = ARGV[1], tonumber(ARGV[2]), ("x"):rep(2 ^ 20)
for first = 0, steps, 1000 do
  local members, scored = {}, {}
  for i = 1, 1000 do
    members[i], scored[2 * i - 1], scored[2 * i] = first + i, 3479099956230698 + first + i, first + i
  end
  redis.call("SADD", prefix .. "set", unpack(members))
  redis.call("ZADD", prefix .. "zset", unpack(scored))
  for _ = 1, 10 do
    redis.call("RPUSH", prefix .. "list", unpack(members))
  end
end
for i = 1, 9 do
  redis.call("RPUSH", prefix .. "heavy", megabyte)
end
redis.call("HSET", prefix .. "hash", "f", megabyte)
redis.call("SADD", prefix .. "few", "1", "2")
return redis.call("SET", prefix .. "string", megabyte)`

func TestACommandThatWouldCostTooMuchIsRefusedBeforeItRuns(t *testing.T) {
	t.Parallel()
	server := testkit.StartRedis(t, "--busy-reply-threshold", "60000")
	patient := redis.NewClient(&redis.Options{Addr: server.Addr(), ReadTimeout: time.Minute}) // so that the script is sent once
	defer patient.Close()
	f := fixture.Open(t, server.URL(), testkit.App(t), signing.Keys{})
	prefix := kv.Durable(f.App).Prefix()
	require.NoError(t, patient.Eval(t.Context(), fillLargeKeys, nil, prefix, kv.MaxSteps).Err())

	for cause, commands := range map[string][]string{
		"the reply would be too large": {
			"SMEMBERS set", "SPOP set 10001", "SRANDMEMBER few -10001", "ZRANDMEMBER zset -9223372036854775807", "ZPOPMIN zset 10001",
			"ZMPOP 2 none zset MAX COUNT 10001", "ZREVRANGE zset 0 -1", "ZREVRANGEBYSCORE zset +inf -inf", "ZRANGE zset 0 inf BYSCORE\x00",
			"HRANDFIELD hash -9 WITHVALUES", "HMGET hash f f f f f f f f f", "LRANGE list 0 -1", "LRANGE heavy 0 -1", "RPOP heavy 9",
			"LMPOP 2 none heavy LEFT COUNT 9", "GEORADIUS_RO zset 13.36 38.11 99 km",
		},
		"would take too long": {
			"SUNION set few", "SINTERCARD 2 set set", "SDIFFSTORE new set few", "ZUNIONSTORE new 1 zset", "ZRANGESTORE new zset 0 -1",
			"COPY set new", "ZREMRANGEBYRANK zset 0 -1", "LREM list 0 7", "LPOS list 7", "LINSERT list BEFORE 7 x", "LCS string string",
			"GEOSEARCH zset FROMMEMBER 1 BYRADIUS 99 km COUNT 1", "GEORADIUSBYMEMBER zset 1 99 km STORE new",
			"GEOSEARCHSTORE new zset FROMMEMBER 1 BYBOX 99 99 km STOREDIST", "BITOP OR new" + strings.Repeat(" string", 100),
		},
		"a value may have": {
			"APPEND string x", "SETRANGE new 1048576 x", "SETBIT new 8388608 1", "BITFIELD new SET u8 #1048576 1", "BITFIELD new INCRBY u8 8388601 1",
		},
		"not a valid HyperLogLog": {"PFADD string a", "PFCOUNT new string", "PFMERGE new string"},
		"a bit field may have":    {"BITFIELD new GET i64 0"},
	} {
		for _, command := range commands {
			assert.ErrorContains(t, runCommands(f, strings.Fields(command))[0].Err, cause, command)
		}
	}
	for command, want := range map[string]int{"EXISTS new": 0, "LLEN heavy": 9, "SCARD set": kv.MaxSteps + 1000, "ZCARD zset": kv.MaxSteps + 1000} {
		assert.EqualValues(t, want, runCommand(f, strings.Fields(command)...), command)
	}

	for _, small := range []string{
		"SINTER set few", "SDIFF few set", "LRANGE list -10000 -1", "LRANGE heavy 0 6", "LPOS list 7 COUNT 0 MAXLEN 20000", "LTRIM list 0 99",
		"ZRANGEBYSCORE zset -inf +inf LIMIT 100000 5", "GEOSEARCH zset FROMMEMBER 1 BYRADIUS 99 km COUNT 1 ANY", "GEORADIUS zset 1 1 1 km",
		"SETBIT new 8388607 1", "BITCOUNT string", "HKEYS hash",
	} {
		assert.NoError(t, runCommands(f, strings.Fields(small))[0].Err, small)
	}
	runCommand(f, "ZRANGESTORE", "third", "zset", "0", strconv.Itoa(kv.MaxSteps/3))
	assert.ErrorContains(t, runCommands(f, strings.Fields("ZUNION 1 third"))[0].Err, "would take too long", "sorting is work too")
	assert.Less(t, len(runCommand(f, "SSCAN", "set", "0", "COUNT", "1000000").([]any)[1].([]any)), 2000)

	offsets := runCommands(f, slices.Repeat([][]string{strings.Fields("ZRANGEBYSCORE zset -inf +inf LIMIT 100000 1")}, 11)...)
	assert.NoError(t, offsets[9].Err)
	assert.ErrorContains(t, offsets[10].Err, "would take too long", "a request's commands share one allowance")

	var copies [][]string
	for i := range kv.MaxAddedBytes/kv.MaxValueBytes + 1 {
		copies = append(copies, []string{"SETRANGE", strconv.Itoa(i), strconv.Itoa(kv.MaxValueBytes - 1), "x"})
	}
	results := runCommands(f, copies...)
	assert.NoError(t, results[len(copies)-2].Err)
	assert.ErrorContains(t, results[len(copies)-1].Err, "would store too much")

	assert.NotContains(t, server.Client().Info(t.Context(), "commandstats").Val(), "cmdstat_pf")
	runCommand(f, "DEL", "set")
	assert.NotContains(t, server.Client().Info(t.Context(), "commandstats").Val(), "cmdstat_del:", "which frees a key before it answers")
}

func TestNothingIsRemovedAfterItsReadWasRefused(t *testing.T) {
	t.Parallel()
	f := fixture.New(t)
	for range 4 {
		runCommand(f, append([]string{"RPUSH", "jobs"}, slices.Repeat([]string{"job"}, 3000)...)...)
	}
	drain := [][]string{{"LRANGE", "jobs", "0", "-1"}, {"DEL", "jobs"}, {"INCR", "drains"}}
	session := kv.Session{Space: kv.Durable(f.App)}

	results, refusal, err := session.Transaction(t.Context(), slices.Insert(drain, 0, []string{"LPOP", "jobs", "0"}))
	require.NoError(t, cmp.Or(refusal, err))
	assert.ErrorContains(t, results[1].Err, "too large")
	assert.ErrorContains(t, results[2].Err, "not run")
	assert.ErrorContains(t, results[3].Err, "not run")

	results = runCommands(f, drain...)
	assert.ErrorContains(t, results[1].Err, "not run")
	assert.EqualValues(t, 1, results[2].Reply, "a pipeline goes on with other keys")

	results = runCommands(f, drain[0], []string{"DBSIZE"}, drain[1])
	assert.ErrorContains(t, results[2].Err, "not run", "though it takes another round trip")
	assert.EqualValues(t, 12_000, runCommand(f, "LLEN", "jobs"))
}

func TestATransactionWithACommandThatCostsTooMuchChangesNothing(t *testing.T) {
	t.Parallel()
	f := fixture.New(t)
	for range 4 {
		runCommand(f, append([]string{"RPUSH", "jobs"}, slices.Repeat([]string{"job"}, 3000)...)...)
	}
	runCommand(f, "SETRANGE", "full", strconv.Itoa(kv.MaxValueBytes-1), "x")
	session := kv.Session{Space: kv.Durable(f.App)}

	for cause, rest := range map[string][][]string{
		"more than 10000 elements": {{"RPUSH", "jobs", "job"}, {"LRANGE", "jobs", "0", "-1"}},
		"a value may have":         {{"APPEND", "full", "x"}},
		"limit in bytes":           slices.Repeat([][]string{{"GET", "full"}}, 9),
	} {
		_, refusal, err := session.Transaction(t.Context(), slices.Insert(rest, 0, []string{"DECR", "balance"}))
		require.NoError(t, err)
		assert.ErrorContains(t, refusal, cause)
		assert.ErrorContains(t, refusal, "nothing was run")
	}
	assert.Nil(t, runCommand(f, "GET", "balance"))
	assert.EqualValues(t, 12_000, runCommand(f, "LLEN", "jobs"))

	results, refusal, err := session.Transaction(t.Context(), [][]string{{"LTRIM", "jobs", "0", "1"}, {"LRANGE", "jobs", "0", "-1"}})
	require.NoError(t, cmp.Or(refusal, err))
	assert.Equal(t, []any{"job", "job"}, results[1].Reply, "a key is judged as it is once it has been trimmed")
}

// Not parallel: beside the others, a request at the limits could pass the store's timeout on a slow machine.
func TestARequestsKeysAndArgumentsAreBoundedInAll(t *testing.T) {
	f := fixture.New(t)
	for name, limit := range map[string]int{"DEL": kv.MaxWrittenKeys, "EXISTS": kv.MaxAllArguments} {
		const size = 2000
		fits := limit / size
		if name == "EXISTS" {
			fits-- // each command's name counts too
		}
		commands := slices.Repeat([][]string{append([]string{name}, slices.Repeat([]string{"key"}, size)...)}, fits+1)
		results := runCommands(f, append(commands, []string{"SET", "later", "1"})...)
		assert.NoError(t, results[fits-1].Err, name)
		assert.ErrorContains(t, results[fits].Err, strconv.Itoa(limit), name)
		assert.ErrorContains(t, results[fits+1].Err, "not run", name)
	}
}
