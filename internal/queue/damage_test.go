package queue_test

import (
	"math/rand/v2"
	"slices"
	"strconv"
	"sync"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/duepost/duepost/internal/backup"
	"github.com/duepost/duepost/internal/deadletters"
	"github.com/duepost/duepost/internal/groups"
	"github.com/duepost/duepost/internal/history"
	"github.com/duepost/duepost/internal/lanes"
	"github.com/duepost/duepost/internal/message"
	"github.com/duepost/duepost/internal/pull"
	"github.com/duepost/duepost/internal/queue"
	"github.com/duepost/duepost/internal/redisx"
	"github.com/duepost/duepost/internal/schedules"
	"github.com/duepost/duepost/internal/stats"
	"github.com/duepost/duepost/internal/testkit/fixture"
)

const garbage = "\xc1garbage"

func do(f *fixture.Fixture, args ...any) {
	f.T.Helper()
	require.NoError(f.T, f.Redis().Do(f.T.Context(), args...).Err())
}

func stored(f *fixture.Fixture, hash, name string) string {
	return must(f.Redis().HGet(f.T.Context(), f.Key(hash), name).Result())
}

// settleAll settles all that is due, and returns the ids of what was sent.
func settleAll(f *fixture.Fixture) (sent []string) {
	for quiet := 0; quiet < 3; quiet++ { // setting one aside can free the next
		must(queue.PromoteTimers(f.T.Context(), f.App))
		claims := append(f.ClaimAll(), must(pull.Receive(f.T.Context(), f.App, "jobs", 1, time.Hour, 0))...)
		for _, claim := range claims {
			require.True(f.T, f.End(claim, message.Succeeded))
			sent, quiet = append(sent, claim.ID), 0
		}
	}
	return sent
}

// requireReadable reads the app as its lists, the console and an export do.
func requireReadable(f *fixture.Fixture) (exported []*backup.Item) {
	ctx, query := f.T.Context(), queue.Query{Count: 100}
	must(history.Events(ctx, f.App, query))
	must(history.Search(ctx, f.App, query))
	must(deadletters.List(ctx, f.App, query))
	must(lanes.ListQueues(ctx, f.App))
	must(groups.List(ctx, f.App))
	must(stats.ListFailing(ctx, f.App))
	f.Backlog()
	require.NoError(f.T, backup.ExportApp(ctx, f.App, func(item *backup.Item) error { exported = append(exported, item); return nil }))
	return exported
}

var damages = map[string]struct {
	apply  func(f *fixture.Fixture, id string)
	reason string
}{
	"head": {func(f *fixture.Fixture, id string) { do(f, "hset", f.Key("records"), id, garbage) }, "record in the store is damaged"},
	"text": {func(f *fixture.Fixture, id string) { do(f, "hset", f.Key("records"), id, "plain garbage") }, "record in the store is damaged"},
	"content": {func(f *fixture.Fixture, id string) {
		record := stored(f, "records", id)
		do(f, "hset", f.Key("records"), id, record[:len(record)-3])
	}, "record in the store is damaged"},
	"state":   {func(f *fixture.Fixture, id string) { do(f, "hset", f.Key("states"), id, garbage) }, "state in the store is damaged"},
	"missing": {func(f *fixture.Fixture, id string) { do(f, "hdel", f.Key("records"), id) }, "record is missing"},
}

func TestADamagedMessageIsSetAsideAndTheRestFlow(t *testing.T) {
	t.Parallel()
	inFIFO := func(d *message.Draft) { d.Queue = "orders" }
	inPull := func(d *message.Draft) { d.PullQueue, d.URL = "jobs", "" }
	inFlow := func(d *message.Draft) { d.Flow = &message.Flow{Key: "k", Parallelism: 1, Period: time.Second} }
	fallDue := func(f *fixture.Fixture, id string) { do(f, "zadd", f.Key("timers"), "xx", 0, id) }
	abandoned := func(lane func(*message.Draft)) func(*fixture.Fixture, func(string)) []string {
		return func(f *fixture.Fixture, damage func(string)) []string {
			f.Add(lane)
			next, claim := f.Add(lane), f.ClaimOne()
			damage(claim.ID)
			f.Expire(claim)
			require.Equal(f.T, 1, f.Reap())
			return []string{next}
		}
	}

	// Each damages one message, and returns those that must still be sent, in order.
	places := map[string]func(f *fixture.Fixture, damage func(id string)) []string{
		"ready": func(f *fixture.Fixture, damage func(string)) []string {
			first := f.Add()
			must(queue.NextMillisecond(f.T.Context(), f.App))
			f.End(f.ClaimOne(), message.Succeeded)
			require.Equal(f.T, message.Delivered, f.Phase(first))
			damage(f.Add())
			return []string{f.Add()}
		},
		"timers": func(f *fixture.Fixture, damage func(string)) []string {
			id := f.Add(fixture.Delayed(time.Hour))
			damage(id)
			if v := must(queue.Views(f.T.Context(), f.App, []string{id})); len(v) > 0 {
				require.NoError(f.T, queue.RunNow(f.T.Context(), f.App, id))
			}
			must(queue.NextMillisecond(f.T.Context(), f.App))
			fallDue(f, id)
			return nil
		},
		"a queue's wait list": func(f *fixture.Fixture, damage func(string)) []string {
			_, id, last := f.Add(inFIFO), f.Add(inFIFO), f.Add(inFIFO)
			claim := f.ClaimOne()
			damage(id)
			f.End(claim, message.Succeeded)
			return []string{last}
		},
		"a queue's slot, awaiting a retry": func(f *fixture.Fixture, damage func(string)) []string {
			id, next := f.Add(inFIFO), f.Add(inFIFO)
			f.End(f.ClaimOne(), message.TryAgain)
			damage(id)
			return []string{next}
		},
		"in flight in a queue":            abandoned(inFIFO),
		"in flight under a parallelism 1": abandoned(inFlow),
		"a pull queue": func(f *fixture.Fixture, damage func(string)) []string {
			damage(f.Add(inPull))
			return []string{f.Add(inPull)}
		},
		"with a consumer": func(f *fixture.Fixture, damage func(string)) []string {
			id := f.Add(inPull)
			require.Len(f.T, must(pull.Receive(f.T.Context(), f.App, "jobs", 1, time.Millisecond, 0)), 1)
			damage(id)
			time.Sleep(5 * time.Millisecond) // past the visibility timeout
			return []string{f.Add(inPull)}
		},
	}

	for place, arrange := range places {
		for kind, damage := range damages {
			t.Run(place+"/"+kind, func(t *testing.T) {
				f := fixture.New(t)
				var damaged string
				rest := arrange(f, func(id string) {
					damaged = id
					damage.apply(f, id)
					requireReadable(f)
				})

				assert.Equal(t, rest, settleAll(f))
				letters := must(deadletters.List(t.Context(), f.App, queue.Query{Count: 10})).Items
				require.Len(t, letters, 1)
				assert.Equal(t, damaged, letters[0].Message.ID)
				assert.Contains(t, letters[0].Response.Failure, damage.reason)
				assert.Equal(t, stats.Backlog{DeadLetters: 1}, f.Backlog())
				for _, kind := range []lanes.Kind{lanes.OfQueue, lanes.OfPull, lanes.OfFlow, lanes.OfOrigin, lanes.OfPath} {
					for _, l := range must(lanes.List(t.Context(), f.App, kind)) {
						assert.Equal(t, [3]int{}, [3]int{l.Open, l.Waiting, l.Size}, kind)
					}
				}
				assert.Empty(t, f.KeysLike("pull-ages:*"))

				requireReadable(f)
				assert.Equal(t, 1, must(deadletters.Delete(t.Context(), fixture.Caller(f.App), letters[0].ID)))
				f.ForgetHistory()
				assert.Empty(t, append(f.KeysLike("records"), f.KeysLike("states")...))
			})
		}
	}
}

func TestACancelledMessageThatHasBeenTrimmedIsNotTakenForDamage(t *testing.T) {
	t.Parallel()
	f := fixture.New(t)
	must(queue.Cancel(t.Context(), f.App, f.Add()))
	f.ForgetHistory()
	next := f.Add()

	assert.Equal(t, []string{next}, settleAll(f))
	assert.Zero(t, f.Backlog())
}

func TestAnyChangedByteLeavesEveryMessageSentOrSetAside(t *testing.T) {
	t.Parallel()
	const count = 600
	f, random := fixture.New(t), rand.New(rand.NewPCG(1, 2))
	drafts := make([]*message.Draft, count)
	for i := range drafts {
		drafts[i] = fixture.Draft(func(d *message.Draft) { d.Header, d.Labels = map[string][]string{"A": {"b"}}, []string{"c"} })
	}
	for _, receipt := range must(queue.Publish(t.Context(), f.App, drafts...)) {
		record := []byte(stored(f, "records", receipt.ID))
		record[random.IntN(len(record))] = byte(random.Uint32())
		do(f, "hset", f.Key("records"), receipt.ID, record)
	}

	requireReadable(f)
	sent, left := len(settleAll(f)), f.Backlog()
	assert.Positive(t, left.DeadLetters)
	// A changed due time is a valid one.
	assert.EqualValues(t, count, int64(sent)+left.DeadLetters+left.Delayed)
	requireReadable(f)
}

func TestAKeyOfTheWrongTypeLosesNothing(t *testing.T) {
	t.Parallel()
	for _, name := range []string{"records", "states", "ready", "leases", "history", "tally", "lane-visits", "lane-heads", "queue-lanes", "origin-lanes", "waiting:queue:b"} {
		t.Run(name, func(t *testing.T) {
			f := fixture.New(t)
			queued := func(queue string) func(*message.Draft) { return func(d *message.Draft) { d.Queue = queue } }
			f.Add(queued("a"))
			f.Add(queued("b"))
			ids := []string{f.Add(queued("a")), f.Add(queued("b"))}
			for _, claim := range f.ClaimAll() {
				f.End(claim, message.Succeeded)
			}
			ids = append(ids, f.Add())

			key := f.Key(name)
			existed := f.Redis().Rename(t.Context(), key, f.Key("kept")).Err() == nil
			do(f, "set", key, garbage)
			for range 2 {
				_, err := queue.ClaimReady(t.Context(), f.App, fixture.Unlimited)
				require.ErrorIs(t, err, redisx.ErrDamaged)
				require.NotErrorIs(t, err, redisx.ErrUnavailable)
				require.ErrorContains(t, err, "WRONGTYPE")
			}
			_, _ = queue.Publish(t.Context(), f.App, fixture.Draft(fixture.WithDedup("once"))) // which needs only some of the keys
			do(f, "del", key)
			if existed {
				do(f, "rename", f.Key("kept"), key)
			}

			ids = append(ids, f.Add(fixture.WithDedup("once")))
			assert.ElementsMatch(t, ids, settleAll(f))
			assert.Zero(t, f.Backlog())
		})
	}
}

func TestADamagedScheduleOrGroupSparesTheOthers(t *testing.T) {
	t.Parallel()
	f, ctx := fixture.New(t), t.Context()
	for _, name := range []string{"plan", "state", "whole"} {
		require.NoError(t, schedules.Put(ctx, fixture.Caller(f.App), name, schedules.Plan{Cron: "0 0 1 1 *", Content: fixture.Draft().Content}, schedules.KeepPause))
		do(f, "zadd", f.Key("ticks"), 1, name)
		require.NoError(t, groups.Update(ctx, f.App, name, func(g *groups.Group) error { g.Add(groups.Endpoint{URL: "https://a.test"}); return nil }))
	}
	do(f, "hset", f.Key("plans"), "plan", garbage)
	do(f, "hset", f.Key("schedule-states"), "state", garbage)
	do(f, "hset", f.Key("groups"), "plan", garbage)

	due := must(schedules.FindDue(ctx, f.App)).Schedules
	require.Len(t, due, 3)
	assert.Contains(t, due[0].LastError, "damaged")
	firing := schedules.Firing{Schedule: due[1], NextTick: time.Now().Add(time.Hour), Drafts: []*message.Draft{{Content: due[1].Content}}}
	assert.Equal(t, 1, must(schedules.Fire(ctx, f.App, []schedules.Firing{firing})), "the plan is all that a tick needs")
	assert.Len(t, settleAll(f), 1)

	kinds := map[string]int{}
	for _, item := range requireReadable(f) {
		kinds[item.Kind()]++
	}
	assert.Equal(t, map[string]int{"key sets": 1, "schedules": 2, "URL groups": 2}, kinds)
	_, err := groups.Get(ctx, f.App, "plan")
	require.ErrorIs(t, err, redisx.ErrDamaged)
	require.NoError(t, groups.Update(ctx, f.App, "plan", func(*groups.Group) error { return nil }))
	assert.False(t, must(f.Redis().HExists(ctx, f.Key("groups"), "plan").Result()))
}

func TestDamagedHistoryAndCountsStopNothing(t *testing.T) {
	t.Parallel()
	f, ctx := fixture.New(t), t.Context()
	for _, fields := range [][]any{{"events", garbage, "retired", garbage, "bytes", garbage}, {"other", garbage}} {
		require.NoError(t, f.Redis().XAdd(ctx, &redis.XAddArgs{Stream: f.Key("history"), Values: fields}).Err())
	}
	do(f, "hset", f.Key("tally"), "published", garbage)
	do(f, "hset", f.Key("meta"), "pending_bytes", garbage)
	id := f.Add()
	var route struct {
		Path string `msgpack:"path"`
	}
	require.NoError(t, redisx.Decode(stored(f, "records", id), nil, nil, nil, &route))
	do(f, "hset", f.Key("failing"), route.Path, garbage)
	must(queue.Finish(ctx, f.App, f.ClaimOne().Lease, &message.Outcome{Verdict: message.TryAgain, Took: time.Second, Response: message.Response{Failure: "no"}}))

	assert.Equal(t, []string{id}, settleAll(f))
	assert.Len(t, must(history.Events(ctx, f.App, queue.Query{Count: 100})).Items, 6)
	requireReadable(f)
	f.ForgetHistory()
	assert.Empty(t, f.KeysLike("records"))
}

func TestADamagedQueueKeepsItsMessagesAndSparesTheOthers(t *testing.T) {
	t.Parallel()
	f := fixture.New(t)
	queued := func(d *message.Draft) { d.Queue = "orders" }
	ids := []string{f.Add(queued), f.Add(queued), f.Add(queued)}
	first := f.ClaimOne()
	do(f, "hset", f.Key("queue-lanes"), "orders", garbage)
	requireReadable(f)

	require.True(t, f.End(first, message.Succeeded))
	assert.Equal(t, ids[1:], settleAll(f))
	assert.Zero(t, must(lanes.GetQueue(t.Context(), f.App, "orders")).Lag)
}

func TestABadItemInAGroupCommitFailsAlone(t *testing.T) {
	t.Parallel()
	f := fixture.New(t)
	do(f, "set", f.Key("dedup:"+queue.DedupKey("7")), garbage)

	ids, errs := make([]string, 40), make([]error, 40)
	var publishing sync.WaitGroup
	for i := range ids {
		publishing.Go(func() {
			var receipts []message.Receipt
			if receipts, errs[i] = queue.Publish(t.Context(), f.App, fixture.Draft(fixture.WithDedup(strconv.Itoa(i)))); errs[i] == nil {
				ids[i] = receipts[0].ID
			}
		})
	}
	publishing.Wait()

	require.ErrorIs(t, errs[7], redisx.ErrDamaged)
	assert.ElementsMatch(t, slices.Delete(ids, 7, 8), settleAll(f))
}
