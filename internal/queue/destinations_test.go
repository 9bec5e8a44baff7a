package queue_test

import (
	"fmt"
	"strconv"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/duepost/duepost/internal/lanes"
	"github.com/duepost/duepost/internal/message"
	"github.com/duepost/duepost/internal/queue"
	"github.com/duepost/duepost/internal/redisx"
	"github.com/duepost/duepost/internal/testkit/fixture"
)

// node is a worker of a given size whose requests stay open until it ends them.
type node struct {
	*fixture.Fixture
	open, max queue.Load
}

func (n *node) claimAll() (claims []queue.Claim) {
	for n.open.Requests < n.max.Requests {
		claimed := must(queue.ClaimReady(n.T.Context(), n.App, queue.Capacity{Slots: n.max.Requests - n.open.Requests, Open: n.open, Max: n.max}))
		for _, claim := range claimed.Claims {
			n.open.Requests, n.open.Bytes = n.open.Requests+1, n.open.Bytes+claim.Size
		}
		if claims = append(claims, claimed.Claims...); claimed.Wait > 0 {
			break
		}
	}
	return claims
}

func (n *node) end(contact message.Contact, claims ...queue.Claim) {
	outcome := &message.Outcome{Verdict: message.TryAgain, Wait: time.Hour, Contact: contact}
	for _, claim := range claims {
		require.True(n.T, must(queue.Finish(n.T.Context(), n.App, claim.Lease, outcome)))
		n.open.Requests, n.open.Bytes = n.open.Requests-1, n.open.Bytes-claim.Size
	}
}

func TestAPathNeverTakesMoreOfItsOriginThanItLeaves(t *testing.T) {
	t.Parallel()
	f := fixture.New(t)

	for path, want := range []int{512, 256, 128} {
		f.AddMany(600, fixture.To(fmt.Sprint("https://a.test/", path, "?ignored")))
		assert.Len(t, f.ClaimAll(), want)
	}
	for path := range 200 {
		f.Add(fixture.To(fmt.Sprint("https://A.test:443/unique/", path)))
	}
	assert.Len(t, f.ClaimAll(), 1024-512-256-128)

	f.Add(fixture.To("https://b.test/0"))
	assert.Len(t, f.ClaimAll(), 1)
}

func TestHostsThatHangCannotFillANode(t *testing.T) {
	t.Parallel()
	for name, bodySize := range map[string]int{"requests": 0, "bytes": 100_000} {
		t.Run(name, func(t *testing.T) {
			n := &node{Fixture: fixture.New(t), max: queue.Load{Requests: 256, Bytes: 10 << 20}}
			n.Add(fixture.To("https://healthy.test/"))
			n.end(message.Answered, n.claimAll()...)

			for host := range 300 {
				n.AddMany(10, fixture.To(fmt.Sprintf("https://%d.hangs.test/", host)), fixture.WithBody(make([]byte, bodySize)))
			}
			n.claimAll()
			require.LessOrEqual(t, n.open.Requests, 256*7/8)

			healthy := n.AddMany(10, fixture.To("https://healthy.test/"))
			assert.Equal(t, healthy[:4], fixture.IDsOf(n.claimAll()))
		})
	}
}

func TestHostsThatWereHealthyAndThenHangCannotFillANodeEither(t *testing.T) {
	t.Parallel()
	for name, bodySize := range map[string]int{"requests": 0, "bytes": 1 << 20} {
		t.Run(name, func(t *testing.T) {
			n := &node{Fixture: fixture.New(t), max: queue.Load{Requests: 1024, Bytes: 64 << 20}}
			body, hosts := fixture.WithBody(make([]byte, bodySize)), 12
			for host := range hosts + 1 {
				n.AddMany(30, fixture.To(fmt.Sprintf("https://%d.test/", host)))
				n.end(message.Answered, n.claimAll()...)
			}
			for host := range hosts {
				for path := range 4 {
					n.AddMany(40, fixture.To(fmt.Sprintf("https://%d.test/%d", host+1, path)), body)
				}
				if n.claimAll(); n.open.Bytes >= n.max.Bytes*7/8 {
					break // from here, each further host can add a message of its own
				}
			}

			assert.Equal(t, []string{n.Add(fixture.To("https://0.test/"))}, fixture.IDsOf(n.claimAll()))
		})
	}
}

func TestOnACrowdedNodeEachAnswerEarnsMore(t *testing.T) {
	t.Parallel()
	n := &node{Fixture: fixture.New(t), open: queue.Load{Requests: 2048}, max: queue.Load{Requests: 4096, Bytes: 1 << 30}}
	n.AddMany(100)

	for _, want := range []int{4, 8, 16} {
		claims := n.claimAll()
		require.Len(t, claims, want)
		n.end(message.Answered, claims...)
	}
}

func TestANewHostGetsThroughACrowdedNode(t *testing.T) {
	t.Parallel()
	n := &node{Fixture: fixture.New(t), max: queue.Load{Requests: 4096, Bytes: 1 << 30}}
	for host := range 10 {
		n.AddMany(600, fixture.To(fmt.Sprintf("https://%d.hangs.test/", host)))
		n.claimAll()
	}

	ids := []string{n.Add(fixture.To("https://new.test/")), n.Add(fixture.To("https://0.hangs.test/healthy"))}

	assert.Equal(t, ids, fixture.IDsOf(n.claimAll()))
}

// ageOutage moves every host's and path's outage into the past, and makes its lane due a visit.
func ageOutage(f *fixture.Fixture, by time.Duration) {
	ctx := f.T.Context()
	for _, kind := range []lanes.Kind{lanes.OfOrigin, lanes.OfPath} {
		for name, packed := range must(f.ReadHash(ctx, kind.Hash())) {
			var held map[string]any
			require.NoError(f.T, redisx.Decode(packed, &held))
			if held["down_since"] == nil {
				continue
			}
			for _, field := range []string{"down_since", "probe_at", "held_since"} {
				held[field] = must(strconv.ParseInt(fmt.Sprint(held[field]), 10, 64)) - by.Milliseconds()
			}
			require.NoError(f.T, f.Redis().HSet(ctx, f.Key(kind.Hash()), name, redisx.Encode(held)).Err())
			require.NoError(f.T, f.Redis().ZAdd(ctx, f.Key("lane-visits"), redis.Z{Member: string(kind) + ":" + name}).Err())
		}
	}
}

// newOutage returns a node whose only host has just been found down, with 50
// messages held.
func newOutage(t *testing.T) *node {
	n := &node{Fixture: fixture.New(t), max: fixture.Unlimited.Max}
	n.Add(fixture.To("https://receiver.test/slow"))
	n.ClaimOne() // stays open throughout, which must not stop the probes
	for range 20 {
		n.Add()
		n.end(message.Unreachable, n.claimAll()...)
	}
	ageOutage(n.Fixture, -time.Minute) // so that no probe falls due by itself
	n.AddMany(50)
	require.Empty(t, n.claimAll())
	return n
}

func TestADownHostIsProbedAndItsBacklogResumesWithNoRetrySpent(t *testing.T) {
	t.Parallel()
	n := newOutage(t)

	ageOutage(n.Fixture, 2*time.Minute)
	probe := n.claimAll()
	require.Len(t, probe, 1)
	n.end(message.Answered, probe...)

	backlog := n.claimAll()
	assert.Len(t, backlog, 49)
	for _, claim := range backlog {
		assert.Zero(t, claim.Retried)
	}
}

func TestMessagesForADownHostAreNotHeldForEver(t *testing.T) {
	t.Parallel()
	n := newOutage(t)

	ageOutage(n.Fixture, 7*time.Minute)
	n.end(message.Unreachable, n.claimAll()...)

	assert.Len(t, n.claimAll(), 49)
	ageOutage(n.Fixture, -time.Minute)
	n.Add()
	assert.Empty(t, n.claimAll())
}

// newThrottledPath returns a node whose only path has just been found to throttle, with 50
// messages held.
func newThrottledPath(t *testing.T) *node {
	n := &node{Fixture: fixture.New(t), max: fixture.Unlimited.Max}
	for range 20 {
		n.Add()
		n.end(message.Throttled, n.ClaimOne())
	}
	n.AddMany(50)
	require.Empty(t, n.claimAll())
	return n
}

// throttleLastAttempt ends an attempt as one that has no retry left.
func (n *node) throttleLastAttempt(claim queue.Claim) {
	outcome := &message.Outcome{Verdict: message.GiveUp, Contact: message.Throttled, Wait: time.Hour, FailureCallback: fixture.Draft(fixture.To("https://failed.test/"))}
	require.True(n.T, must(queue.Finish(n.T.Context(), n.App, claim.Lease, outcome)))
}

func TestAThrottledPathIsProbedAndNotEvenTheProbeSpendsARetry(t *testing.T) {
	t.Parallel()
	n := newThrottledPath(t)
	assert.Equal(t, n.Add(fixture.To("https://receiver.test/other")), n.ClaimOne().ID)

	ageOutage(n.Fixture, 2*time.Minute)
	probe := n.ClaimOne()
	n.throttleLastAttempt(probe)
	after := must(queue.Get(t.Context(), n.App, probe.ID))
	assert.Equal(t, message.Waiting, after.Phase)
	assert.Zero(t, after.Retried)
	assert.Empty(t, n.claimAll())

	ageOutage(n.Fixture, 2*time.Minute)
	n.end(message.Answered, n.ClaimOne())
	assert.Len(t, n.claimAll(), 48)
}

func TestMessagesForAThrottledPathAreNotHeldForEver(t *testing.T) {
	t.Parallel()
	n := newThrottledPath(t)

	ageOutage(n.Fixture, 7*time.Minute)
	n.end(message.Throttled, n.ClaimOne())

	waited := n.claimAll()
	require.Len(t, waited, 49)
	n.throttleLastAttempt(waited[0])
	assert.Equal(t, message.Dead, n.Phase(waited[0].ID))
}

func TestAPathThatAlsoGivesOtherAnswersIsNotHeld(t *testing.T) {
	t.Parallel()
	n := &node{Fixture: fixture.New(t), max: fixture.Unlimited.Max}
	for range 3 {
		n.AddMany(20)
		claims := n.claimAll()
		require.Len(t, claims, 20)
		n.end(message.Answered, claims[0])
		n.end(message.Throttled, claims[1:]...)
	}
}
