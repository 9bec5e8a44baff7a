package webhooks_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/duepost/duepost/internal/deadletters"
	"github.com/duepost/duepost/internal/history"
	"github.com/duepost/duepost/internal/message"
	"github.com/duepost/duepost/internal/queue"
	"github.com/duepost/duepost/internal/testkit/fixture"
	"github.com/duepost/duepost/internal/webhooks"
)

// eraseAsOf does the erasures that will be due after a wait.
func eraseAsOf(f *fixture.Fixture, wait time.Duration) {
	ctx, key := f.T.Context(), f.Key("webhook-erasures")
	for _, name := range surely(f.Do(ctx, "ZRANGE", key, 0, time.Now().Add(wait).UnixMilli(), "BYSCORE").Strings()) {
		require.NoError(f.T, f.Do(ctx, "ZADD", key, 1, name).Err())
	}
	require.NoError(f.T, webhooks.EraseDue(ctx, f.App))
	require.Eventually(f.T, func() bool { // or the rewrite could outlive the test's folder
		return strings.Contains(f.Redis().Info(ctx, "persistence").Val(), "aof_rewrite_in_progress:0")
	}, time.Minute, 10*time.Millisecond)
}

// stillStored returns those of the webhooks that have a payload in any message or failed delivery.
func (r *readingApp) stillStored(sent ...*webhooks.Webhook) (ids []string) {
	ctx := r.T.Context()
	for _, w := range sent {
		filter := message.Filter{Webhooks: &message.WebhookFilter{IDs: []string{w.ID}}}
		isStored := len(surely(deadletters.Webhooks.List(ctx, r.App, queue.Query{Filter: filter, Count: 10})).Items) > 0
		events := surely(history.Events(ctx, r.App, queue.Query{Filter: filter, Count: 100})).Items
		require.NotEmpty(r.T, events)
		for _, e := range events {
			isStored = isStored || !e.Message.IsErased()
		}
		if isStored {
			ids = append(ids, w.ID)
		}
	}
	return ids
}

func TestAPayloadIsErasedOnceItHasExpiredAndIsNotBeingDelivered(t *testing.T) {
	inBothStores(t, func(t *testing.T, r *readingApp) {
		r.caller.HistoryRetention = 7 * message.Day
		brief := webhooks.NewWebhook{Retention: time.Millisecond, Payload: fmt.Appendf(nil, `{"n": %q}`, strings.Repeat("x", 10_000))}
		moved := r.send("acme", brief)
		r.answerWith(200, 400)
		r.moveAll()
		held, longer, plain := r.send("other", brief), r.send("acme", webhooks.NewWebhook{Retention: 3 * time.Hour}), r.send("acme", webhooks.NewWebhook{})
		r.answerWith(200, 400)
		waiting := r.send("acme", brief)

		eraseAsOf(r.Fixture, 0)
		require.Len(t, r.stillStored(moved, held), 2, "nothing is due yet")
		eraseAsOf(r.Fixture, 62*time.Minute)
		assert.Equal(t, []string{longer.ID, plain.ID, waiting.ID}, r.stillStored(moved, held, longer, plain, waiting))

		r.answerWith(200, 200)
		assert.Equal(t, []webhooks.Status{webhooks.Succeeded, webhooks.Succeeded}, r.statuses(waiting.ID))
		eraseAsOf(r.Fixture, 62*time.Minute)
		assert.Equal(t, []string{longer.ID, plain.ID}, r.stillStored(longer, plain, waiting))
		eraseAsOf(r.Fixture, 62*time.Minute) // the last scrub
		assert.EqualValues(t, 1, r.Redis().ZCard(t.Context(), r.Key("webhook-erasures")).Val())
	})
}

func TestADeletedCustomersWebhooksAreErased(t *testing.T) {
	inBothStores(t, func(t *testing.T, r *readingApp) {
		moved, others := r.send("acme", webhooks.NewWebhook{}), r.send("other", webhooks.NewWebhook{})
		r.answerWith(200, 400)
		r.moveAll()
		retrying := r.send("acme", webhooks.NewWebhook{})
		r.answerWith(500, 400)

		require.NoError(t, webhooks.DeleteCustomer(t.Context(), r.caller, "acme"))
		eraseAsOf(r.Fixture, 3*time.Minute)

		assert.Equal(t, []string{others.ID}, r.stillStored(moved, retrying, others))
		assert.Zero(t, r.Backlog())
		assert.False(t, r.hasScrubbed(), "that waits for the end of the hour")

		eraseAsOf(r.Fixture, 62*time.Minute)
		assert.True(t, r.hasScrubbed())
		assert.Empty(t, r.KeysLike("webhook-erasures"))
	})
}

func TestAnErasureThatFindsNothingLeavesTheFilesAlone(t *testing.T) {
	inBothStores(t, func(t *testing.T, r *readingApp) {
		require.NoError(t, webhooks.DeleteCustomer(t.Context(), r.caller, "acme"))
		eraseAsOf(r.Fixture, 3*time.Minute)

		assert.False(t, r.hasScrubbed())
		assert.Empty(t, r.KeysLike("webhook-erasures"), "and owes no scrub")
	})
}

// hasScrubbed looks for the last step of a scrub.
func (r *readingApp) hasScrubbed() bool {
	return strings.Contains(surely(r.Redis().Info(r.T.Context(), "commandstats").Result()), "cmdstat_bgrewriteaof")
}
