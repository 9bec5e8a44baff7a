package webhooks_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/duepost/duepost/internal/blocks"
	"github.com/duepost/duepost/internal/deadletters"
	"github.com/duepost/duepost/internal/history"
	"github.com/duepost/duepost/internal/message"
	"github.com/duepost/duepost/internal/queue"
	"github.com/duepost/duepost/internal/redisx"
	"github.com/duepost/duepost/internal/testkit"
	"github.com/duepost/duepost/internal/testkit/fixture"
	"github.com/duepost/duepost/internal/webhooks"
)

// readingApp has the customers "acme" and "other", each with the endpoints "a" and "b".
type readingApp struct {
	*fixture.Fixture
	caller webhooks.Caller
}

type everyHost struct{}

func (everyHost) CheckHost(string) error { return nil }

// surely unwraps a call that is not expected to fail.
func surely[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// inBothStores runs a test with a database and without.
func inBothStores(t *testing.T, test func(*testing.T, *readingApp)) {
	t.Parallel()
	for name, databaseURL := range map[string]func(testing.TB) string{"with a database": testkit.DatabaseURL, "with none": func(testing.TB) string { return "" }} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			f := fixture.NewWithDatabase(t, databaseURL(t))
			r := &readingApp{f, webhooks.Caller{Caller: fixture.Caller(f.App)}}
			r.caller.EndpointGuard = everyHost{}
			for _, customer := range []string{"acme", "other"} {
				surely(webhooks.CreateCustomer(t.Context(), r.caller, webhooks.CustomerSettings{Name: customer, UID: customer}))
				for _, uid := range []string{"a", "b"} {
					settings := webhooks.EndpointSettings{URL: "http://127.0.0.1:1/" + uid, UID: uid}
					surely(webhooks.CreateEndpoint(t.Context(), r.caller, customer, webhooks.NewEndpoint{EndpointSettings: settings}))
				}
			}
			test(t, r)
		})
	}
}

func (r *readingApp) send(customer string, w webhooks.NewWebhook) *webhooks.Webhook {
	if w.EventType = "paid"; w.Payload == nil {
		w.Payload = []byte(`{"n": 1}`)
	}
	return surely(webhooks.Send(r.T.Context(), r.caller, customer, &w))
}

// answer makes every attempt that is due. 200 succeeds, 500 waits an hour, and anything else fails for good.
func (r *readingApp) answer(status func(link *message.WebhookLink, uid string) int, made func(*message.WebhookLink, string, *message.Response)) {
	for _, claim := range r.ClaimAll() {
		var uid string
		outcome := surely(webhooks.Deliver(r.T.Context(), r.App, &claim, func(e *webhooks.Endpoint) *message.Outcome {
			uid = e.UID
			o := &message.Outcome{Verdict: message.GiveUp, Contact: message.Answered, Took: time.Second, Wait: time.Hour}
			switch o.Response = (message.Response{Status: status(claim.Webhook, uid), Body: []byte("the reply")}); o.Response.Status {
			case 200:
				o.Verdict = message.Succeeded
			case 500:
				o.Verdict = message.TryAgain
			}
			return o
		}))
		require.True(r.T, surely(webhooks.Finish(r.T.Context(), r.App, &claim, outcome)))
		if made != nil {
			made(claim.Webhook, uid, &outcome.Response)
		}
	}
}

func (r *readingApp) answerWith(a, b int) {
	r.answer(func(_ *message.WebhookLink, uid string) int { return map[string]int{"a": a, "b": b}[uid] }, nil)
}

// moveAll leaves in the store only what the database cannot take.
func (r *readingApp) moveAll() {
	require.NoError(r.T, deadletters.MoveAll(r.T.Context(), r.App))
	require.NoError(r.T, history.CopyAll(r.T.Context(), r.App))
	for surely(history.Trim(r.T.Context(), r.App, time.Hour, 1<<40)) {
		continue
	}
}

func (r *readingApp) loseHistory() {
	r.moveAll()
	r.ForgetHistory()
	for c := blocks.Of(r.App); c != nil && surely(c.Expire(r.T.Context(), time.Now().Add(time.Hour), 0)); {
		continue
	}
}

func (r *readingApp) statuses(webhook string) (statuses []webhooks.Status) {
	for _, d := range surely(webhooks.ListWebhookDeliveries(r.T.Context(), r.caller, "acme", webhook, webhooks.Paging{})).Items {
		assert.Equal(r.T, d.Status == webhooks.Pending || d.Status == webhooks.Sending, !d.NextAttempt.IsZero())
		statuses = append(statuses, d.Status)
	}
	return statuses
}

func (r *readingApp) payload(webhook string) string {
	return string(surely(webhooks.GetWebhook(r.T.Context(), r.caller, "acme", webhook, true)).Payload)
}

func (r *readingApp) attempts(webhook, endpoint string, f webhooks.Filter) []*webhooks.Attempt {
	return surely(webhooks.ListAttempts(r.T.Context(), r.caller, "acme", webhook, endpoint, f, webhooks.Paging{})).Items
}

// requirePages reads a list to its end and back, and wants no page but the last to be short or done.
func requirePages[T any](t *testing.T, want []string, limit int, id func(T) string, list func(webhooks.Paging) (webhooks.Page[T], error)) {
	t.Helper()
	idsOf := func(page webhooks.Page[T]) (ids []string) {
		for _, item := range page.Items {
			ids = append(ids, id(item))
		}
		return ids
	}
	require.NotEmpty(t, want)
	var page webhooks.Page[T]
	at := 0
	for ; at < len(want); at += limit {
		page = surely(list(webhooks.Paging{Limit: limit, Iterator: page.Iterator}))
		require.Equal(t, want[at:min(at+limit, len(want))], idsOf(page))
		require.Equal(t, at+limit >= len(want), page.Done)
	}
	require.Equal(t, webhooks.Page[string]{Done: true}, withIDs(surely(list(webhooks.Paging{Iterator: page.Iterator})), idsOf))
	for at -= limit; at > 0; at -= limit {
		page = surely(list(webhooks.Paging{Limit: limit, Iterator: page.Previous}))
		require.Equal(t, want[at-limit:at], idsOf(page))
		require.Equal(t, at == limit, page.Done)
	}
}

func withIDs[T any](page webhooks.Page[T], idsOf func(webhooks.Page[T]) []string) webhooks.Page[string] {
	return webhooks.Page[string]{Items: idsOf(page), Iterator: page.Iterator, Previous: page.Previous, Done: page.Done}
}

func (r *readingApp) requireLists(t *testing.T, limit int, f webhooks.Filter, sent, deliveries, attempts []string) {
	t.Helper()
	requirePages(t, sent, limit, func(w *webhooks.Webhook) string { return w.ID }, func(p webhooks.Paging) (webhooks.Page[*webhooks.Webhook], error) {
		return webhooks.ListWebhooks(t.Context(), r.caller, "acme", f, p)
	})
	requirePages(t, deliveries, limit, func(d *webhooks.Delivery) string { return d.Webhook.ID }, func(p webhooks.Paging) (webhooks.Page[*webhooks.Delivery], error) {
		return webhooks.ListEndpointDeliveries(t.Context(), r.caller, "acme", "a", f, p)
	})
	requirePages(t, attempts, limit, func(a *webhooks.Attempt) string { return a.ID }, func(p webhooks.Paging) (webhooks.Page[*webhooks.Attempt], error) {
		return webhooks.ListAttempts(t.Context(), r.caller, "acme", "", "a", f, p)
	})
}

func TestListsPageBothWaysWhereverTheirItemsAre(t *testing.T) {
	inBothStores(t, func(t *testing.T, r *readingApp) {
		random := rand.New(rand.NewPCG(19, 1))
		acme := surely(webhooks.GetCustomer(t.Context(), r.caller, "acme")).ID
		var sent, tagged, attempts, taggedAttempts []string // newest first
		answer := func(statuses ...int) {
			r.answer(func(*message.WebhookLink, string) int { return statuses[random.IntN(len(statuses))] },
				func(link *message.WebhookLink, uid string, response *message.Response) {
					if link.Customer != acme || uid != "a" {
						return
					}
					if attempts = slices.Insert(attempts, 0, response.AttemptID); len(link.Tags) > 0 {
						taggedAttempts = slices.Insert(taggedAttempts, 0, response.AttemptID)
					}
				})
		}
		send := func(tags ...string) {
			r.send("other", webhooks.NewWebhook{Tags: tags})
			if sent = slices.Insert(sent, 0, r.send("acme", webhooks.NewWebhook{Tags: tags}).ID); len(tags) > 0 {
				tagged = slices.Insert(tagged, 0, sent[0])
			}
		}
		for range 5 { // these are left only on the failed list
			send("red")
			answer(400)
		}
		r.loseHistory()
		time.Sleep(2 * time.Millisecond)
		for i := range 24 {
			send([]string{"red"}[:random.IntN(2)]...)
			r.Add(fixture.Delayed(time.Hour))
			if answer(200, 400, 500); i%5 == 4 {
				require.NoError(t, webhooks.Resend(t.Context(), r.caller, "acme", sent[random.IntN(4)], "a"))
				answer(200, 400)
			}
			if i < 20 && random.IntN(3) == 0 {
				r.moveAll()
			}
		}

		for _, limit := range []int{2, 5, len(sent), 250} {
			r.requireLists(t, limit, webhooks.Filter{}, sent, sent, attempts)
		}
		r.requireLists(t, 3, webhooks.Filter{Tag: "red", EventTypes: []string{"paid", "x"}}, tagged, tagged, taggedAttempts)

		var hurried []string
		pages := 0
		for page := (webhooks.Page[string]{}); !page.Done; pages++ {
			page = surely(webhooks.ListAttemptIDsInNoTime(t.Context(), r.caller, "acme", "a", webhooks.Paging{Limit: 250, Iterator: page.Iterator}))
			hurried = append(hurried, page.Items...)
			require.Less(t, pages, 200)
		}
		assert.Equal(t, attempts, hurried)
		assert.Greater(t, pages, 2)
	})
}

func TestADeliveryHasTheStatusOfItsBestMessage(t *testing.T) {
	inBothStores(t, func(t *testing.T, r *readingApp) {
		earlier := r.send("acme", webhooks.NewWebhook{})
		r.answerWith(200, 200)
		time.Sleep(2 * time.Millisecond)
		w := r.send("acme", webhooks.NewWebhook{EventID: "order-1", Channels: []string{"eu"}})
		assert.Equal(t, w, surely(webhooks.GetWebhook(t.Context(), r.caller, "acme", "order-1", true)))
		assert.Equal(t, []webhooks.Status{webhooks.Pending, webhooks.Pending}, r.statuses(w.ID))
		r.answerWith(400, 500)
		r.moveAll()
		assert.Equal(t, []webhooks.Status{webhooks.Failed, webhooks.Sending}, r.statuses(w.ID))

		attempts := r.attempts(w.ID, "b", webhooks.Filter{WithContent: true, WithWebhook: true})
		require.Len(t, attempts, 1)
		a := attempts[0]
		assert.Equal(t, &webhooks.Attempt{
			ID: a.ID, WebhookID: w.ID, EndpointID: a.EndpointID, URL: "http://127.0.0.1:1/b", Time: a.Time, Took: time.Second,
			Status: webhooks.Failed, StatusCode: 500, Response: []byte("the reply"), Webhook: w,
		}, a)
		a.Webhook = nil
		assert.Equal(t, a, surely(webhooks.GetAttempt(t.Context(), r.caller, "acme", "order-1", a.ID)))
		for want, f := range map[int][]webhooks.Filter{
			0: {{Status: new(webhooks.Sending)}, {StatusClass: new(0)}, {Channel: "us"}, {EventTypes: []string{"other"}}},
			1: {{StatusClass: new(400)}, {StatusClass: new(500)}},
			2: {{Status: new(webhooks.Failed)}, {Status: new(webhooks.Succeeded)}, {Channel: "eu"}, {Before: w.CreatedAt}},
		} {
			for _, f := range f {
				assert.Len(t, r.attempts("", "", f), want, "%+v", f)
			}
		}
		for id, f := range map[string]webhooks.Filter{earlier.ID: {Before: w.CreatedAt}, w.ID: {After: earlier.CreatedAt}} {
			found := surely(webhooks.ListWebhooks(t.Context(), r.caller, "acme", f, webhooks.Paging{})).Items
			require.Len(t, found, 1)
			assert.Equal(t, id, found[0].ID)
		}
		sending := surely(webhooks.ListEndpointDeliveries(t.Context(), r.caller, "acme", "b", webhooks.Filter{Status: new(webhooks.Sending), WithContent: true}, webhooks.Paging{})).Items
		require.Len(t, sending, 1)
		assert.Equal(t, w, sending[0].Webhook)

		r.loseHistory()
		require.NoError(t, r.Redis().Del(t.Context(), r.KeysLike("dedup:*")...).Err()) // a day has passed
		assert.Equal(t, []webhooks.Status{webhooks.Failed, webhooks.Sending}, r.statuses("order-1"))
		assert.Equal(t, `{"n": 1}`, r.payload(w.ID))

		require.NoError(t, webhooks.Resend(t.Context(), r.caller, "acme", w.ID, "a"))
		r.answerWith(200, 0)
		assert.Equal(t, []webhooks.Status{webhooks.Succeeded, webhooks.Sending}, r.statuses(w.ID))
		assert.True(t, r.attempts(w.ID, "a", webhooks.Filter{})[0].IsManual)
	})
}

func TestNoIDOrIteratorReachesAnotherCustomerOrTheAppsOwnMessages(t *testing.T) {
	inBothStores(t, func(t *testing.T, r *readingApp) {
		ctx, all := t.Context(), webhooks.Filter{WithContent: true}
		w := r.send("acme", webhooks.NewWebhook{EventID: "order-1"})
		r.send("acme", webhooks.NewWebhook{})
		r.answerWith(400, 500)
		own := r.Add(fixture.Delayed(time.Hour))
		page := surely(webhooks.ListAttempts(ctx, r.caller, "acme", "", "", all, webhooks.Paging{Limit: 2}))
		attempt := r.attempts(w.ID, "b", all)[0]
		delivery := w.ID + "." + attempt.EndpointID
		theirs := r.send("other", webhooks.NewWebhook{})
		refused := func(_ any, err error) { t.Helper(); assert.ErrorIs(t, err, redisx.ErrNotFound) }

		for _, change := range []func(){func() {}, r.moveAll, r.loseHistory} {
			change()
			for _, ref := range []string{w.ID, "order-1", delivery, own, ""} {
				refused(webhooks.GetWebhook(ctx, r.caller, "other", ref, true))
				refused(webhooks.ListWebhookDeliveries(ctx, r.caller, "other", ref, webhooks.Paging{}))
				refused(nil, webhooks.Expunge(ctx, r.caller, "other", ref))
			}
			refused(webhooks.GetAttempt(ctx, r.caller, "other", theirs.ID, attempt.ID))
			refused(webhooks.ListAttempts(ctx, r.caller, "other", "", attempt.EndpointID, all, webhooks.Paging{}))
			for _, iterator := range []string{page.Iterator, page.Previous, "~", "failed_99999999999999-0"} {
				assert.Empty(t, surely(webhooks.ListAttempts(ctx, r.caller, "other", "", "", all, webhooks.Paging{Iterator: iterator})).Items)
			}

			for _, id := range []string{w.ID, delivery} {
				refused(queue.GetOwn(ctx, r.App, id))
				refused(nil, queue.CancelMessage(ctx, r.caller.Caller, id))
				refused(nil, queue.RunMessageNow(ctx, r.caller.Caller, id))
				refused(queue.RescheduleMessage(ctx, r.caller.Caller, id, nil, 0))
				refused(queue.ResendMessage(ctx, r.caller.Caller, id))
				assert.Zero(t, surely(queue.CancelMessages(ctx, r.caller.Caller, 10, []string{id})))
				assert.Empty(t, surely(history.Events(ctx, r.App, queue.Query{Filter: message.Filter{MessageIDs: []string{id}}, Count: 10})).Items)
			}
			for _, event := range surely(history.Events(ctx, r.App, queue.Query{Count: 100})).Items {
				assert.Equal(t, own, event.Message.ID)
			}
			assert.Len(t, surely(history.Search(ctx, r.App, queue.Query{Count: 100})).Items, 1)
		}
		assert.Equal(t, 1, surely(queue.CancelMatching(ctx, r.App, message.Filter{})))

		for _, iterator := range []string{w.ID, "1-1", "failed_", "1-1_x", "~~", "99999999999999999999999-0_0"} {
			_, err := webhooks.ListWebhooks(ctx, r.caller, "acme", all, webhooks.Paging{Iterator: iterator})
			assert.ErrorAs(t, err, new(webhooks.Invalid), iterator)
		}
		portal := webhooks.Caller{Caller: r.caller.Caller, Grant: &webhooks.Grant{Customer: w.Customer, Capabilities: webhooks.AllCapabilities}}
		refused(webhooks.ListWebhooks(ctx, portal, "other", all, webhooks.Paging{}))
		assert.ErrorContains(t, webhooks.Expunge(ctx, portal, "acme", w.ID), "may not")
		assert.ErrorContains(t, webhooks.ExpungeResponse(ctx, portal, "acme", w.ID, attempt.ID), "may not")
	})
}

func TestAPayloadPastItsRetentionIsNeitherShownNorResent(t *testing.T) {
	inBothStores(t, func(t *testing.T, r *readingApp) {
		r.caller.HistoryRetention = 7 * message.Day
		_, err := webhooks.Send(t.Context(), r.caller, "acme", &webhooks.NewWebhook{EventType: "paid", Payload: []byte("{}"), Retention: 8 * message.Day})
		require.ErrorAs(t, err, new(webhooks.Invalid))
		assert.ErrorContains(t, err, "HISTORY_RETENTION is 7d")

		kept, brief := r.send("acme", webhooks.NewWebhook{Retention: 7 * message.Day}), r.send("acme", webhooks.NewWebhook{Retention: time.Millisecond})
		r.answerWith(200, 400)
		time.Sleep(2 * time.Millisecond)
		for _, change := range []func(){r.moveAll, r.loseHistory} {
			change()
			assert.Equal(t, []string{`{"n": 1}`, webhooks.ExpiredPayload}, []string{r.payload(kept.ID), r.payload(brief.ID)})
			assert.Equal(t, webhooks.ExpiredPayload, string(r.attempts(brief.ID, "b", webhooks.Filter{WithContent: true, WithWebhook: true})[0].Webhook.Payload))
			assert.ErrorContains(t, webhooks.Resend(t.Context(), r.caller, "acme", brief.ID, "b"), "expired")
		}
	})
}

func TestAnExpungedWebhookIsStillListedAndSentNoMore(t *testing.T) {
	inBothStores(t, func(t *testing.T, r *readingApp) {
		ctx, large := t.Context(), fmt.Appendf(nil, `{"n": %q}`, strings.Repeat("x", 10_000))
		responses := func(id string) (texts []string) {
			for _, a := range r.attempts(id, "", webhooks.Filter{WithContent: true}) {
				texts = append(texts, fmt.Sprint(a.StatusCode, " ", string(a.Response)))
			}
			return texts
		}
		moved := r.send("acme", webhooks.NewWebhook{Payload: large})
		r.answerWith(400, 500)
		r.moveAll()
		held, kept := r.send("acme", webhooks.NewWebhook{EventID: "order-1"}), r.send("acme", webhooks.NewWebhook{Payload: large})
		r.answerWith(400, 500)

		for range 2 {
			found := surely(webhooks.ExpungeMany(ctx, r.caller, "acme", []string{moved.ID, "order-1", "order-2"}))
			assert.Equal(t, map[string]bool{moved.ID: true, "order-1": true, "order-2": false}, found)
		}
		require.NoError(t, webhooks.ExpungeResponse(ctx, r.caller, "acme", kept.ID, r.attempts(kept.ID, "a", webhooks.Filter{})[0].ID))

		for range 2 {
			for _, id := range []string{moved.ID, held.ID} {
				assert.Equal(t, webhooks.ExpiredPayload, r.payload(id))
				assert.ElementsMatch(t, []string{"400 EXPUNGED", "500 EXPUNGED"}, responses(id))
				assert.Equal(t, []webhooks.Status{webhooks.Failed, webhooks.Cancelled}, r.statuses(id))
				assert.ErrorContains(t, webhooks.Resend(ctx, r.caller, "acme", id, "a"), "expunged")
			}
			assert.Equal(t, string(large), r.payload(kept.ID))
			assert.ElementsMatch(t, []string{"400 EXPUNGED", "500 the reply"}, responses(kept.ID))
			assert.Len(t, surely(webhooks.ListWebhooks(ctx, r.caller, "acme", webhooks.Filter{}, webhooks.Paging{})).Items, 3)
			r.moveAll()
		}
		letters := surely(deadletters.Webhooks.List(ctx, r.App, queue.Query{Filter: message.Filter{WithWebhooks: true}, Count: 10})).Items
		require.Len(t, letters, 1)
		assert.Equal(t, kept.ID, letters[0].Message.Webhook.ID)
		assert.NotEqual(t, "the reply", string(letters[0].Response.Body))
	})
}
