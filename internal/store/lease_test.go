package store

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/duepost/duepost/internal/message"
	"github.com/duepost/duepost/internal/redisx"
	"github.com/duepost/duepost/internal/testkit"
	"github.com/duepost/duepost/signing"
)

// assertLeasesLast checks that no lease ends within its duration of a time.
func (f *fixture) assertLeasesLast(from time.Time) {
	f.t.Helper()
	assert.Zero(f.t, must(f.ReapLeases(f.t.Context(), from.Add(LeaseDuration-time.Millisecond))))
}

func TestAnExpiredLeaseSpendsNoRetryAndItsWorkerIsNoLongerHeard(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	id := f.add()
	beforeClaim := must(f.Now(t.Context()))
	silent := f.claimOne()
	f.assertLeasesLast(beforeClaim)

	f.expire(silent)
	assert.Equal(t, 1, f.reap())
	successor := f.claimOne()

	assert.Zero(t, successor.Retried)
	assert.Equal(t, 1, successor.LostLeases)
	assert.Equal(t, []Lease{silent.Lease}, must(f.Renew(t.Context(), []Lease{silent.Lease, successor.Lease})))
	assert.False(t, f.finish(silent, message.GiveUp))
	assert.Equal(t, message.InFlight, f.phase(id))
	assert.True(t, f.finish(successor, message.Succeeded))
	assert.Equal(t, message.Delivered, f.phase(id))
}

func TestRenewingSavesALeaseThatHasNotBeenReaped(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	f.add()
	claim := f.claimOne()
	f.expire(claim)
	beforeRenewal := must(f.Now(t.Context()))

	assert.Empty(t, must(f.Renew(t.Context(), []Lease{claim.Lease})))
	f.assertLeasesLast(beforeRenewal)
}

func TestOnlyAFailedAttemptSpendsARetry(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	f.add()

	f.finish(f.claimOne(), message.HandedBack)
	claim := f.claimOne()
	assert.Zero(t, claim.Retried)
	assert.Zero(t, claim.LostLeases)

	f.finish(claim, message.TryAgain)
	assert.Equal(t, 1, f.claimOne().Retried)
}

func TestClaimsStayWithinTheWorkersCapacity(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	var ids []string
	for range 6 {
		ids = append(ids, f.add(withBody(make([]byte, 10_000))))
	}

	bySlots := must(f.Claim(t.Context(), Capacity{Slots: 2, Max: roomy.Max}))
	byBytes := must(f.Claim(t.Context(), Capacity{Slots: 100, Max: Load{Requests: 100, Bytes: 25_000}}))

	assert.Equal(t, ids[:2], idsOf(bySlots.Claims))
	assert.Equal(t, ids[2:5], idsOf(byBytes.Claims))
	assert.Zero(t, byBytes.Wait)
}

func TestCancellingInFlightStopsTheRequestAndAnyRetry(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	id := f.add()
	claim := f.claimOne()

	assert.Equal(t, 1, must(f.Cancel(t.Context(), id)))
	assert.Zero(t, must(f.Cancel(t.Context(), id)))
	assert.Equal(t, []Lease{claim.Lease}, must(f.Renew(t.Context(), []Lease{claim.Lease})))
	f.finish(claim, message.TryAgain)

	assert.Equal(t, message.Cancelled, f.phase(id))
	assert.Empty(t, f.claimAll())
}

func TestTimersAreNeverEarlyAndKeepPublishOrder(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	due := must(f.Now(t.Context())).Add(300 * time.Millisecond).Truncate(time.Millisecond)
	var ids []string
	for range 20 {
		ids = append(ids, f.add(func(d *message.Draft) { d.NotBefore = due }))
	}

	var claims []Claim
	for len(claims) < len(ids) {
		must(f.PromoteTimers(t.Context()))
		if claims = append(claims, f.claimAll()...); len(claims) > 0 {
			require.False(t, must(f.Now(t.Context())).Before(due))
		}
	}

	assert.ElementsMatch(t, ids, idsOf(claims))
	if last := must(f.Message(t.Context(), ids[len(ids)-1])); last.CreatedAt.Before(due) {
		assert.Equal(t, ids, idsOf(claims)) // on a slow machine the last ones were never timers
	}
}

// eager is a worker that takes whatever it is offered.
type eager struct{ claims []Claim }

func (*eager) Reserve() Capacity { return roomy }

func (e *eager) Take(_ Capacity, claimed Claimed) { e.claims = append(e.claims, claimed.Claims...) }

func TestAPublishHandsItsMessageToThisNodesWorker(t *testing.T) {
	t.Parallel()
	f, worker := newFixture(t), &eager{}
	older := f.add()
	f.Employ(worker)

	newer := f.add()

	assert.Equal(t, []string{older, newer}, idsOf(worker.claims))
}

func TestAPublishThatNoReplicaConfirmsStrandsNoClaim(t *testing.T) {
	t.Parallel()
	f := openFixture(t, testkit.StartRedis(t).URL(), "app", signing.Keys{})
	acknowledged := f.add()
	f.MinReplicas = 1
	f.Employ(&eager{})

	_, err := f.Publish(t.Context(), aDraft())

	require.ErrorIs(t, err, redisx.ErrUnavailable)
	assert.Contains(t, idsOf(f.claimAll()), acknowledged)
}
