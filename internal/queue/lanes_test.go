package queue_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/duepost/duepost/internal/lanes"
	"github.com/duepost/duepost/internal/message"
	"github.com/duepost/duepost/internal/queue"
	"github.com/duepost/duepost/internal/redisx"
	"github.com/duepost/duepost/internal/testkit/fixture"
)

func TestARetryInAPausedQueueWaitsAndKeepsItsPlace(t *testing.T) {
	t.Parallel()
	f := fixture.New(t)
	first, second := f.Add(fixture.InQueue("q")), f.Add(fixture.InQueue("q"))
	claim := f.ClaimOne()

	f.PauseQueue("q", true)
	f.End(claim, message.TryAgain)
	assert.Empty(t, f.ClaimAll())
	f.PauseQueue("q", false)

	for _, id := range []string{first, second} {
		claim = f.ClaimOne()
		assert.Equal(t, id, claim.ID)
		f.End(claim, message.Succeeded)
	}
}

func TestARateHoldsABacklogAndSaysWhenToLookAgain(t *testing.T) {
	t.Parallel()
	f := fixture.New(t)
	var ids []string
	for range 10 {
		ids = append(ids, f.Add(fixture.UnderFlow(message.Flow{Key: "k", Rate: 3, Period: time.Hour})))
	}

	assert.Equal(t, ids[:3], fixture.IDsOf(f.ClaimAll()))
	idle := must(queue.ClaimReady(t.Context(), f.App, fixture.Unlimited))
	assert.InDelta(t, time.Hour, idle.Wait, float64(time.Minute))

	require.NoError(t, lanes.ResetFlowRate(t.Context(), fixture.Caller(f.App), "k"))
	assert.Equal(t, ids[3:6], fixture.IDsOf(f.ClaimAll()))
}

func TestChangingARateKeepsWhatItsWindowHasSpent(t *testing.T) {
	t.Parallel()
	f := fixture.New(t)
	hourly := func(rate int) message.Flow { return message.Flow{Key: "k", Rate: rate, Period: time.Hour} }
	f.Add(fixture.UnderFlow(hourly(10)))
	f.ClaimOne()
	f.Add(fixture.UnderFlow(message.Flow{Key: "k", Parallelism: 100, Period: time.Millisecond}))
	f.ClaimOne()
	f.AddMany(40, fixture.UnderFlow(hourly(10)))
	require.Len(t, f.ClaimAll(), 8)

	for _, pin := range []message.Flow{{Key: "k", Rate: 5}, {Key: "k", Rate: 4}, hourly(10), {Key: "k", Period: message.Day}} {
		require.NoError(t, lanes.PinFlow(t.Context(), fixture.Caller(f.App), pin))
		assert.Empty(t, f.ClaimAll(), pin)
	}
	require.NoError(t, lanes.PinFlow(t.Context(), fixture.Caller(f.App), hourly(13)))
	assert.Len(t, f.ClaimAll(), 3)
}

func TestABusyLaneDoesNotHoldUpNewMessages(t *testing.T) {
	t.Parallel()
	f := fixture.New(t)
	require.NoError(t, lanes.PauseFlow(t.Context(), fixture.Caller(f.App), "k", true))
	for range 30 {
		f.Add(fixture.UnderFlow(message.Flow{Key: "k", Period: time.Second}))
	}
	require.Empty(t, f.ClaimAll())
	require.NoError(t, lanes.PauseFlow(t.Context(), fixture.Caller(f.App), "k", false))
	fresh := f.Add()

	capacity := fixture.Unlimited
	capacity.Slots = 10
	assert.Contains(t, fixture.IDsOf(must(queue.ClaimReady(t.Context(), f.App, capacity)).Claims), fresh)
}

func TestReschedulingWorksWhereverAMessageWaits(t *testing.T) {
	t.Parallel()
	f := fixture.New(t)
	f.PauseQueue("q", true)
	onTimer, parked := f.Add(fixture.Delayed(time.Hour)), f.Add(fixture.InQueue("q"))
	require.Empty(t, f.ClaimAll())
	ids := []string{onTimer, parked, f.Add()}
	rescheduleAll := func(delay time.Duration) {
		for _, id := range ids {
			must(queue.Reschedule(t.Context(), f.App, id, time.Time{}, delay))
			must(queue.Reschedule(t.Context(), f.App, id, time.Time{}, delay))
		}
	}

	rescheduleAll(message.Day)
	f.PauseQueue("q", false)
	assert.Empty(t, f.ClaimAll())

	rescheduleAll(0)
	assert.Equal(t, ids, fixture.IDsOf(f.ClaimAll()))
	assert.Equal(t, redisx.Never, must(queue.PromoteTimers(t.Context(), f.App)))
	_, err := queue.Reschedule(t.Context(), f.App, onTimer, time.Time{}, time.Hour)
	assert.ErrorIs(t, err, queue.ErrNotWaiting)
}

func TestPostponingAMessageThatHasNotStartedFreesItsQueue(t *testing.T) {
	t.Parallel()
	f := fixture.New(t)
	require.NoError(t, lanes.PauseFlow(t.Context(), fixture.Caller(f.App), "k", true))
	first := f.Add(fixture.InQueue("q"), fixture.UnderFlow(message.Flow{Key: "k", Period: time.Second}))
	second := f.Add(fixture.InQueue("q"))
	require.Empty(t, f.ClaimAll())

	must(queue.Reschedule(t.Context(), f.App, first, time.Time{}, message.Day))

	assert.Equal(t, second, f.ClaimOne().ID)
}

func TestACallbackThatHoldsAQueueUpIsInItsLagAndGoesWithIt(t *testing.T) {
	t.Parallel()
	f := fixture.New(t)
	f.Add(fixture.InQueue("q"))
	callback := fixture.Draft(fixture.Delayed(time.Hour), func(d *message.Draft) { d.HoldsUp = "q" })
	must(queue.Finish(t.Context(), f.App, f.ClaimOne().Lease, &message.Outcome{Verdict: message.Succeeded, Callback: callback}))
	assert.Equal(t, 1, must(lanes.GetQueue(t.Context(), f.App, "q")).Lag)

	require.NoError(t, lanes.DeleteQueue(t.Context(), fixture.Caller(f.App), "q"))

	assert.Equal(t, f.Add(fixture.InQueue("q")), f.ClaimOne().ID)
}
