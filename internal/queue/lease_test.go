package queue_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/duepost/duepost/internal/budget"
	"github.com/duepost/duepost/internal/message"
	"github.com/duepost/duepost/internal/queue"
	"github.com/duepost/duepost/internal/redisx"
	"github.com/duepost/duepost/internal/testkit"
	"github.com/duepost/duepost/internal/testkit/fixture"
	"github.com/duepost/duepost/signing"
)

// assertLeasesLast checks that no lease ends within its duration of a time.
func assertLeasesLast(f *fixture.Fixture, from time.Time) {
	f.T.Helper()
	assert.Zero(f.T, must(queue.ReapLeases(f.T.Context(), f.App, from.Add(queue.LeaseDuration-time.Millisecond))))
}

func TestAnExpiredLeaseSpendsNoRetryAndItsWorkerIsNoLongerHeard(t *testing.T) {
	t.Parallel()
	f := fixture.New(t)
	id := f.Add()
	beforeClaim := must(f.Now(t.Context()))
	silent := f.ClaimOne()
	assertLeasesLast(f, beforeClaim)

	f.Expire(silent)
	assert.Equal(t, 1, f.Reap())
	successor := f.ClaimOne()

	assert.Zero(t, successor.Retried)
	assert.Equal(t, 1, successor.LostLeases)
	assert.Equal(t, []queue.Lease{silent.Lease}, must(queue.Renew(t.Context(), f.App, []queue.Lease{silent.Lease, successor.Lease})))
	assert.False(t, f.End(silent, message.GiveUp))
	assert.Equal(t, message.InFlight, f.Phase(id))
	assert.True(t, f.End(successor, message.Succeeded))
	assert.Equal(t, message.Delivered, f.Phase(id))
}

func TestRenewingSavesALeaseThatHasNotBeenReaped(t *testing.T) {
	t.Parallel()
	f := fixture.New(t)
	f.Add()
	claim := f.ClaimOne()
	f.Expire(claim)
	beforeRenewal := must(f.Now(t.Context()))

	assert.Empty(t, must(queue.Renew(t.Context(), f.App, []queue.Lease{claim.Lease})))
	assertLeasesLast(f, beforeRenewal)
}

func TestOnlyAFailedAttemptSpendsARetry(t *testing.T) {
	t.Parallel()
	f := fixture.New(t)
	f.Add()

	f.End(f.ClaimOne(), message.HandedBack)
	claim := f.ClaimOne()
	assert.Zero(t, claim.Retried)
	assert.Zero(t, claim.LostLeases)

	f.End(claim, message.TryAgain)
	assert.Equal(t, 1, f.ClaimOne().Retried)
}

func TestClaimsStayWithinTheWorkersCapacity(t *testing.T) {
	t.Parallel()
	f := fixture.New(t)
	var ids []string
	for range 6 {
		ids = append(ids, f.Add(fixture.WithBody(make([]byte, 10_000))))
	}

	bySlots := must(queue.ClaimReady(t.Context(), f.App, queue.Capacity{Slots: 2, Max: fixture.Unlimited.Max}))
	byBytes := must(queue.ClaimReady(t.Context(), f.App, queue.Capacity{Slots: 100, Max: queue.Load{Requests: 100, Bytes: 25_000}}))

	assert.Equal(t, ids[:2], fixture.IDsOf(bySlots.Claims))
	assert.Equal(t, ids[2:5], fixture.IDsOf(byBytes.Claims))
	assert.Zero(t, byBytes.Wait)
}

func TestCancellingInFlightStopsTheRequestAndAnyRetry(t *testing.T) {
	t.Parallel()
	f := fixture.New(t)
	id := f.Add()
	claim := f.ClaimOne()

	assert.Equal(t, 1, must(queue.Cancel(t.Context(), f.App, id)))
	assert.Zero(t, must(queue.Cancel(t.Context(), f.App, id)))
	assert.Equal(t, []queue.Lease{claim.Lease}, must(queue.Renew(t.Context(), f.App, []queue.Lease{claim.Lease})))
	f.End(claim, message.TryAgain)

	assert.Equal(t, message.Cancelled, f.Phase(id))
	assert.Empty(t, f.ClaimAll())
}

func TestTimersAreNeverEarlyAndKeepPublishOrder(t *testing.T) {
	t.Parallel()
	f := fixture.New(t)
	due := must(f.Now(t.Context())).Add(300 * time.Millisecond).Truncate(time.Millisecond)
	var ids []string
	for range 20 {
		ids = append(ids, f.Add(func(d *message.Draft) { d.NotBefore = due }))
	}

	var claims []queue.Claim
	for len(claims) < len(ids) {
		must(queue.PromoteTimers(t.Context(), f.App))
		if claims = append(claims, f.ClaimAll()...); len(claims) > 0 {
			require.False(t, must(f.Now(t.Context())).Before(due))
		}
	}

	assert.ElementsMatch(t, ids, fixture.IDsOf(claims))
	if last := must(queue.Get(t.Context(), f.App, ids[len(ids)-1])); last.CreatedAt.Before(due) {
		assert.Equal(t, ids, fixture.IDsOf(claims)) // on a slow machine the last ones were never timers
	}
}

func openInbox(f *fixture.Fixture) <-chan queue.Batch {
	return queue.InboxOf(f.Store()).Open(fixture.Unlimited.Max, budget.New(fixture.Unlimited.Max.Bytes))
}

func TestAPublishHandsItsMessageToThisNodesWorker(t *testing.T) {
	t.Parallel()
	f := fixture.New(t)
	older := f.Add()
	batches := openInbox(f)

	newer := f.Add()

	assert.Equal(t, []string{older, newer}, fixture.IDsOf((<-batches).Claims))
}

func TestAPublishThatNoReplicaConfirmsStrandsNoClaim(t *testing.T) {
	t.Parallel()
	f := fixture.Open(t, testkit.StartRedis(t).URL(), "app", signing.Keys{})
	acknowledged := f.Add()
	f.MinReplicas = 1
	openInbox(f)

	_, err := queue.Publish(t.Context(), f.App, fixture.Draft())

	require.ErrorIs(t, err, redisx.ErrUnavailable)
	assert.Contains(t, fixture.IDsOf(f.ClaimAll()), acknowledged)
}
