package store

import (
	"fmt"
	"strconv"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/duepost/duepost/internal/message"
	"github.com/duepost/duepost/internal/redisx"
)

func to(url string) func(*message.Draft) {
	return func(d *message.Draft) { d.URL = url }
}

// node is a worker of a given size whose requests stay open until it ends them.
type node struct {
	*fixture
	open, max Load
}

func (n *node) claimAll() (claims []Claim) {
	for n.open.Requests < n.max.Requests {
		claimed := must(n.Claim(n.t.Context(), Capacity{Slots: n.max.Requests - n.open.Requests, Open: n.open, Max: n.max}))
		for _, claim := range claimed.Claims {
			n.open.Requests, n.open.Bytes = n.open.Requests+1, n.open.Bytes+claim.Size
		}
		if claims = append(claims, claimed.Claims...); claimed.Wait > 0 {
			break
		}
	}
	return claims
}

func (n *node) end(contact message.Contact, claims ...Claim) {
	outcome := &message.Outcome{Verdict: message.TryAgain, Wait: time.Hour, Contact: contact}
	for _, claim := range claims {
		require.True(n.t, must(n.Finish(n.t.Context(), claim.Lease, outcome)))
		n.open.Requests, n.open.Bytes = n.open.Requests-1, n.open.Bytes-claim.Size
	}
}

func TestAPathNeverTakesMoreOfItsOriginThanItLeaves(t *testing.T) {
	t.Parallel()
	f := newFixture(t)

	for path, want := range []int{512, 256, 128} {
		f.addMany(600, to(fmt.Sprint("https://a.test/", path, "?ignored")))
		assert.Len(t, f.claimAll(), want)
	}
	for path := range 200 {
		f.add(to(fmt.Sprint("https://A.test:443/unique/", path)))
	}
	assert.Len(t, f.claimAll(), 1024-512-256-128)

	f.add(to("https://b.test/0"))
	assert.Len(t, f.claimAll(), 1)
}

func TestHostsThatHangCannotFillANode(t *testing.T) {
	t.Parallel()
	for name, bodySize := range map[string]int{"requests": 0, "bytes": 100_000} {
		t.Run(name, func(t *testing.T) {
			n := &node{fixture: newFixture(t), max: Load{Requests: 256, Bytes: 10 << 20}}
			n.add(to("https://healthy.test/"))
			n.end(message.Answered, n.claimAll()...)

			for host := range 300 {
				n.addMany(10, to(fmt.Sprintf("https://%d.hangs.test/", host)), withBody(make([]byte, bodySize)))
			}
			n.claimAll()
			require.LessOrEqual(t, n.open.Requests, 256*7/8)

			healthy := n.addMany(10, to("https://healthy.test/"))
			assert.Equal(t, healthy[:4], idsOf(n.claimAll()))
		})
	}
}

func TestHostsThatWereHealthyAndThenHangCannotFillANodeEither(t *testing.T) {
	t.Parallel()
	for name, bodySize := range map[string]int{"requests": 0, "bytes": 1 << 20} {
		t.Run(name, func(t *testing.T) {
			n := &node{fixture: newFixture(t), max: Load{Requests: 1024, Bytes: 64 << 20}}
			body, hosts := withBody(make([]byte, bodySize)), 12
			for host := range hosts + 1 {
				n.addMany(30, to(fmt.Sprintf("https://%d.test/", host)))
				n.end(message.Answered, n.claimAll()...)
			}
			for host := range hosts {
				for path := range 4 {
					n.addMany(40, to(fmt.Sprintf("https://%d.test/%d", host+1, path)), body)
				}
				if n.claimAll(); n.open.Bytes >= n.max.Bytes*7/8 {
					break // from here, each further host can add a message of its own
				}
			}

			assert.Equal(t, []string{n.add(to("https://0.test/"))}, idsOf(n.claimAll()))
		})
	}
}

func TestOnACrowdedNodeEachAnswerEarnsMore(t *testing.T) {
	t.Parallel()
	n := &node{fixture: newFixture(t), open: Load{Requests: 2048}, max: Load{Requests: 4096, Bytes: 1 << 30}}
	n.addMany(100)

	for _, want := range []int{4, 8, 16} {
		claims := n.claimAll()
		require.Len(t, claims, want)
		n.end(message.Answered, claims...)
	}
}

func TestANewHostGetsThroughACrowdedNode(t *testing.T) {
	t.Parallel()
	n := &node{fixture: newFixture(t), max: Load{Requests: 4096, Bytes: 1 << 30}}
	for host := range 10 {
		n.addMany(600, to(fmt.Sprintf("https://%d.hangs.test/", host)))
		n.claimAll()
	}

	ids := []string{n.add(to("https://new.test/")), n.add(to("https://0.hangs.test/healthy"))}

	assert.Equal(t, ids, idsOf(n.claimAll()))
}

// ageOutage moves every host's and path's outage into the past, and makes its lane due a visit.
func (f *fixture) ageOutage(by time.Duration) {
	ctx := f.t.Context()
	for _, kind := range []LaneKind{OriginLane, PathLane} {
		for name, packed := range must(f.ReadHash(ctx, kind.hash())) {
			var held map[string]any
			require.NoError(f.t, redisx.Decode(packed, &held))
			if held["down_since"] == nil {
				continue
			}
			for _, field := range []string{"down_since", "probe_at", "held_since"} {
				held[field] = must(strconv.ParseInt(fmt.Sprint(held[field]), 10, 64)) - by.Milliseconds()
			}
			require.NoError(f.t, f.redis().HSet(ctx, f.Key(kind.hash()), name, redisx.Encode(held)).Err())
			require.NoError(f.t, f.redis().ZAdd(ctx, f.Key("lane-visits"), redis.Z{Member: string(kind) + ":" + name}).Err())
		}
	}
}

// newOutage returns a node whose only host has just been found down, with 50
// messages held.
func newOutage(t *testing.T) *node {
	n := &node{fixture: newFixture(t), max: roomy.Max}
	n.add(to("https://receiver.test/slow"))
	n.claimOne() // stays open throughout, which must not stop the probes
	for range 20 {
		n.add()
		n.end(message.Unreachable, n.claimAll()...)
	}
	n.ageOutage(-time.Minute) // so that no probe falls due by itself
	n.addMany(50)
	require.Empty(t, n.claimAll())
	return n
}

func TestADownHostIsProbedAndItsBacklogResumesWithNoRetrySpent(t *testing.T) {
	t.Parallel()
	n := newOutage(t)

	n.ageOutage(2 * time.Minute)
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

	n.ageOutage(7 * time.Minute)
	n.end(message.Unreachable, n.claimAll()...)

	assert.Len(t, n.claimAll(), 49)
	n.ageOutage(-time.Minute)
	n.add()
	assert.Empty(t, n.claimAll())
}

// newThrottledPath returns a node whose only path has just been found to throttle, with 50
// messages held.
func newThrottledPath(t *testing.T) *node {
	n := &node{fixture: newFixture(t), max: roomy.Max}
	for range 20 {
		n.add()
		n.end(message.Throttled, n.claimOne())
	}
	n.addMany(50)
	require.Empty(t, n.claimAll())
	return n
}

// throttleLastAttempt ends an attempt as one that has no retry left.
func (n *node) throttleLastAttempt(claim Claim) {
	outcome := &message.Outcome{Verdict: message.GiveUp, Contact: message.Throttled, Wait: time.Hour, FailureCallback: aDraft(to("https://failed.test/"))}
	require.True(n.t, must(n.Finish(n.t.Context(), claim.Lease, outcome)))
}

func TestAThrottledPathIsProbedAndNotEvenTheProbeSpendsARetry(t *testing.T) {
	t.Parallel()
	n := newThrottledPath(t)
	assert.Equal(t, n.add(to("https://receiver.test/other")), n.claimOne().ID)

	n.ageOutage(2 * time.Minute)
	probe := n.claimOne()
	n.throttleLastAttempt(probe)
	after := must(n.Message(t.Context(), probe.ID))
	assert.Equal(t, message.Waiting, after.Phase)
	assert.Zero(t, after.Retried)
	assert.Empty(t, n.claimAll())

	n.ageOutage(2 * time.Minute)
	n.end(message.Answered, n.claimOne())
	assert.Len(t, n.claimAll(), 48)
}

func TestMessagesForAThrottledPathAreNotHeldForEver(t *testing.T) {
	t.Parallel()
	n := newThrottledPath(t)

	n.ageOutage(7 * time.Minute)
	n.end(message.Throttled, n.claimOne())

	waited := n.claimAll()
	require.Len(t, waited, 49)
	n.throttleLastAttempt(waited[0])
	assert.Equal(t, message.Dead, n.phase(waited[0].ID))
}

func TestAPathThatAlsoGivesOtherAnswersIsNotHeld(t *testing.T) {
	t.Parallel()
	n := &node{fixture: newFixture(t), max: roomy.Max}
	for range 3 {
		n.addMany(20)
		claims := n.claimAll()
		require.Len(t, claims, 20)
		n.end(message.Answered, claims[0])
		n.end(message.Throttled, claims[1:]...)
	}
}
