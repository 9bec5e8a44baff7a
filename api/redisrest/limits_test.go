package redisrest_test

import (
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/duepost/duepost/internal/kv"
	"github.com/duepost/duepost/internal/testkit"
	"github.com/duepost/duepost/internal/testkit/rig"
)

const tooLarge = "the reply would be too large"

func textOf(bytes int) string {
	return strings.Repeat("x", bytes)
}

func TestEachLimitOnARequestAdmitsItsOwnValueAndNoMore(t *testing.T) {
	t.Parallel()
	e := newEndpoint(t)
	for _, limit := range []struct {
		most    int
		request func(size int) *rig.Reply
	}{
		{kv.MaxCommands, func(n int) *rig.Reply { return e.send("/pipeline", slices.Repeat([][]any{{"GET", "n"}}, n)) }},
		{kv.MaxCommands, func(n int) *rig.Reply { return e.send("/multi-exec", slices.Repeat([][]any{{"INCR", "n"}}, n)) }},
		{kv.MaxArguments, func(n int) *rig.Reply { return e.run(slices.Repeat([]any{"DEL"}, n)...) }},
		{kv.MaxNameBytes, func(n int) *rig.Reply { return e.run("MGET", "k", textOf(n)) }},
		{kv.MaxNameBytes, func(n int) *rig.Reply { return e.run("ZADD", "z", 1, textOf(n)) }},
		{kv.MaxNameBytes, func(n int) *rig.Reply { return e.run("KEYS", textOf(n)) }},
		{kv.MaxNameBytes, func(n int) *rig.Reply { return e.run("EVALSHA", fixedRemaining, 1, textOf(n), 5) }},
		{kv.MaxValueBytes, func(n int) *rig.Reply { return e.run("SET", "k", textOf(n)) }},
		{8, func(n int) *rig.Reply { return e.run("KEYS", strings.Repeat("a*", n)) }},
		{8, func(n int) *rig.Reply { return e.run("SCAN", 0, "MATCH", strings.Repeat("a*", n)) }},
		{1000, func(n int) *rig.Reply { return e.run("EVALSHA", countByEvent, 1, "events", 0, 3600_000, n) }},
	} {
		limit.request(limit.most).OK()
		limit.request(limit.most+1).Refused(400, strconv.Itoa(limit.most))
	}

	strict := newEndpoint(t, rig.Settings{"MAX_REQUEST_BYTES": "2097152"})
	strict.Post("/redis", rig.AskFirst, `["SET","k","`+textOf(2<<20)+`"]`).Refused(413, "MAX_REQUEST_BYTES")
}

func TestAScriptsHashDoesNotVouchForItsArguments(t *testing.T) {
	t.Parallel()
	e := newEndpoint(t)
	for _, period := range []any{0, -1, 1e15, "NaN", "soon"} {
		e.run("EVALSHA", fixedLimit, 1, "k", 5, period, 1).Refused(400, "period must be a number")
	}
	for _, keys := range []any{-1, 0, 2, 99, "one"} {
		e.run("EVALSHA", fixedLimit, keys, "k", 5, 1000, 1).Refused(400, "takes 1 keys and 3 arguments")
	}

	reports := e.pipeline(slices.Repeat([][]any{{"EVALSHA", countByEvent, 1, "events", 0, 3600_000, 1000}}, 3)...)
	assert.Contains(t, reports[2]["error"], "hours")
}

func TestTooManyElementsIsAnErrorNotAShorterList(t *testing.T) {
	t.Parallel()
	onBothInstances(t, func(t *testing.T, e endpoint) {
		const most = 10_000
		for first := 0; first < most; first += 1000 {
			var pairs []any
			for i := first; i < first+1000; i++ {
				pairs = append(pairs, i, i)
			}
			e.pipeline(append([]any{"HSET", "h"}, pairs...), append([]any{"ZADD", "z"}, pairs...))
		}
		require.Len(t, e.result("HGETALL", "h"), 2*most)
		require.Len(t, e.result("ZRANGE", "z", 0, -1), most)

		e.pipeline([]any{"HSET", "h", most, most}, []any{"ZADD", "z", most, most})

		e.run("HGETALL", "h").Refused(400, tooLarge)
		for _, everything := range [][]any{
			{0, -1}, {-99_999, 99_999, "REV"}, {"-inf", "+inf", "byscore"}, {"+inf", "-inf", "BYSCORE", "REV"},
			{"-", "+", "BYLEX"}, {"-inf", "+inf", "BYSCORE", "LIMIT", 0, -1},
		} {
			e.run(append([]any{"ZRANGE", "z"}, everything...)...).Refused(400, tooLarge)
		}
		assert.Len(t, e.result("ZRANGE", "z", -3, -1), 3)
		assert.Len(t, e.result("ZRANGE", "z", "-inf", "+inf", "BYSCORE", "LIMIT", 0, 3), 3)
	})
}

func TestTooManyBytesIsAnErrorAndLosesNoValue(t *testing.T) {
	t.Parallel()
	onBothInstances(t, func(t *testing.T, e endpoint) {
		const fit = kv.MaxReplyBytes / kv.MaxValueBytes
		value := textOf(kv.MaxValueBytes)
		e.run("SET", "k", value).OK()
		for field := range fit + 1 {
			e.run("HSET", "h", field, value).OK()
		}

		e.run(append([]any{"MGET"}, slices.Repeat([]any{"k"}, fit+1)...)...).Refused(400, tooLarge)
		e.run("HGETALL", "h").Refused(400, tooLarge)

		pastTheLimit := [][]any{{"GET", "k"}, {"HGET", "h", 0}, {"GETDEL", "k"}, {"SET", "k", "short", "get"}}
		results := e.pipeline(append(slices.Repeat([][]any{{"GET", "k"}}, fit), pastTheLimit...)...)
		assert.True(t, results[fit-1]["result"] == value, "the last reply that fits is whole")
		for i, command := range pastTheLimit {
			assert.Contains(t, results[fit+i]["error"], tooLarge, command)
		}
		assert.True(t, e.result("GET", "k") == value, "a refused command changed the value")
	})
}

func TestAListingDoesNotRenewARequestsAllowanceOfBytes(t *testing.T) {
	t.Parallel()
	e := newEndpoint(t)
	e.run("SET", "k", textOf(kv.MaxValueBytes)).OK()

	reply := e.send("/pipeline", slices.Repeat([][]any{{"KEYS", "*"}, {"GET", "k"}}, 12))

	assert.Less(t, len(reply.Body), kv.MaxReplyBytes+kv.MaxValueBytes)
	assert.Contains(t, reply.List()[23]["error"], tooLarge)
}

func TestValuesAreRefusedWhileMessagesStillHaveRoom(t *testing.T) {
	t.Parallel()
	const maxMemory, valueBytes = 32 << 20, 64 << 10
	e := newEndpoint(t, rig.Settings{"REDIS_URL": testkit.StartRedis(t, "--maxmemory", strconv.Itoa(maxMemory)).URL()})

	var keys []any
	var reply *rig.Reply
	for reply == nil || reply.Status == 200 {
		require.Less(t, len(keys)*valueBytes, maxMemory*3/4, "values were never refused")
		keys = append(keys, len(keys))
		reply = e.run("SET", len(keys)-1, textOf(valueBytes))
	}
	reply.Refused(400, "OOM")
	reply.Refused(400, "STORE_MAX_MEMORY")
	assert.Greater(t, len(keys)*valueBytes, maxMemory/5, "values were refused early")

	for range 64 {
		e.Publish("http://127.0.0.1:1/", rig.Header{"Upstash-Delay": "1h"}, textOf(valueBytes))
	}
	assert.Len(t, e.result("GET", 0), valueBytes)
	assert.EqualValues(t, len(keys)-1, e.result(append([]any{"DEL"}, keys...)...))
	rig.Await(t, "writes to resume", func() bool { return e.run("SET", "k", "v").Status == 200 })
}
