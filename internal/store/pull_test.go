package store

import (
	"strconv"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/duepost/duepost/internal/message"
	"github.com/duepost/duepost/internal/redisx"
	"github.com/duepost/duepost/internal/testkit"
	"github.com/duepost/duepost/signing"
)

func pulled(d *message.Draft) {
	d.URL, d.PullQueue = "", "jobs"
}

func (f *fixture) receive(count int) []Claim {
	return must(f.Receive(f.t.Context(), "jobs", count, time.Hour, 0))
}

func (f *fixture) settle(claim Claim, verdict message.Verdict) (held bool) {
	return must(f.Settle(f.t.Context(), []Lease{claim.Lease}, &message.Outcome{Verdict: verdict}))[0]
}

// awaitPollers waits until exactly count long polls are waiting for a notice.
func (f *fixture) awaitPollers(notice string, count int) {
	f.t.Helper()
	require.Eventually(f.t, func() bool { return f.Polls(notice) == count }, time.Minute, time.Millisecond)
}

func TestAWorkerNeverClaimsFromAPullQueue(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	ids := f.addMany(3, pulled)

	assert.Empty(t, f.claimAll())
	assert.Equal(t, ids, idsOf(f.receive(10)))
}

func TestAPullQueueLeavesNothingBehind(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	f.addMany(5, pulled, withBody(make([]byte, 100_000)))
	f.add(pulled, delayed(time.Hour))
	claims := f.receive(3)
	require.True(t, f.settle(claims[0], message.Succeeded))
	require.True(t, f.settle(claims[1], message.TryAgain))

	require.NoError(t, f.DeletePullQueue(t.Context(), "jobs"))
	f.settle(claims[2], message.TryAgain)
	must(f.PromoteTimers(t.Context()))
	f.claimAll()

	assert.Empty(t, f.receive(10))
	assert.Empty(t, must(f.PullQueueNames(t.Context())))
	f.forgetHistory()
	f.requireNothingLeft()
}

func TestAPushOnAnotherNodeWakesALongPoll(t *testing.T) {
	t.Parallel()
	url, app := testkit.RedisURL(t), testkit.App(t)
	consumer, producer := openFixture(t, url, app, signing.Keys{}), openFixture(t, url, app, signing.Keys{})
	woken, looks := make(chan struct{}, 1), 0
	go func() {
		poll := redisx.LongPoll{Notices: []string{"pull:jobs"}, Wait: time.Hour, Interval: time.Hour}
		if consumer.Poll(t.Context(), poll, func() (bool, error) { looks++; return looks > 1, nil }) == nil {
			woken <- struct{}{}
		}
	}()

	// More than one push, as the first may come before the node has subscribed.
	require.Eventually(t, func() bool {
		producer.add(pulled)
		producer.receive(1)
		return len(woken) > 0
	}, time.Minute, 10*time.Millisecond)
}

func TestAThousandLongPollsShareFewConnectionsAndGetAMessageEach(t *testing.T) {
	// Not parallel: the polls all look at once, and the last must be answered within redisx.CallTimeout.
	const polls = 1000
	server := testkit.StartRedis(t)
	f := openFixture(t, server.URL(), testkit.App(t), signing.Keys{})
	received := make(chan []Claim, polls)
	for range polls {
		go func() {
			claims, err := f.Receive(t.Context(), "jobs", 1, time.Hour, 5*time.Minute)
			assert.NoError(t, err)
			received <- claims
		}()
	}
	f.awaitPollers(pullNotice+"jobs", polls)

	pushed := f.addMany(polls, pulled)

	var ids []string
	for range polls {
		claims := <-received
		require.Len(t, claims, 1)
		ids = append(ids, claims[0].ID)
	}
	assert.ElementsMatch(t, pushed, ids)
	opened := must(strconv.Atoi(must(server.Client().InfoMap(t.Context(), "stats").Result())["Stats"]["total_connections_received"]))
	assert.Less(t, opened, polls/4)
	f.awaitPollers(pullNotice+"jobs", 0)
}

func TestAPullQueueSurvivesAnExport(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	dead := f.add(pulled, func(d *message.Draft) { d.Retries = 0 })
	f.settle(f.receive(1)[0], message.TryAgain)
	ids := f.addMany(4, pulled)
	f.add(pulled, delayed(time.Hour))
	claims := f.receive(2)
	f.settle(claims[0], message.Succeeded)

	restored := f.copyOf(nil)

	assert.Empty(t, restored.claimAll()) // which moves due messages to their queue
	queue := must(restored.PullQueue(t.Context(), "jobs"))
	assert.Equal(t, []int{3, 0, 1}, []int{queue.Ready, queue.InFlight, queue.Delayed})
	assert.Equal(t, ids[1:], idsOf(restored.receive(10)), "what was in flight comes again")
	letters := must(restored.DeadLetters(t.Context(), Query{Count: 10})).Items
	require.Len(t, letters, 1)
	assert.Equal(t, dead, letters[0].Message.ID)
	assert.Equal(t, "jobs", letters[0].Message.PullQueue)
}
