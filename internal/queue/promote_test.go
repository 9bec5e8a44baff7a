package queue_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/duepost/duepost/internal/budget"
	"github.com/duepost/duepost/internal/pull"
	"github.com/duepost/duepost/internal/queue"
	"github.com/duepost/duepost/internal/testkit/fixture"
)

// Nothing here claims, which is how a worker without capacity behaves.
func TestAPullQueuesTimersFireWithoutAWorker(t *testing.T) {
	t.Parallel()
	f := fixture.New(t)
	pushed, id := f.Add(fixture.Delayed(time.Millisecond)), f.Add(fixture.Pulled, fixture.Delayed(time.Millisecond))

	for retried := range 2 { // after the delay, and then after the visibility timeout
		var claims []queue.Claim
		require.Eventually(t, func() bool {
			must(queue.PromoteTimers(t.Context(), f.App))
			claims = must(pull.Receive(t.Context(), f.App, "jobs", 10, time.Millisecond, 0))
			return len(claims) > 0
		}, 20*time.Second, time.Millisecond)
		assert.Equal(t, []string{id}, fixture.IDsOf(claims))
		assert.Equal(t, retried, claims[0].Retried)
	}
	assert.Equal(t, []string{pushed}, fixture.IDsOf(f.ClaimAll()))
}

func TestTheNodeThatEndsATimerClaimsItsMessageInTheSameScript(t *testing.T) {
	t.Parallel()
	f := fixture.New(t)
	id := f.Add(fixture.Delayed(time.Millisecond))
	f.Add(fixture.Delayed(time.Hour))
	batches := queue.InboxOf(f.Store()).Open(fixture.Unlimited.Max, budget.New(fixture.Unlimited.Max.Bytes))

	var wait time.Duration
	require.Eventually(t, func() bool {
		wait = must(queue.PromoteTimers(t.Context(), f.App))
		return wait > time.Minute
	}, 20*time.Second, time.Millisecond)

	require.Len(t, batches, 1)
	assert.Equal(t, []string{id}, fixture.IDsOf((<-batches).Claims))
	assert.InDelta(t, time.Hour, wait, float64(time.Minute))
}
