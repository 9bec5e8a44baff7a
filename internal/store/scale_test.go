package store

import (
	"context"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/duepost/duepost/internal/message"
	"github.com/duepost/duepost/internal/redisx"
	"github.com/duepost/duepost/internal/testkit"
	"github.com/duepost/duepost/signing"
)

func (f *fixture) addMany(count int, changes ...func(*message.Draft)) (ids []string) {
	drafts := make([]*message.Draft, count)
	for i := range drafts {
		drafts[i] = aDraft(changes...)
	}
	for page := range slices.Chunk(drafts, redisx.ScriptLimit.Count) {
		for _, receipt := range must(f.Publish(f.t.Context(), page...)) {
			ids = append(ids, receipt.ID)
		}
	}
	return ids
}

func (f *fixture) deliverAll() {
	for claims := f.claimAll(); len(claims) > 0; claims = f.claimAll() {
		var finishing sync.WaitGroup
		for _, claim := range claims {
			finishing.Go(func() { f.finish(claim, message.Succeeded) })
		}
		finishing.Wait()
	}
}

// workMeter measures calls by what a private server has done for them, which
// unlike their time does not depend on the machine's load.
type workMeter struct {
	stutter
	server *redis.Client

	mu             sync.Mutex
	commands, most int
	mostBytes      int
}

var callsPattern = regexp.MustCompile(`cmdstat_(\w+):calls=(\d+)`)

// connectionUpkeep is what the client sends when it chooses, also during a measured call.
var connectionUpkeep = []string{"hello", "subscribe", "ping"}

func newMeteredFixture(t *testing.T) (*fixture, *workMeter) {
	// On a busy machine the slow log would grow, and count as memory in use.
	server := testkit.StartRedis(t, "--auto-aof-rewrite-percentage", "0", "--slowlog-max-len", "0")
	return openFixture(t, server.URL(), "app", signing.Keys{}), &workMeter{server: server.Client()}
}

func (w *workMeter) read() (commands, bytesWritten int) {
	info := w.server.Info(context.Background(), "commandstats", "persistence").Val()
	for _, match := range callsPattern.FindAllStringSubmatch(info, -1) {
		if !slices.Contains(connectionUpkeep, match[1]) {
			commands += must(strconv.Atoi(match[2]))
		}
	}
	return commands, infoNumber(info, "aof_current_size") + infoNumber(info, "aof_buffer_length")
}

func infoNumber(info, name string) (number int) {
	_, rest, _ := strings.Cut(info, "\n"+name+":")
	must(fmt.Sscan(rest, &number))
	return number
}

func (w *workMeter) ProcessHook(next redis.ProcessHook) redis.ProcessHook {
	return func(ctx context.Context, cmd redis.Cmder) error {
		if cmd.Name() == "hello" || cmd.Name() == "client" {
			return next(ctx, cmd) // a new connection, made within a call that is being measured
		}
		w.mu.Lock()
		defer w.mu.Unlock()
		commandsBefore, bytesBefore := w.read()
		err := next(ctx, cmd)
		commands, bytes := w.read()
		w.commands += commands - commandsBefore
		w.most, w.mostBytes = max(w.most, commands-commandsBefore), max(w.mostBytes, bytes-bytesBefore)
		return err
	}
}

func TestTwentyThousandAtOnceAreHandledInBoundedScripts(t *testing.T) {
	t.Parallel()
	f, meter := newMeteredFixture(t)
	ctx := t.Context()
	f.addMany(20_000, delayed(time.Hour), inQueue("q"))
	// Bring the hour forward for all of them.
	require.NoError(t, f.redis().ZUnionStore(ctx, f.Key("timers"), &redis.ZStore{Keys: []string{f.Key("timers")}, Weights: []float64{0}}).Err())
	f.redis().AddHook(meter)

	for must(f.PromoteTimers(ctx)) != redisx.Never {
		require.Less(t, meter.most, 1000)
	}
	require.EqualValues(t, 20_000, f.redis().XLen(ctx, f.Key("ready")).Val())
	f.claimAll()
	assert.Equal(t, 20_000, must(f.CancelMatching(ctx, message.Filter{})))
	f.forgetHistory()

	assert.Less(t, meter.most, 1000, "commands in one script")
	assert.Less(t, meter.mostBytes, 256<<10, "bytes written by one script")
}

func TestFindingAMessagesPastCostsTheSameInALongHistory(t *testing.T) {
	t.Parallel()
	f, meter := newMeteredFixture(t)
	id := f.add()
	f.deliverAll()
	f.redis().AddHook(meter)
	cost := func() int {
		meter.commands = 0
		require.Len(t, must(f.Events(t.Context(), Query{Count: 10, Filter: message.Filter{MessageIDs: []string{id}}})).Items, 3)
		return meter.commands
	}

	f.addMany(1000)
	cost() // loads the script
	short := cost()
	f.addMany(99_000)

	assert.Equal(t, short, cost())
}

func BenchmarkFindingAMessagesPast(b *testing.B) {
	for _, entries := range []int{1000, 100_000} {
		b.Run(fmt.Sprint(entries, "-entries"), func(b *testing.B) {
			f := newFixture(b)
			id := f.add()
			f.deliverAll()
			for range entries {
				f.add() // one at a time, so that each is an entry of its own
			}
			for b.Loop() {
				must(f.Events(b.Context(), Query{Count: 10, Filter: message.Filter{MessageIDs: []string{id}}}))
			}
		})
	}
}

func TestAfterRetentionKeysAndMemoryAreBackWhereTheyBegan(t *testing.T) {
	t.Parallel()
	f, meter := newMeteredFixture(t)
	ctx := t.Context()
	used := func() int {
		info := meter.server.Info(ctx, "memory").Val()
		return infoNumber(info, "used_memory") - infoNumber(info, "mem_clients_normal") - infoNumber(info, "mem_aof_buffer")
	}
	cycle := func(count int) (peak int) {
		f.addMany(count, withBody(make([]byte, 256)))
		f.addMany(count/20, withBody(make([]byte, 64<<10)))
		f.addMany(count/20, underFlow(message.Flow{Key: "k", Parallelism: 50, Period: time.Second}))
		f.deliverAll()
		peak = used()
		f.forgetHistory()
		return peak
	}
	cycle(20) // loads the scripts
	start := used()

	peak := cycle(10_000)

	f.requireNothingLeft()
	// Redis frees some memory, and counts its clients' buffers, in the background.
	assert.EventuallyWithT(t, func(c *assert.CollectT) {
		assert.Less(c, used()-start, (peak-start)/20)
	}, 30*time.Second, 10*time.Millisecond)
}
