package route

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/duepost/duepost/internal/apps"
	"github.com/duepost/duepost/internal/auth"
)

func TestRefusalsSlowDownUpToALimitAndRecover(t *testing.T) {
	var wrong wrongTokens
	now := time.Now()
	for range freeWrongTokens {
		assert.Zero(t, wrong.count("2001:db8::1", now))
	}
	assert.Equal(t, delayStep, wrong.count("2001:db8::2", now), "one machine has a whole /64")
	for range 1000 {
		wrong.count("2001:db8::1", now)
	}
	assert.Equal(t, maxDelay, wrong.count("2001:db8::1", now))
	assert.Zero(t, wrong.count("2001:db8::1", now.Add(30*time.Second)))
}

func TestAMeterGoesWithItsToken(t *testing.T) {
	gate := &Gate{RateLimit: 100_000}
	token, revoke := auth.Issued(auth.Token{}, auth.Hash{})
	isKept := func() bool { _, kept := gate.meters.Load(token); return kept }
	require.NoError(t, gate.limitRate(&Call{Caller: &apps.Caller{Token: token}}))
	require.True(t, isKept())

	revoke()

	assert.Eventually(t, func() bool { return !isKept() }, time.Minute, time.Millisecond)
}
