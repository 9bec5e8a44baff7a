package store

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// Nothing here claims, which is how a worker without capacity behaves.
func TestAPullQueuesTimersFireWithoutAWorker(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	pushed, id := f.add(delayed(time.Millisecond)), f.add(pulled, delayed(time.Millisecond))

	for retried := range 2 { // after the delay, and then after the visibility timeout
		var claims []Claim
		require.Eventually(t, func() bool {
			must(f.PromoteTimers(t.Context()))
			claims = must(f.Receive(t.Context(), "jobs", 10, time.Millisecond, 0))
			return len(claims) > 0
		}, 20*time.Second, time.Millisecond)
		assert.Equal(t, []string{id}, idsOf(claims))
		assert.Equal(t, retried, claims[0].Retried)
	}
	assert.Equal(t, []string{pushed}, idsOf(f.claimAll()))
}
