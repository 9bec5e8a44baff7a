package pull_test

import (
	"strconv"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/duepost/duepost/internal/deadletters"
	"github.com/duepost/duepost/internal/message"
	"github.com/duepost/duepost/internal/pull"
	"github.com/duepost/duepost/internal/queue"
	"github.com/duepost/duepost/internal/redisx"
	"github.com/duepost/duepost/internal/testkit"
	"github.com/duepost/duepost/internal/testkit/fixture"
	"github.com/duepost/duepost/signing"
)

func receive(f *fixture.Fixture, count int) []queue.Claim {
	return must(pull.Receive(f.T.Context(), f.App, "jobs", count, time.Hour, 0))
}

func settle(f *fixture.Fixture, claim queue.Claim, verdict message.Verdict) (held bool) {
	return must(queue.FinishAll(f.T.Context(), f.App, []queue.Lease{claim.Lease}, &message.Outcome{Verdict: verdict}))[0]
}

// awaitPollers waits until exactly count long polls are waiting for a notice.
func awaitPollers(f *fixture.Fixture, notice string, count int) {
	f.T.Helper()
	require.Eventually(f.T, func() bool { return f.Polls(notice) == count }, time.Minute, time.Millisecond)
}

func TestAWorkerNeverClaimsFromAPullQueue(t *testing.T) {
	t.Parallel()
	f := fixture.New(t)
	ids := f.AddMany(3, fixture.Pulled)

	assert.Empty(t, f.ClaimAll())
	assert.Equal(t, ids, fixture.IDsOf(receive(f, 10)))
}

func TestAPullQueueLeavesNothingBehind(t *testing.T) {
	t.Parallel()
	f := fixture.New(t)
	f.AddMany(5, fixture.Pulled, fixture.WithBody(make([]byte, 100_000)))
	f.Add(fixture.Pulled, fixture.Delayed(time.Hour))
	claims := receive(f, 3)
	require.True(t, settle(f, claims[0], message.Succeeded))
	require.True(t, settle(f, claims[1], message.TryAgain))

	require.NoError(t, pull.Delete(t.Context(), fixture.Caller(f.App), "jobs"))
	settle(f, claims[2], message.TryAgain)
	must(queue.PromoteTimers(t.Context(), f.App))
	f.ClaimAll()

	assert.Empty(t, receive(f, 10))
	assert.Empty(t, must(pull.Names(t.Context(), f.App)))
	f.ForgetHistory()
	f.RequireNothingLeft()
}

func TestAPushOnAnotherNodeWakesALongPoll(t *testing.T) {
	t.Parallel()
	url, app := testkit.RedisURL(t), testkit.App(t)
	consumer, producer := fixture.Open(t, url, app, signing.Keys{}), fixture.Open(t, url, app, signing.Keys{})
	woken, looks := make(chan struct{}, 1), 0
	go func() {
		poll := redisx.LongPoll{Notices: []string{"pull:jobs"}, Wait: time.Hour, Interval: time.Hour}
		if consumer.Poll(t.Context(), poll, func() (bool, error) { looks++; return looks > 1, nil }) == nil {
			woken <- struct{}{}
		}
	}()

	// More than one push, as the first may come before the node has subscribed.
	require.Eventually(t, func() bool {
		producer.Add(fixture.Pulled)
		receive(producer, 1)
		return len(woken) > 0
	}, time.Minute, 10*time.Millisecond)
}

func TestAThousandLongPollsShareFewConnectionsAndGetAMessageEach(t *testing.T) {
	// Not parallel: the polls all look at once, and the last must be answered within redisx.CallTimeout.
	const polls = 1000
	server := testkit.StartRedis(t)
	f := fixture.Open(t, server.URL(), testkit.App(t), signing.Keys{})
	received := make(chan []queue.Claim, polls)
	for range polls {
		go func() {
			claims, err := pull.Receive(t.Context(), f.App, "jobs", 1, time.Hour, 5*time.Minute)
			assert.NoError(t, err)
			received <- claims
		}()
	}
	awaitPollers(f, "pull:jobs", polls)

	pushed := f.AddMany(polls, fixture.Pulled)

	var ids []string
	for range polls {
		claims := <-received
		require.Len(t, claims, 1)
		ids = append(ids, claims[0].ID)
	}
	assert.ElementsMatch(t, pushed, ids)
	opened := must(strconv.Atoi(must(server.Client().InfoMap(t.Context(), "stats").Result())["Stats"]["total_connections_received"]))
	assert.Less(t, opened, polls/4)
	awaitPollers(f, "pull:jobs", 0)
}

func TestAPullQueueSurvivesAnExport(t *testing.T) {
	t.Parallel()
	f := fixture.New(t)
	dead := f.Add(fixture.Pulled, func(d *message.Draft) { d.Retries = 0 })
	settle(f, receive(f, 1)[0], message.TryAgain)
	ids := f.AddMany(4, fixture.Pulled)
	f.Add(fixture.Pulled, fixture.Delayed(time.Hour))
	claims := receive(f, 2)
	settle(f, claims[0], message.Succeeded)

	restored := f.CopyOf(nil)

	assert.Empty(t, restored.ClaimAll()) // which moves due messages to their queue
	q := must(pull.Get(t.Context(), restored.App, "jobs"))
	assert.Equal(t, []int{3, 0, 1}, []int{q.Ready, q.InFlight, q.Delayed})
	assert.Equal(t, ids[1:], fixture.IDsOf(receive(restored, 10)), "what was in flight comes again")
	letters := must(deadletters.List(t.Context(), restored.App, queue.Query{Count: 10})).Items
	require.Len(t, letters, 1)
	assert.Equal(t, dead, letters[0].Message.ID)
	assert.Equal(t, "jobs", letters[0].Message.PullQueue)
}
