package backup

import (
	"bytes"
	"encoding/json"
	"io"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/duepost/duepost/internal/apps"
	"github.com/duepost/duepost/internal/auth"
	"github.com/duepost/duepost/internal/guard"
	"github.com/duepost/duepost/internal/redisx"
	"github.com/duepost/duepost/internal/testkit"
	"github.com/duepost/duepost/internal/webhooks"
)

func customersOwner(app *apps.App) webhooks.Caller {
	var none guard.AllowList
	caller := &apps.Caller{App: app, Token: &auth.Token{Scopes: auth.Webhooks}}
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
	assert.Equal(t, map[string]int{"key sets": 1, "portal settings": 1, "event types": 1, "customers": 1, "operational endpoints": 1}, summary[source.Name()])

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

// A duepost that knows of no customers refuses such an item, but would take their webhooks for plain messages.
func TestAnAppThatHasHadCustomersAlwaysExportsOne(t *testing.T) {
	t.Parallel()
	ctx, app := t.Context(), openApp(t, testkit.RedisURL(t), testkit.App(t), apps.Keys{})
	assert.Empty(t, webhookSettingsOf(t, app))

	customer := must(webhooks.CreateCustomer(ctx, customersOwner(app), webhooks.CustomerSettings{Name: "Acme"}))
	require.NoError(t, webhooks.DeleteCustomer(ctx, customersOwner(app), customer.ID))

	assert.Len(t, webhookSettingsOf(t, app), 1)
}
