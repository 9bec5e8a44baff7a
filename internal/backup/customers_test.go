package backup

import (
	"bytes"
	"encoding/json"
	"io"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/duepost/duepost/internal/apps"
	"github.com/duepost/duepost/internal/auth"
	"github.com/duepost/duepost/internal/deadletters"
	"github.com/duepost/duepost/internal/guard"
	"github.com/duepost/duepost/internal/message"
	"github.com/duepost/duepost/internal/queue"
	"github.com/duepost/duepost/internal/redisx"
	"github.com/duepost/duepost/internal/testkit"
	"github.com/duepost/duepost/internal/webhooks"
)

func customersOwner(app *apps.App) webhooks.Caller {
	var none guard.AllowList
	caller := &apps.Caller{App: app, Token: &auth.Token{Scopes: auth.Webhooks}, MaxBodyBytes: 1 << 20}
	caller.Guard, caller.EndpointGuard = guard.New(none), guard.NewForCustomers(none)
	return webhooks.Caller{Caller: caller}
}

func webhookSettingsOf(t *testing.T, app *apps.App) (items []*Item) {
	require.NoError(t, ExportApp(t.Context(), app, func(item *Item) error {
		if item.Customer != nil || item.EventType != nil || item.Portal != nil {
			items = append(items, item)
		}
		return nil
	}))
	return items
}

func TestCustomersComeBackWhole(t *testing.T) {
	t.Parallel()
	ctx, source := t.Context(), openApp(t, testkit.RedisURL(t), testkit.App(t), apps.Keys{})
	owner := customersOwner(source)
	must(webhooks.PutPortalSettings(ctx, owner, webhooks.PortalSettings{DisplayName: "Shop"}))
	must(webhooks.CreateEventType(ctx, owner, "paid", webhooks.EventTypeSettings{Schemas: map[string]json.RawMessage{"1": []byte(`{}`)}}))
	must(webhooks.CreateCustomer(ctx, owner, webhooks.CustomerSettings{Name: "Acme", UID: "acme", ThrottleRate: 3}))
	settings := webhooks.EndpointSettings{URL: "https://receiver.test", UID: "main", Disabled: true, EventTypes: []string{"paid"}}
	must(webhooks.CreateEndpoint(ctx, owner, "acme", webhooks.NewEndpoint{EndpointSettings: settings, Headers: map[string]string{"Authorization": "a"}}))
	secret := must(webhooks.RotateSecret(ctx, owner, "acme", "main", "", time.Hour))
	plain := webhooks.NewEndpoint{EndpointSettings: webhooks.EndpointSettings{URL: "https://receiver.test"}}
	must(webhooks.CreateEndpoint(ctx, owner, webhooks.Operator, plain))
	var file bytes.Buffer
	summary := must(Export(ctx, &file, []*apps.App{source}, io.Discard))
	assert.Equal(t, map[string]int{"key sets": 1, "portal settings": 1, "event types": 1, "customers": 1, "customers' endpoints": 1, "operational endpoints": 1}, summary[source.Name()])

	target := openAppWith(t, testkit.StartRedis(t).URL(), "", source.Name(), apps.Keys{})
	archive, restored := must(Verify(ctx, bytes.NewReader(file.Bytes()), io.Discard)), customersOwner(target)
	must(archive.Import(ctx, []*apps.App{target}, false, io.Discard))

	assert.Equal(t, redisx.Encode(webhookSettingsOf(t, source)), redisx.Encode(webhookSettingsOf(t, target)))
	assert.Equal(t, secret, must(webhooks.RevealSecret(ctx, restored, "acme", "main")))
	assert.Len(t, must(webhooks.ListCustomers(ctx, restored, webhooks.CustomerFilter{Search: "ac", Without: ^webhooks.AllDisabled}, webhooks.Paging{})).Items, 1)
	assert.Equal(t, "2", must(target.Do(ctx, "HGET", target.Key("meta"), "format").Text()))
	assert.False(t, must(IsEmpty(ctx, target)))

	must(webhooks.CreateEndpoint(ctx, restored, "acme", plain))
	must(archive.Import(ctx, []*apps.App{target}, true, io.Discard))
	assert.Len(t, must(webhooks.ListEndpoints(ctx, restored, "acme", webhooks.Paging{})).Items, 2, "a merge keeps what was added")

	require.NoError(t, webhooks.DeleteCustomer(ctx, restored, "acme"))
	must(webhooks.CreateCustomer(ctx, restored, webhooks.CustomerSettings{Name: "Another", UID: "acme"}))
	_, err := archive.Import(ctx, []*apps.App{target}, true, io.Discard)
	assert.ErrorContains(t, err, "has the uid of another customer")
}

func TestAFailedWebhookComesBackWithItsAttempt(t *testing.T) {
	t.Parallel()
	ctx, source := t.Context(), openApp(t, testkit.RedisURL(t), testkit.App(t), apps.Keys{})
	owner := customersOwner(source)
	must(webhooks.CreateCustomer(ctx, owner, webhooks.CustomerSettings{Name: "Acme", UID: "acme"}))
	must(webhooks.CreateEndpoint(ctx, owner, "acme", webhooks.NewEndpoint{EndpointSettings: webhooks.EndpointSettings{URL: "https://receiver.test"}}))
	id := must(webhooks.Send(ctx, owner, "acme", &webhooks.NewWebhook{EventType: "paid", Payload: []byte(`{}`)})).ID
	claim := &claimAll(t, source)[0]
	outcome := must(webhooks.Deliver(ctx, source, claim, func(*webhooks.Endpoint) *message.Outcome {
		return &message.Outcome{Verdict: message.GiveUp, Contact: message.Answered, Response: message.Response{Status: 400, Body: []byte("refused")}}
	}))
	require.True(t, must(webhooks.Finish(ctx, source, claim, outcome)))
	attemptID := outcome.Response.AttemptID
	require.NoError(t, deadletters.MoveAll(ctx, source))

	var file bytes.Buffer
	counts := must(Export(ctx, &file, []*apps.App{source}, io.Discard))[source.Name()]
	assert.Equal(t, []int{1, 0}, []int{counts["failed webhooks"], counts["dead letters"]})
	target := openApp(t, testkit.StartRedis(t).URL(), source.Name(), apps.Keys{})
	must(must(Verify(ctx, bytes.NewReader(file.Bytes()), io.Discard)).Import(ctx, []*apps.App{target}, false, io.Discard))
	require.NoError(t, deadletters.MoveAll(ctx, target))

	restored := customersOwner(target)
	attempt := must(webhooks.GetAttempt(ctx, restored, "acme", id, attemptID))
	assert.Equal(t, "refused", string(attempt.Response))
	assert.Equal(t, message.TimeOfID(strings.TrimPrefix(attemptID, "atmpt_")), attempt.Time)
	listed := must(webhooks.ListAttempts(ctx, restored, "acme", id, "", webhooks.Filter{WithContent: true}, webhooks.Paging{}))
	assert.Equal(t, []*webhooks.Attempt{attempt}, listed.Items)

	require.NoError(t, webhooks.ExpungeResponse(ctx, restored, "acme", id, attemptID))
	assert.Equal(t, message.ExpungedResponse, string(must(webhooks.GetAttempt(ctx, restored, "acme", id, attemptID)).Response))
}

func TestAPayloadsRetentionHoldsInExportsAndAfterAnImport(t *testing.T) {
	t.Parallel()
	ctx, source := t.Context(), openApp(t, testkit.RedisURL(t), testkit.App(t), apps.Keys{})
	owner := customersOwner(source)
	owner.HistoryRetention = message.Day
	must(webhooks.CreateCustomer(ctx, owner, webhooks.CustomerSettings{Name: "Acme", UID: "acme"}))
	must(webhooks.CreateEndpoint(ctx, owner, "acme", webhooks.NewEndpoint{EndpointSettings: webhooks.EndpointSettings{URL: "https://receiver.test"}}))
	var last *queue.Claim
	for _, retention := range []time.Duration{time.Nanosecond, 5 * time.Hour} {
		must(webhooks.Send(ctx, owner, "acme", &webhooks.NewWebhook{EventType: "paid", Payload: []byte(`{}`), Retention: retention}))
		last = &claimAll(t, source)[0]
		outcome := must(webhooks.Deliver(ctx, source, last, func(*webhooks.Endpoint) *message.Outcome { return &message.Outcome{Verdict: message.GiveUp} }))
		require.True(t, must(webhooks.Finish(ctx, source, last, outcome)))
	}

	var file bytes.Buffer
	assert.Equal(t, 1, must(Export(ctx, &file, []*apps.App{source}, io.Discard))[source.Name()]["failed webhooks"])
	target := openApp(t, testkit.StartRedis(t).URL(), source.Name(), apps.Keys{})
	must(must(Verify(ctx, bytes.NewReader(file.Bytes()), io.Discard)).Import(ctx, []*apps.App{target}, false, io.Discard))
	pending := pendingErasures(t, target)
	assert.Equal(t, pendingErasures(t, source), pending, "also for the expired payload, which an adopted database would have")
	assert.Len(t, pending, 2)
	assert.Contains(t, pending, last.Webhook.ExpiryHour())
}

// pendingErasures returns their due times by name.
func pendingErasures(t *testing.T, app *apps.App) map[string]string {
	ctx, key, due := t.Context(), app.Key("webhook-erasures"), map[string]string{}
	for _, name := range must(app.Do(ctx, "ZRANGE", key, 0, -1).Strings()) {
		due[name] = must(app.Do(ctx, "EVAL", `return redis.call("ZSCORE", KEYS[1], ARGV[1])`, 1, key, name).Text())
	}
	return due
}

func TestADeletedCustomerIsStillToBeErasedAfterAnImport(t *testing.T) {
	t.Parallel()
	ctx, source := t.Context(), openApp(t, testkit.RedisURL(t), testkit.App(t), apps.Keys{})
	target := openApp(t, testkit.StartRedis(t).URL(), source.Name(), apps.Keys{})
	merge := func() map[string]int {
		var file bytes.Buffer
		must(Export(ctx, &file, []*apps.App{source}, io.Discard))
		return must(must(Verify(ctx, bytes.NewReader(file.Bytes()), io.Discard)).Import(ctx, []*apps.App{target}, true, io.Discard))[source.Name()]
	}
	owner := customersOwner(source)
	kept := must(webhooks.CreateCustomer(ctx, owner, webhooks.CustomerSettings{Name: "Kept by the target"}))
	merge()
	gone := must(webhooks.CreateCustomer(ctx, owner, webhooks.CustomerSettings{Name: "Gone"}))
	require.NoError(t, webhooks.DeleteCustomer(ctx, owner, kept.ID))
	require.NoError(t, webhooks.DeleteCustomer(ctx, owner, gone.ID))

	assert.Equal(t, 2, merge()["pending erasures"])
	assert.Equal(t, map[string]string{gone.ID: pendingErasures(t, source)[gone.ID]}, pendingErasures(t, target))
}

func TestASummarysCountsLineUp(t *testing.T) {
	t.Parallel()
	lines := strings.Split(Summary{"shop": {"customers": 12, "operational endpoints": 1}}.String(), "\n")
	assert.Len(t, lines[1], len(lines[2]))
}

// A duepost that knows of no customers refuses such an item, but would take their webhooks for plain messages.
func TestAnAppThatHasHadCustomersAlwaysExportsOne(t *testing.T) {
	t.Parallel()
	ctx, app := t.Context(), openApp(t, testkit.RedisURL(t), testkit.App(t), apps.Keys{})
	assert.Empty(t, webhookSettingsOf(t, app))

	customer := must(webhooks.CreateCustomer(ctx, customersOwner(app), webhooks.CustomerSettings{Name: "Acme"}))
	require.NoError(t, webhooks.DeleteCustomer(ctx, customersOwner(app), customer.ID))

	assert.Len(t, webhookSettingsOf(t, app), 1)
}
