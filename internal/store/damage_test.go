package store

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

	"github.com/duepost/duepost/internal/message"
	"github.com/duepost/duepost/internal/redisx"
)

const garbage = "\xc1garbage"

func (f *fixture) do(args ...any) {
	f.t.Helper()
	require.NoError(f.t, f.redis().Do(f.t.Context(), args...).Err())
}

func (f *fixture) stored(hash, name string) string {
	return must(f.redis().HGet(f.t.Context(), f.Key(hash), name).Result())
}

// settleAll settles all that is due, and returns the ids of what was sent.
func (f *fixture) settleAll() (sent []string) {
	for quiet := 0; quiet < 3; quiet++ { // setting one aside can free the next
		must(f.PromoteTimers(f.t.Context()))
		claims := append(f.claimAll(), must(f.Receive(f.t.Context(), "jobs", 1, time.Hour, 0))...)
		for _, claim := range claims {
			require.True(f.t, f.finish(claim, message.Succeeded))
			sent, quiet = append(sent, claim.ID), 0
		}
	}
	return sent
}

// requireReadable reads the app as its lists, the console and an export do.
func (f *fixture) requireReadable() (exported []*Item) {
	ctx, query := f.t.Context(), Query{Count: 100}
	must(f.Events(ctx, query))
	must(f.Search(ctx, query))
	must(f.DeadLetters(ctx, query))
	must(f.Queues(ctx))
	must(f.Groups(ctx))
	must(f.Failing(ctx))
	f.backlog()
	require.NoError(f.t, f.Export(ctx, func(item *Item) error { exported = append(exported, item); return nil }))
	return exported
}

var damages = map[string]struct {
	apply  func(f *fixture, id string)
	reason string
}{
	"head": {func(f *fixture, id string) { f.do("hset", f.Key("records"), id, garbage) }, "record in the store is damaged"},
	"text": {func(f *fixture, id string) { f.do("hset", f.Key("records"), id, "plain garbage") }, "record in the store is damaged"},
	"content": {func(f *fixture, id string) {
		record := f.stored("records", id)
		f.do("hset", f.Key("records"), id, record[:len(record)-3])
	}, "record in the store is damaged"},
	"state":   {func(f *fixture, id string) { f.do("hset", f.Key("states"), id, garbage) }, "state in the store is damaged"},
	"missing": {func(f *fixture, id string) { f.do("hdel", f.Key("records"), id) }, "record is missing"},
}

func TestADamagedMessageIsSetAsideAndTheRestFlow(t *testing.T) {
	inFIFO := func(d *message.Draft) { d.Queue = "orders" }
	inPull := func(d *message.Draft) { d.PullQueue, d.URL = "jobs", "" }
	inFlow := func(d *message.Draft) { d.Flow = &message.Flow{Key: "k", Parallelism: 1, Period: time.Second} }
	fallDue := func(f *fixture, id string) { f.do("zadd", f.Key("timers"), "xx", 0, id) }
	abandoned := func(lane func(*message.Draft)) func(*fixture, func(string)) []string {
		return func(f *fixture, damage func(string)) []string {
			f.add(lane)
			next, claim := f.add(lane), f.claimOne()
			damage(claim.ID)
			f.expire(claim)
			require.Equal(f.t, 1, f.reap())
			return []string{next}
		}
	}

	// Each damages one message, and returns those that must still be sent, in order.
	places := map[string]func(f *fixture, damage func(id string)) []string{
		"ready": func(f *fixture, damage func(string)) []string {
			first := f.add()
			must(f.nextMillisecond(f.t.Context()))
			f.finish(f.claimOne(), message.Succeeded)
			require.Equal(f.t, message.Delivered, f.phase(first))
			damage(f.add())
			return []string{f.add()}
		},
		"timers": func(f *fixture, damage func(string)) []string {
			id := f.add(delayed(time.Hour))
			damage(id)
			if v := must(f.views(f.t.Context(), []string{id})); len(v) > 0 {
				require.NoError(f.t, f.RunNow(f.t.Context(), id))
			}
			must(f.nextMillisecond(f.t.Context()))
			fallDue(f, id)
			return nil
		},
		"a queue's wait list": func(f *fixture, damage func(string)) []string {
			_, id, last := f.add(inFIFO), f.add(inFIFO), f.add(inFIFO)
			claim := f.claimOne()
			damage(id)
			f.finish(claim, message.Succeeded)
			return []string{last}
		},
		"a queue's slot, awaiting a retry": func(f *fixture, damage func(string)) []string {
			id, next := f.add(inFIFO), f.add(inFIFO)
			f.finish(f.claimOne(), message.TryAgain)
			damage(id)
			return []string{next}
		},
		"in flight in a queue":            abandoned(inFIFO),
		"in flight under a parallelism 1": abandoned(inFlow),
		"a pull queue": func(f *fixture, damage func(string)) []string {
			damage(f.add(inPull))
			return []string{f.add(inPull)}
		},
		"with a consumer": func(f *fixture, damage func(string)) []string {
			id := f.add(inPull)
			require.Len(f.t, must(f.Receive(f.t.Context(), "jobs", 1, time.Millisecond, 0)), 1)
			damage(id)
			time.Sleep(5 * time.Millisecond) // past the visibility timeout
			return []string{f.add(inPull)}
		},
	}

	for place, arrange := range places {
		for kind, damage := range damages {
			t.Run(place+"/"+kind, func(t *testing.T) {
				f := newFixture(t)
				var damaged string
				rest := arrange(f, func(id string) {
					damaged = id
					damage.apply(f, id)
					f.requireReadable()
				})

				assert.Equal(t, rest, f.settleAll())
				letters := must(f.DeadLetters(t.Context(), Query{Count: 10})).Items
				require.Len(t, letters, 1)
				assert.Equal(t, damaged, letters[0].Message.ID)
				assert.Contains(t, letters[0].Response.Failure, damage.reason)
				assert.Equal(t, Backlog{DeadLetters: 1}, f.backlog())
				for _, kind := range []LaneKind{QueueLane, PullLane, FlowLane, OriginLane, PathLane} {
					for _, l := range must(f.lanes(t.Context(), kind)) {
						assert.Equal(t, [3]int{}, [3]int{l.Open, l.Waiting, l.Size}, kind)
					}
				}
				assert.Empty(t, f.keys("pull-ages:*"))

				f.requireReadable()
				assert.Equal(t, 1, must(f.DeleteDeadLetters(t.Context(), letters[0].ID)))
				f.forgetHistory()
				assert.Empty(t, append(f.keys("records"), f.keys("states")...))
			})
		}
	}
}

func TestACancelledMessageThatHasBeenTrimmedIsNotTakenForDamage(t *testing.T) {
	f := newFixture(t)
	must(f.Cancel(t.Context(), f.add()))
	f.forgetHistory()
	next := f.add()

	assert.Equal(t, []string{next}, f.settleAll())
	assert.Zero(t, f.backlog())
}

func TestAnyChangedByteLeavesEveryMessageSentOrSetAside(t *testing.T) {
	const count = 600
	f, random := newFixture(t), rand.New(rand.NewPCG(1, 2))
	drafts := make([]*message.Draft, count)
	for i := range drafts {
		drafts[i] = aDraft(func(d *message.Draft) { d.Header, d.Labels = map[string][]string{"A": {"b"}}, []string{"c"} })
	}
	for _, receipt := range must(f.Publish(t.Context(), drafts...)) {
		record := []byte(f.stored("records", receipt.ID))
		record[random.IntN(len(record))] = byte(random.Uint32())
		f.do("hset", f.Key("records"), receipt.ID, record)
	}

	f.requireReadable()
	sent, left := len(f.settleAll()), f.backlog()
	assert.Positive(t, left.DeadLetters)
	// A changed due time is a valid one.
	assert.EqualValues(t, count, int64(sent)+left.DeadLetters+left.Delayed)
	f.requireReadable()
}

func TestAKeyOfTheWrongTypeLosesNothing(t *testing.T) {
	for _, name := range []string{"records", "states", "ready", "timers", "leases", "history", "tally", "lane-visits", "lane-heads", "queue-lanes", "origin-lanes", "waiting:queue:b"} {
		t.Run(name, func(t *testing.T) {
			f := newFixture(t)
			queued := func(queue string) func(*message.Draft) { return func(d *message.Draft) { d.Queue = queue } }
			f.add(queued("a"))
			f.add(queued("b"))
			ids := []string{f.add(queued("a")), f.add(queued("b"))}
			for _, claim := range f.claimAll() {
				f.finish(claim, message.Succeeded)
			}
			ids = append(ids, f.add())

			key := f.Key(name)
			existed := f.redis().Rename(t.Context(), key, f.Key("kept")).Err() == nil
			f.do("set", key, garbage)
			for range 2 {
				_, err := f.Claim(t.Context(), roomy)
				require.ErrorIs(t, err, redisx.ErrDamaged)
				require.NotErrorIs(t, err, redisx.ErrUnavailable)
				require.ErrorContains(t, err, "WRONGTYPE")
			}
			_, _ = f.Publish(t.Context(), aDraft(withDedup("once"))) // which needs only some of the keys
			f.do("del", key)
			if existed {
				f.do("rename", f.Key("kept"), key)
			}

			ids = append(ids, f.add(withDedup("once")))
			assert.ElementsMatch(t, ids, f.settleAll())
			assert.Zero(t, f.backlog())
		})
	}
}

func TestADamagedScheduleOrGroupSparesTheOthers(t *testing.T) {
	f, ctx := newFixture(t), t.Context()
	for _, name := range []string{"plan", "state", "whole"} {
		require.NoError(t, f.PutSchedule(ctx, name, message.Plan{Cron: "0 0 1 1 *", Content: aDraft().Content}))
		f.do("zadd", f.Key("ticks"), 1, name)
		require.NoError(t, f.UpdateGroup(ctx, name, func(g *message.Group) error { g.Add(message.Endpoint{URL: "https://a.test"}); return nil }))
	}
	f.do("hset", f.Key("plans"), "plan", garbage)
	f.do("hset", f.Key("schedule-states"), "state", garbage)
	f.do("hset", f.Key("groups"), "plan", garbage)

	due := must(f.DueSchedules(ctx)).Schedules
	require.Len(t, due, 3)
	assert.Contains(t, due[0].LastError, "damaged")
	firing := Firing{Schedule: due[1], NextTick: time.Now().Add(time.Hour), Drafts: []*message.Draft{{Content: due[1].Content}}}
	assert.Equal(t, 1, must(f.Fire(ctx, []Firing{firing})), "the plan is all that a tick needs")
	assert.Len(t, f.settleAll(), 1)

	kinds := map[string]int{}
	for _, item := range f.requireReadable() {
		kinds[item.Kind()]++
	}
	assert.Equal(t, map[string]int{"key sets": 1, "schedules": 2, "URL groups": 2}, kinds)
	_, err := f.Group(ctx, "plan")
	require.ErrorIs(t, err, redisx.ErrDamaged)
	require.NoError(t, f.UpdateGroup(ctx, "plan", func(*message.Group) error { return nil }))
	assert.False(t, must(f.redis().HExists(ctx, f.Key("groups"), "plan").Result()))
}

func TestDamagedHistoryAndCountsStopNothing(t *testing.T) {
	f, ctx := newFixture(t), t.Context()
	for _, fields := range [][]any{{"events", garbage, "retired", garbage, "bytes", garbage}, {"other", garbage}} {
		require.NoError(t, f.redis().XAdd(ctx, &redis.XAddArgs{Stream: f.Key("history"), Values: fields}).Err())
	}
	f.do("hset", f.Key("tally"), "published", garbage)
	f.do("hset", f.Key("meta"), "pending_bytes", garbage)
	id := f.add()
	route := decodeRecord(f.stored("records", id), "").route
	f.do("hset", f.Key("failing"), route.Path, garbage)
	must(f.Finish(ctx, f.claimOne().Lease, &message.Outcome{Verdict: message.TryAgain, Took: time.Second, Response: message.Response{Failure: "no"}}))

	assert.Equal(t, []string{id}, f.settleAll())
	assert.Len(t, must(f.Events(ctx, Query{Count: 100})).Items, 6)
	f.requireReadable()
	f.forgetHistory()
	assert.Empty(t, f.keys("records"))
}

func TestADamagedQueueKeepsItsMessagesAndSparesTheOthers(t *testing.T) {
	f := newFixture(t)
	queued := func(d *message.Draft) { d.Queue = "orders" }
	ids := []string{f.add(queued), f.add(queued), f.add(queued)}
	first := f.claimOne()
	f.do("hset", f.Key("queue-lanes"), "orders", garbage)
	f.requireReadable()

	require.True(t, f.finish(first, message.Succeeded))
	assert.Equal(t, ids[1:], f.settleAll())
	assert.Zero(t, must(f.Queue(t.Context(), "orders")).Lag)
}

func TestABadItemInAGroupCommitFailsAlone(t *testing.T) {
	f := newFixture(t)
	f.do("set", f.Key("dedup:"+dedupKey("7")), garbage)

	ids, errs := make([]string, 40), make([]error, 40)
	var publishing sync.WaitGroup
	for i := range ids {
		publishing.Go(func() {
			var receipts []message.Receipt
			if receipts, errs[i] = f.Publish(t.Context(), aDraft(withDedup(strconv.Itoa(i)))); errs[i] == nil {
				ids[i] = receipts[0].ID
			}
		})
	}
	publishing.Wait()

	require.ErrorIs(t, errs[7], redisx.ErrDamaged)
	assert.ElementsMatch(t, slices.Delete(ids, 7, 8), f.settleAll())
}
