package webhooks_test

import (
	"cmp"
	"encoding/json"
	"fmt"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/duepost/duepost/internal/apps"
	"github.com/duepost/duepost/internal/auth"
	"github.com/duepost/duepost/internal/message"
	"github.com/duepost/duepost/internal/queue"
	"github.com/duepost/duepost/internal/redisx"
	"github.com/duepost/duepost/internal/testkit"
	"github.com/duepost/duepost/internal/testkit/fixture"
	"github.com/duepost/duepost/internal/webhooks"
	"github.com/duepost/duepost/signing"
)

// sendingApp is an app with the customer "acme".
type sendingApp struct {
	*fixture.Fixture
	caller webhooks.Caller
}

type anyHost struct{}

func (anyHost) CheckHost(string) error { return nil }

func sendingAs(f *fixture.Fixture) *sendingApp {
	caller := fixture.Caller(f.App)
	caller.Guard, caller.EndpointGuard = anyHost{}, anyHost{}
	return &sendingApp{f, webhooks.Caller{Caller: caller}}
}

func newSendingApp(t *testing.T) *sendingApp {
	s := sendingAs(fixture.New(t))
	s.addCustomer("acme")
	return s
}

func (s *sendingApp) addCustomer(uid string) {
	_, err := webhooks.CreateCustomer(s.T.Context(), s.caller, webhooks.CustomerSettings{Name: uid, UID: uid})
	require.NoError(s.T, err)
}

func (s *sendingApp) addEndpoint(customer string, settings webhooks.EndpointSettings) string {
	settings.URL = cmp.Or(settings.URL, "http://127.0.0.1:1/hook")
	e, err := webhooks.CreateEndpoint(s.T.Context(), s.caller, customer, webhooks.NewEndpoint{EndpointSettings: settings})
	require.NoError(s.T, err)
	return e.ID
}

func (s *sendingApp) addEventType(name, schema string) {
	settings := webhooks.EventTypeSettings{Description: name, Schemas: map[string]json.RawMessage{"1": []byte(schema)}}
	_, err := webhooks.CreateEventType(s.T.Context(), s.caller, name, settings)
	require.NoError(s.T, err)
}

// try sends w, with an event type and a payload if it has none.
func (s *sendingApp) try(customer string, w webhooks.NewWebhook) (*webhooks.Webhook, error) {
	if w.EventType = cmp.Or(w.EventType, "paid"); w.Payload == nil {
		w.Payload = []byte(`{"b": 1.10, "a": 2}`)
	}
	return webhooks.Send(s.T.Context(), s.caller, customer, &w)
}

func (s *sendingApp) send(customer string, w webhooks.NewWebhook) *webhooks.Webhook {
	s.T.Helper()
	sent, err := s.try(customer, w)
	require.NoError(s.T, err)
	return sent
}

func (s *sendingApp) stored() int {
	return int(s.Redis().HLen(s.T.Context(), s.Key("records")).Val())
}

// claimedEndpoints starts all that can start, and returns where it goes.
func (s *sendingApp) claimedEndpoints() (ids []string) {
	for _, claim := range s.ClaimAll() {
		ids = append(ids, claim.Webhook.Endpoint)
	}
	return ids
}

func payloadOfSize(bytes int) []byte {
	return fmt.Appendf(nil, `{"a":"%s"}`, strings.Repeat("x", bytes-len(`{"a":""}`)))
}

func requireRefusal(t *testing.T, err error, kind apps.ErrorKind) {
	t.Helper()
	var refusal *apps.Error
	require.ErrorAs(t, err, &refusal)
	require.Equal(t, kind, refusal.Kind, refusal)
}

func TestSendReachesTheEndpointsThatSubscribe(t *testing.T) {
	t.Parallel()
	s := newSendingApp(t)
	s.addEventType("paid", `{}`)
	s.addCustomer("other")
	s.addEndpoint("other", webhooks.EndpointSettings{})
	s.addEndpoint("acme", webhooks.EndpointSettings{Disabled: true})
	all := s.addEndpoint("acme", webhooks.EndpointSettings{})
	paid := s.addEndpoint("acme", webhooks.EndpointSettings{EventTypes: []string{"paid"}})
	paidInEU := s.addEndpoint("acme", webhooks.EndpointSettings{EventTypes: []string{"paid"}, Channels: []string{"eu", "uk"}})

	for _, c := range []struct {
		webhook webhooks.NewWebhook
		reaches []string
	}{
		{webhooks.NewWebhook{}, []string{all, paid}},
		{webhooks.NewWebhook{Channels: []string{"us"}}, []string{all, paid}},
		{webhooks.NewWebhook{Channels: []string{"us", "eu"}}, []string{all, paid, paidInEU}},
		{webhooks.NewWebhook{EventType: "unregistered", Channels: []string{"eu"}}, []string{all}},
	} {
		s.send("acme", c.webhook)
		assert.ElementsMatch(t, c.reaches, s.claimedEndpoints())
	}
}

func TestSendRecordsAWebhookThatNobodyGets(t *testing.T) {
	t.Parallel()
	s := newSendingApp(t)
	sent := s.send("acme", webhooks.NewWebhook{Tags: []string{`a/b\#c`}})
	assert.Regexp(t, `^msg_[0-9A-Za-z]{27}$`, sent.ID)

	read, err := webhooks.GetWebhook(t.Context(), s.caller, "acme", sent.ID, true)
	require.NoError(t, err)
	assert.Equal(t, sent, read)
	assert.Empty(t, s.ClaimAll())
	assert.Zero(t, s.Backlog())
	assert.Empty(t, s.Redis().HGetAll(t.Context(), s.Key("tally")).Val(), "it is neither published nor delivered")
}

func TestPrecheckSaysWhetherAnyEndpointSubscribes(t *testing.T) {
	t.Parallel()
	s := newSendingApp(t)
	s.addEndpoint("acme", webhooks.EndpointSettings{Disabled: true})
	s.addEndpoint("acme", webhooks.EndpointSettings{Channels: []string{"eu"}})
	for channel, expected := range map[string]bool{"eu": true, "us": false} {
		active, err := webhooks.HasSubscriber(t.Context(), s.caller, "acme", "paid", []string{channel})
		require.NoError(t, err)
		assert.Equal(t, expected, active, channel)
	}
}

func TestSendRefusesBadInputAndStoresNothing(t *testing.T) {
	t.Parallel()
	s := newSendingApp(t)
	for field, bad := range map[string][]webhooks.NewWebhook{
		"eventType":             {{EventType: "a b"}, {EventType: strings.Repeat("a", 257)}},
		"eventId":               {{EventID: "a/b"}, {EventID: "msg_1"}},
		"payload":               {{Payload: []byte(`[]`)}, {Payload: []byte(`{`)}, {Payload: []byte{}}},
		"channels":              {{Channels: []string{"a b"}}, {Channels: strings.Split("abcdefghijk", "")}},
		"tags":                  {{Tags: []string{""}}, {Tags: []string{strings.Repeat("a", 129)}}, {Tags: strings.Split("abcdef", "")}},
		"deliverAt":             {{DeliverAt: time.Now().Add(30 * time.Second)}, {DeliverAt: time.Now().Add(25 * time.Hour)}},
		"transformationsParams": {{IsRaw: true, ContentType: "text/plain\r\nX: y"}},
	} {
		for _, w := range bad {
			_, err := s.try("acme", w)
			var invalid webhooks.Invalid
			require.ErrorAs(t, err, &invalid, w)
			assert.Equal(t, field, invalid.Field)
		}
	}
	_, err := s.try("acme", webhooks.NewWebhook{Payload: payloadOfSize(webhooks.MaxPayloadBytes + 1)})
	requireRefusal(t, err, apps.TooLarge)
	for _, customer := range []string{"nobody", webhooks.Operator} {
		_, err = s.try(customer, webhooks.NewWebhook{})
		require.ErrorIs(t, err, redisx.ErrNotFound)
	}
	s.caller.Token = &auth.Token{Scopes: auth.Read | auth.Publish | auth.Manage}
	_, err = s.try("acme", webhooks.NewWebhook{})
	requireRefusal(t, err, apps.Forbidden)
	assert.Zero(t, s.stored())
}

func TestSendStoresALargePayloadOnce(t *testing.T) {
	t.Parallel()
	s := newSendingApp(t)
	for range 3 {
		s.addEndpoint("acme", webhooks.EndpointSettings{})
	}
	w := webhooks.NewWebhook{Payload: payloadOfSize(webhooks.MaxPayloadBytes), IdempotencyKey: "k"}
	assert.Equal(t, s.send("acme", w), s.send("acme", w))
	assert.Len(t, s.KeysLike("blob:*"), 1)

	claims := s.ClaimAll()
	require.Len(t, claims, 3)
	for _, claim := range claims {
		body, err := queue.HeldBody(t.Context(), s.App, &claim.Content)
		require.NoError(t, err)
		assert.Equal(t, w.Payload, body)
	}
}

func TestSendWithAnIdempotencyKeyIsStoredOnce(t *testing.T) {
	t.Parallel()
	s := newSendingApp(t)
	s.addEndpoint("acme", webhooks.EndpointSettings{})
	// The other node knows nothing of the first, as if that had died before it answered.
	nodes := []*sendingApp{s, sendingAs(fixture.Open(t, testkit.RedisURL(t), s.Name(), signing.Keys{}))}

	answers := make([]*webhooks.Webhook, 20)
	var sending sync.WaitGroup
	for i := range answers {
		sending.Go(func() {
			var err error
			answers[i], err = nodes[i%2].try("acme", webhooks.NewWebhook{IdempotencyKey: "k", EventID: "e", Payload: payloadOfSize(10 + i)})
			assert.NoError(t, err)
		})
	}
	sending.Wait()
	for _, answer := range answers {
		assert.Equal(t, answers[0], answer)
	}
	assert.Len(t, s.ClaimAll(), 1)

	s.addCustomer("other")
	assert.NotEqual(t, answers[0].ID, s.send("other", webhooks.NewWebhook{IdempotencyKey: "k"}).ID)
}

func TestSendIsRepeatedAfterItsHistoryHasGone(t *testing.T) {
	t.Parallel()
	s := sendingAs(fixture.NewWithDatabase(t, ""))
	s.addCustomer("acme")
	w := webhooks.NewWebhook{IdempotencyKey: "k", Payload: payloadOfSize(10_000)}
	before := time.Now().Truncate(time.Millisecond)
	first := s.send("acme", w)
	s.ForgetHistory()

	repeat := s.send("acme", w)
	assert.WithinRange(t, repeat.CreatedAt, before, first.CreatedAt)
	repeat.CreatedAt = first.CreatedAt
	assert.Equal(t, first, repeat)
	assert.Zero(t, s.stored())
	assert.Empty(t, s.KeysLike("blob*"))
}

func TestSendRemembersLittleAndOnlyForItsWindow(t *testing.T) {
	t.Parallel()
	for window, w := range map[time.Duration]webhooks.NewWebhook{
		10 * time.Minute: {IdempotencyKey: "auto_1"},
		12 * time.Hour:   {IdempotencyKey: strings.Repeat("k", 1000)},
		24 * time.Hour:   {EventID: "e"},
	} {
		s := newSendingApp(t)
		w.Payload = payloadOfSize(1000)
		s.send("acme", w)
		keys := s.KeysLike("dedup:*")
		require.Len(t, keys, 1)
		assert.InDelta(t, window, s.Redis().PTTL(t.Context(), keys[0]).Val(), float64(time.Minute))
		assert.Less(t, s.Redis().MemoryUsage(t.Context(), keys[0]).Val(), int64(250))
	}
}

func TestSendRefusesAnEventIDTwiceAndForgetsTheFailure(t *testing.T) {
	t.Parallel()
	s := newSendingApp(t)
	s.addCustomer("other")
	first := s.send("acme", webhooks.NewWebhook{EventID: "e"})
	s.send("other", webhooks.NewWebhook{EventID: "e"})

	_, err := s.try("acme", webhooks.NewWebhook{EventID: "e", IdempotencyKey: "k"})
	requireRefusal(t, err, apps.Conflict)
	assert.Equal(t, 2, s.stored())
	assert.NotEqual(t, first.ID, s.send("acme", webhooks.NewWebhook{EventID: "f", IdempotencyKey: "k"}).ID)
}

func TestSendCountsAgainstTheQuotas(t *testing.T) {
	t.Parallel()
	s := newSendingApp(t)
	for range 3 {
		s.addEndpoint("acme", webhooks.EndpointSettings{})
	}
	first := s.send("acme", webhooks.NewWebhook{IdempotencyKey: "k"})

	s.Store().SetStanding(s.Name(), apps.Standing{Quotas: apps.Quotas{MessagesPerSecond: 2}})
	_, err := s.try("acme", webhooks.NewWebhook{IdempotencyKey: "another"})
	var overRate *apps.RateError
	require.ErrorAs(t, err, &overRate)
	assert.EqualValues(t, 3, overRate.Asked)
	assert.Equal(t, first, s.send("acme", webhooks.NewWebhook{IdempotencyKey: "k"}), "a repeat adds nothing")

	s.Store().SetStanding(s.Name(), apps.Standing{Quotas: apps.Quotas{StoreBytes: 100_000}})
	_, err = s.try("acme", webhooks.NewWebhook{Payload: payloadOfSize(50_000)})
	var overBytes apps.BytesError
	require.ErrorAs(t, err, &overBytes)
	assert.Equal(t, 4, s.stored())
	s.send("acme", webhooks.NewWebhook{})
}

func TestSendWaitsUntilDeliverAtAndIsExported(t *testing.T) {
	t.Parallel()
	s := newSendingApp(t)
	endpoints := []string{s.addEndpoint("acme", webhooks.EndpointSettings{}), s.addEndpoint("acme", webhooks.EndpointSettings{})}
	at, payload := time.Now().Add(time.Hour).Truncate(time.Millisecond), payloadOfSize(10_000)
	later := s.send("acme", webhooks.NewWebhook{DeliverAt: at, EventID: "e"})
	now := s.send("acme", webhooks.NewWebhook{Payload: payload, IdempotencyKey: "k"})

	for _, app := range []*sendingApp{sendingAs(s.CopyOf(nil)), s} {
		claims := app.ClaimAll()
		require.Len(t, claims, 2)
		for _, claim := range claims {
			body, err := queue.HeldBody(t.Context(), app.App, &claim.Content)
			require.NoError(t, err)
			assert.Equal(t, payload, body)
			assert.Equal(t, now.ID, claim.Webhook.ID)
		}
		waiting, err := queue.GetHeld(t.Context(), app.App, later.ID+"."+endpoints[0], later.ID+"."+endpoints[1])
		require.NoError(t, err)
		require.Len(t, waiting, 2)
		for _, m := range waiting {
			assert.Equal(t, message.Waiting, m.Phase)
			assert.WithinDuration(t, at, m.NotBefore, 0)
		}
		assert.Equal(t, now.ID, app.send("acme", webhooks.NewWebhook{IdempotencyKey: "k"}).ID)
		_, err = app.try("acme", webhooks.NewWebhook{EventID: "e"})
		requireRefusal(t, err, apps.Conflict)
	}
}

func TestSendExampleGoesToOneEndpoint(t *testing.T) {
	t.Parallel()
	s := newSendingApp(t)
	s.addEventType("paid", `{"examples": [{"n": 0}, {"n": 1}, "text"]}`)
	s.addEventType("bare", `{}`)
	s.addEndpoint("acme", webhooks.EndpointSettings{})
	disabled := s.addEndpoint("acme", webhooks.EndpointSettings{Disabled: true})
	chosen := s.addEndpoint("acme", webhooks.EndpointSettings{EventTypes: []string{"bare"}})

	for eventType, payload := range map[string]string{"paid": `{"n":0}`, webhooks.PingEventType: `{"success":true}`} {
		_, err := webhooks.SendExample(t.Context(), s.caller, "acme", chosen, eventType, 0)
		require.NoError(t, err)
		claim := s.ClaimOne()
		assert.Equal(t, chosen, claim.Webhook.Endpoint)
		assert.JSONEq(t, payload, string(claim.Body))
	}
	for _, bad := range []struct {
		endpoint, eventType string
		index               int
	}{{chosen, "bare", 0}, {chosen, "unknown", 0}, {chosen, "paid", 2}, {chosen, "paid", 3}, {chosen, "paid", -1}, {disabled, "paid", 0}} {
		_, err := webhooks.SendExample(t.Context(), s.caller, "acme", bad.endpoint, bad.eventType, bad.index)
		requireRefusal(t, err, apps.Invalid)
	}
}
