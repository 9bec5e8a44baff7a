package apps_test

import (
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/duepost/duepost/internal/apps"
	"github.com/duepost/duepost/internal/auth"
	"github.com/duepost/duepost/internal/kv"
	"github.com/duepost/duepost/internal/message"
	"github.com/duepost/duepost/internal/queue"
	"github.com/duepost/duepost/internal/redisx"
	"github.com/duepost/duepost/internal/stats"
	"github.com/duepost/duepost/internal/testkit"
	"github.com/duepost/duepost/internal/testkit/fixture"
	"github.com/duepost/duepost/internal/topics"
)

func twoNodes(t *testing.T, quotas apps.Quotas) [2]*fixture.Fixture {
	name := testkit.App(t)
	return [2]*fixture.Fixture{serve(t, name, apps.Standing{Quotas: quotas}, nil), serve(t, name, apps.Standing{Quotas: quotas}, nil)}
}

func publish(f *fixture.Fixture, count, bytes int) error {
	_, err := queue.Publish(f.T.Context(), f.App, slices.Repeat([]*message.Draft{fixture.Draft(fixture.WithBody(make([]byte, bytes)))}, count)...)
	return err
}

func TestTheRateQuotaHoldsOverTwoNodes(t *testing.T) {
	t.Parallel()
	for _, limit := range []int64{5, 300} {
		nodes, began := twoNodes(t, apps.Quotas{MessagesPerSecond: limit}), time.Now()
		var accepted int64
		var err error
		for ; err == nil; accepted++ {
			_, err = nodes[accepted%2].Admit(t.Context(), 1, func() int { return 0 })
		}
		accepted--
		require.ErrorContains(t, err, "messagesPerSecond")
		assert.GreaterOrEqual(t, accepted, limit-limit/100)
		assert.LessOrEqual(t, accepted, limit*int64(time.Since(began)/time.Second+1))
	}
}

func TestABatchThatCanNeverFitIsRefusedWholeAndSpendsNothing(t *testing.T) {
	t.Parallel()
	f := twoNodes(t, apps.Quotas{MessagesPerSecond: 5})[0]
	require.ErrorContains(t, publish(f, 6, 1), "can never fit")
	require.NoError(t, publish(f, 5, 1))
	usage := must(stats.ReadUsage(t.Context(), f.App))
	assert.EqualValues(t, 5, usage.Waiting)
	assert.Positive(t, usage.MessagesPerSecond)
	assert.Equal(t, apps.Quotas{MessagesPerSecond: 1}, f.QuotaRefusals())
}

func TestTheBytesQuotaHoldsAgainstABurstOnTwoNodes(t *testing.T) {
	t.Parallel()
	const quota = 1 << 20
	nodes := twoNodes(t, apps.Quotas{StoreBytes: quota})
	var publishers sync.WaitGroup
	for i := range 16 {
		publishers.Go(func() {
			for publish(nodes[i%2], 1, 10_000) == nil {
				continue
			}
		})
	}
	publishers.Wait()
	assert.InEpsilon(t, quota, must(nodes[0].Usage(t.Context())).Counted(), 0.2)
	err := publish(nodes[0], 30, 10_000)
	require.ErrorIs(t, err, redisx.ErrFull)
	require.ErrorContains(t, err, "storeBytes, which is 1048576")

	for _, claim := range nodes[0].ClaimAll() {
		require.True(t, nodes[0].End(claim, message.Succeeded))
	}
	require.NoError(t, publish(nodes[1], 30, 10_000), "history does not count")
}

func TestWhatACommandCopiesOrPadsIsWeighedAgainstTheBytesQuota(t *testing.T) {
	t.Parallel()
	f := twoNodes(t, apps.Quotas{StoreBytes: 100_000})[0]
	run := func(commands ...[]string) []kv.Result {
		return must(kv.Session{Space: kv.Durable(f.App)}.Pipeline(t.Context(), commands))
	}
	var members []string
	for i := range 10 {
		members = append(members, strings.Repeat(strconv.Itoa(i), 4000))
	}
	require.NoError(t, run(append([]string{"SADD", "set"}, members...))[0].Err)

	copies := run([]string{"COPY", "set", "a"}, []string{"COPY", "set", "b"})
	require.NoError(t, copies[0].Err)
	require.ErrorContains(t, copies[1].Err, "storeBytes")
	assert.InDelta(t, 81_000, must(f.Usage(t.Context())).Values, 1000)
	for _, command := range []string{"SUNIONSTORE b set", "ZUNIONSTORE b 1 set", "SETRANGE b 50000 x", "SETBIT b 400000 1", "BITFIELD b SET u8 #50000 1"} {
		assert.ErrorContains(t, run(strings.Fields(command))[0].Err, "storeBytes", command)
	}
	require.NoError(t, run([]string{"SUNIONSTORE", "a", "set"})[0].Err, "only what it adds to the old value counts")

	require.NoError(t, run([]string{"RENAME", "a", "c"})[0].Err)
	assert.Equal(t, []any{"c", "set"}, run([]string{"KEYS", "*"})[0].Reply)
	run([]string{"DEL", "c", "set"})
	assert.Zero(t, must(f.Usage(t.Context())))
}

func TestTopicsAndDurableKeysCountAgainstTheBytesQuota(t *testing.T) {
	t.Parallel()
	const quota = 100_000
	f, value := twoNodes(t, apps.Quotas{StoreBytes: quota})[0], strings.Repeat("v", 10_000)
	run := func(command ...string) error {
		return must(kv.Session{Space: kv.Durable(f.App)}.Pipeline(t.Context(), [][]string{command}))[0].Err
	}
	for i := range 4 {
		require.NoError(t, run("SET", "k"+strconv.Itoa(i), value))
		require.NoError(t, run("HSET", "h", strconv.Itoa(i), value))
	}
	require.NoError(t, run("ZADD", "z", "1", "member"))
	require.ErrorContains(t, run("SET", "k0", value+value+value), "storeBytes")
	require.NoError(t, run("SET", "k0", value+value), "only what it adds to the old value counts")
	require.ErrorContains(t, run("SET", "more", value), "storeBytes")
	require.NoError(t, run("DEL", "k0", "k1", "k2", "k3", "h", "z"))
	require.Zero(t, must(f.Usage(t.Context())))

	caller := &apps.Caller{App: f.App, Token: &auth.Token{Scopes: auth.Queues}}
	produce := func() error {
		return topics.Produce(t.Context(), caller, []topics.Record{{Position: topics.Position{Topic: "t"}, Value: value}})
	}
	for range 9 {
		require.NoError(t, produce())
	}
	require.ErrorContains(t, produce(), "storeBytes")
	must(topics.Trim(t.Context(), f.App, time.Hour, 0))
	require.Zero(t, must(f.Usage(t.Context())))
}
