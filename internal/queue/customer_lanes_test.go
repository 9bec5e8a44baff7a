package queue_test

import (
	"bytes"
	"fmt"
	"slices"
	"sync"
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

// customersNode is a worker of a real one's size, whose requests stay open until the test ends them.
type customersNode struct {
	*fixture.Fixture
	open queue.Load
}

var nodeCapacity = queue.Load{Requests: 4096, Bytes: 256 << 20}

func deliveryTo(customer, endpoint string, body []byte) *message.Draft {
	link := &message.WebhookLink{ID: message.NewMessageID(), Customer: customer, Endpoint: customer + endpoint}
	return &message.Draft{Content: message.Content{Body: body, Webhook: link}}
}

func (n *customersNode) publish(count int, draft func(i int) *message.Draft) {
	drafts := make([]*message.Draft, count)
	for i := range drafts {
		drafts[i] = draft(i)
	}
	for page := range slices.Chunk(drafts, redisx.ScriptLimit.Count) {
		must(queue.Publish(n.T.Context(), n.App, page...))
	}
}

func (n *customersNode) claim() (claims []queue.Claim) {
	for more := true; more; {
		claimed := must(queue.ClaimReady(n.T.Context(), n.App, queue.Capacity{Slots: nodeCapacity.Requests - n.open.Requests, Open: n.open, Max: nodeCapacity}))
		for _, claim := range claimed.Claims {
			n.open.Requests, n.open.Bytes = n.open.Requests+1, n.open.Bytes+claim.Size
		}
		claims, more = append(claims, claimed.Claims...), claimed.Wait <= 0
	}
	return claims
}

func (n *customersNode) end(claims []queue.Claim, verdict message.Verdict, contact message.Contact) {
	var ending sync.WaitGroup
	for _, claim := range claims {
		n.open.Requests, n.open.Bytes = n.open.Requests-1, n.open.Bytes-claim.Size
		ending.Go(func() {
			must(queue.Finish(n.T.Context(), n.App, claim.Lease, &message.Outcome{Verdict: verdict, Contact: contact, Wait: message.Day}))
		})
	}
	ending.Wait()
}

// requireStarts has a message start at once, and be answered.
func (n *customersNode) requireStarts(d *message.Draft) {
	n.T.Helper()
	id := must(queue.Publish(n.T.Context(), n.App, d))[0].ID
	claims := n.claim()
	require.Equal(n.T, []string{id}, fixture.IDsOf(claims))
	n.end(claims, message.Succeeded, message.Answered)
}

func TestAnEndpointThatHangsLeavesRoomForItsCustomersOthers(t *testing.T) {
	t.Parallel()
	n := &customersNode{Fixture: fixture.New(t)}
	n.publish(300, func(int) *message.Draft { return deliveryTo("a", "hangs", nil) })
	assert.Len(t, n.claim(), 256)
	n.requireStarts(deliveryTo("a", "answers", nil))
}

func TestOneCustomerGetsAnEighthOfANode(t *testing.T) {
	t.Parallel()
	t.Run("of its requests", func(t *testing.T) {
		t.Parallel()
		n := &customersNode{Fixture: fixture.New(t)}
		n.publish(1000, func(i int) *message.Draft { return deliveryTo("a", fmt.Sprint(i%50), nil) })
		assert.InDelta(t, 500, len(n.claim()), 12)
		n.requireStarts(deliveryTo("b", "", nil))
		n.requireStarts(fixture.Draft())
	})
	t.Run("of its bytes", func(t *testing.T) {
		t.Parallel()
		n, body := &customersNode{Fixture: fixture.New(t)}, bytes.Repeat([]byte("x"), 1<<20)
		n.publish(100, func(i int) *message.Draft { return deliveryTo("a", fmt.Sprint(i%10), body) })
		for _, expected := range []int{32, 32, 32, 4, 0} {
			claims := n.claim()
			require.Len(t, claims, expected)
			n.requireStarts(deliveryTo("b", "", body))
			n.end(claims, message.Succeeded, message.Answered)
		}
	})
}

func TestThousandsOfCustomersThatHangHoldUpNobody(t *testing.T) {
	t.Parallel()
	const customers = 2000
	n := &customersNode{Fixture: fixture.New(t)}
	n.requireStarts(fixture.Draft())
	n.requireStarts(deliveryTo("known", "", nil))
	n.publish(3*customers, func(i int) *message.Draft { return deliveryTo(fmt.Sprint(i%customers), "", nil) })

	hanging := n.claim()
	require.Len(t, hanging, nodeCapacity.Requests*7/8)
	n.requireStarts(deliveryTo("known", "", nil))
	n.requireStarts(deliveryTo("idle until now", "", nil))
	n.requireStarts(fixture.Draft())

	// Once they are known to hang, they leave room even for a host of which nothing is known.
	n.end(hanging, message.TryAgain, message.Silent)
	n.publish(customers, func(i int) *message.Draft { return deliveryTo(fmt.Sprint(i), "another", nil) })
	require.Eventually(t, func() bool {
		n.claim()
		return n.open.Requests >= nodeCapacity.Requests*3/4
	}, time.Minute, 10*time.Millisecond)
	assert.Equal(t, nodeCapacity.Requests*3/4, n.open.Requests)
	n.requireStarts(fixture.Draft(fixture.To("https://new.example/")))
}

func TestOnlyTheEndpointThatRefusesIsHeld(t *testing.T) {
	t.Parallel()
	for _, contact := range []message.Contact{message.Unreachable, message.Throttled} {
		n := &customersNode{Fixture: fixture.New(t)}
		n.publish(21, func(int) *message.Draft { return deliveryTo("a", "down", nil) })
		claims := n.claim()
		n.end(claims, message.TryAgain, contact)

		assert.NotZero(t, must(lanes.Get(t.Context(), n.App, lanes.OfPath, "adown")).DownSince, contact)
		n.requireStarts(deliveryTo("a", "up", nil))
		for _, m := range must(queue.GetHeld(t.Context(), n.App, fixture.IDsOf(claims)...)) {
			assert.Equal(t, 1, m.Retried, "every attempt counts")
		}
		n.publish(10, func(int) *message.Draft { return deliveryTo("a", "down", nil) })
		assert.Less(t, len(n.claim()), 5, "only probes start")
	}
}
