package store

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/duepost/duepost/internal/message"
	"github.com/duepost/duepost/internal/redisx"
)

func inQueue(name string) func(*message.Draft) {
	return func(d *message.Draft) { d.Queue = name }
}

func underFlow(flow message.Flow) func(*message.Draft) {
	return func(d *message.Draft) { d.Flow = &flow }
}

func (f *fixture) pauseQueue(name string, paused bool) {
	require.NoError(f.t, f.ConfigureQueue(f.t.Context(), name, QueueSettings{Paused: &paused}))
}

func TestARetryInAPausedQueueWaitsAndKeepsItsPlace(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	first, second := f.add(inQueue("q")), f.add(inQueue("q"))
	claim := f.claimOne()

	f.pauseQueue("q", true)
	f.finish(claim, message.TryAgain)
	assert.Empty(t, f.claimAll())
	f.pauseQueue("q", false)

	for _, id := range []string{first, second} {
		claim = f.claimOne()
		assert.Equal(t, id, claim.ID)
		f.finish(claim, message.Succeeded)
	}
}

func TestARateHoldsABacklogAndSaysWhenToLookAgain(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	var ids []string
	for range 10 {
		ids = append(ids, f.add(underFlow(message.Flow{Key: "k", Rate: 3, Period: time.Hour})))
	}

	assert.Equal(t, ids[:3], idsOf(f.claimAll()))
	idle := must(f.Claim(t.Context(), roomy))
	assert.InDelta(t, time.Hour, idle.Wait, float64(time.Minute))

	require.NoError(t, f.ResetFlowRate(t.Context(), "k"))
	assert.Equal(t, ids[3:6], idsOf(f.claimAll()))
}

func TestChangingARateKeepsWhatItsWindowHasSpent(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	hourly := func(rate int) message.Flow { return message.Flow{Key: "k", Rate: rate, Period: time.Hour} }
	f.add(underFlow(hourly(10)))
	f.claimOne()
	f.add(underFlow(message.Flow{Key: "k", Parallelism: 100, Period: time.Millisecond}))
	f.claimOne()
	f.addMany(40, underFlow(hourly(10)))
	require.Len(t, f.claimAll(), 8)

	for _, pin := range []message.Flow{{Key: "k", Rate: 5}, {Key: "k", Rate: 4}, hourly(10), {Key: "k", Period: message.Day}} {
		require.NoError(t, f.PinFlow(t.Context(), pin))
		assert.Empty(t, f.claimAll(), pin)
	}
	require.NoError(t, f.PinFlow(t.Context(), hourly(13)))
	assert.Len(t, f.claimAll(), 3)
}

func TestABusyLaneDoesNotHoldUpNewMessages(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	require.NoError(t, f.PauseFlow(t.Context(), "k", true))
	for range 30 {
		f.add(underFlow(message.Flow{Key: "k", Period: time.Second}))
	}
	require.Empty(t, f.claimAll())
	require.NoError(t, f.PauseFlow(t.Context(), "k", false))
	fresh := f.add()

	capacity := roomy
	capacity.Slots = 10
	assert.Contains(t, idsOf(must(f.Claim(t.Context(), capacity)).Claims), fresh)
}

func TestReschedulingWorksWhereverAMessageWaits(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	f.pauseQueue("q", true)
	onTimer, parked := f.add(delayed(time.Hour)), f.add(inQueue("q"))
	require.Empty(t, f.claimAll())
	ids := []string{onTimer, parked, f.add()}
	rescheduleAll := func(delay time.Duration) {
		for _, id := range ids {
			must(f.Reschedule(t.Context(), id, time.Time{}, delay))
			must(f.Reschedule(t.Context(), id, time.Time{}, delay))
		}
	}

	rescheduleAll(message.Day)
	f.pauseQueue("q", false)
	assert.Empty(t, f.claimAll())

	rescheduleAll(0)
	assert.Equal(t, ids, idsOf(f.claimAll()))
	assert.Equal(t, redisx.Never, must(f.PromoteTimers(t.Context())))
	_, err := f.Reschedule(t.Context(), onTimer, time.Time{}, time.Hour)
	assert.ErrorIs(t, err, ErrNotWaiting)
}

func TestPostponingAMessageThatHasNotStartedFreesItsQueue(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	require.NoError(t, f.PauseFlow(t.Context(), "k", true))
	first := f.add(inQueue("q"), underFlow(message.Flow{Key: "k", Period: time.Second}))
	second := f.add(inQueue("q"))
	require.Empty(t, f.claimAll())

	must(f.Reschedule(t.Context(), first, time.Time{}, message.Day))

	assert.Equal(t, second, f.claimOne().ID)
}

func TestACallbackThatHoldsAQueueUpIsInItsLagAndGoesWithIt(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	f.add(inQueue("q"))
	callback := aDraft(delayed(time.Hour), func(d *message.Draft) { d.HoldsUp = "q" })
	must(f.Finish(t.Context(), f.claimOne().Lease, &message.Outcome{Verdict: message.Succeeded, Callback: callback}))
	assert.Equal(t, 1, must(f.Queue(t.Context(), "q")).Lag)

	require.NoError(t, f.DeleteQueue(t.Context(), "q"))

	assert.Equal(t, f.add(inQueue("q")), f.claimOne().ID)
}
