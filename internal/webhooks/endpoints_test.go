package webhooks_test

import (
	"encoding/base64"
	"encoding/json"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/duepost/duepost/internal/apps"
	"github.com/duepost/duepost/internal/auth"
	"github.com/duepost/duepost/internal/redisx"
	"github.com/duepost/duepost/internal/testkit/fixture"
	"github.com/duepost/duepost/internal/webhooks"
)

func secretOfSize(bytes int) string {
	return "whsec_" + base64.StdEncoding.EncodeToString([]byte(strings.Repeat("s", bytes)))
}

func headersOfSize(count, bytes int) map[string]string {
	headers := map[string]string{}
	for i := range count {
		headers[fmt.Sprint("X-", i)] = strings.Repeat("v", bytes)
	}
	return headers
}

// storedEndpoint returns an endpoint with its secrets, as an export has it.
func (c *configured) storedEndpoint(id string) (found webhooks.EndpointItem) {
	require.NoError(c.T, webhooks.ExportCustomers(c.ctx, c.App, func(item *webhooks.CustomerItem) error {
		for _, e := range item.Endpoints {
			if e.Endpoint.ID == id {
				found = e
			}
		}
		return nil
	}))
	return found
}

func TestAnEndpointsSettingsAreChecked(t *testing.T) {
	t.Parallel()
	c := configure(fixture.New(t))
	c.customer("Acme", "acme")
	must(webhooks.CreateEventType(c.ctx, c.owner, "old", webhooks.EventTypeSettings{Archived: true}))
	type e = webhooks.NewEndpoint
	url := func(text string) func(*e) { return func(e *e) { e.URL = text } }
	headers := func(h map[string]string) func(*e) { return func(e *e) { e.Headers = h } }
	header := func(name, value string) func(*e) { return headers(map[string]string{name: value}) }
	types := func(names ...string) func(*e) { return func(e *e) { e.EventTypes = append([]string{}, names...) } }
	secret := func(text string) func(*e) { return func(e *e) { e.Secret = text } }

	for field, changes := range map[string][]func(*e){
		"url":         {url(""), url("/hook"), url("ftp://receiver.test"), url("http://127.0.0.1/"), url("https://u:REDACTED@receiver.test"), url("https://receiver.test/" + strings.Repeat("a", webhooks.MaxURLBytes))},
		"uid":         {func(e *e) { e.UID = "ep_1" }},
		"description": {func(e *e) { e.Description = strings.Repeat("d", webhooks.MaxDescriptionLength+1) }, func(e *e) { e.Description = "\x1b[2J" }},
		"channels":    {func(e *e) { e.Channels = []string{} }, func(e *e) { e.Channels = strings.Split("abcdefghijk", "") }, func(e *e) { e.Channels = []string{"a b"} }},
		"eventTypes":  {types(), types("unknown"), types("old")},
		"secret":      {secret(secretOfSize(23)), secret(secretOfSize(76)), secret("whsec_???"), secret("whsk_" + secretOfSize(32)[6:])},
		"headers": {
			header("Svix-Id", "1"), header("webhook-signature", "1"), header("Content-Type", "a"), header("HOST", "a"), header("Metadata-Flavor", "a"),
			header("a b", "1"), header("X-A", "1\r\nX-B: 2"), headers(map[string]string{"X-A": "1", "x-a": "2"}),
			headers(headersOfSize(1, webhooks.MaxHeaderBytes+1)), headers(headersOfSize(webhooks.MaxHeaders+1, 1)), headers(headersOfSize(4, webhooks.MaxHeaderBytes)),
		},
	} {
		for i, change := range changes {
			assertInvalidField(t, field, errorOf(c.tryEndpoint("acme", change)), "%s %d", field, i)
		}
	}
	assertInvalidField(t, "eventTypes", errorOf(c.tryEndpoint(webhooks.Operator, types("old"))))
	assertInvalidField(t, "channels", errorOf(c.tryEndpoint(webhooks.Operator, func(e *e) { e.Channels = []string{"a"} })))

	named := func(e *e) { e.UID = "main" }
	c.endpoint("acme", named)
	assertErrorKind(t, apps.Conflict, errorOf(c.tryEndpoint("acme", named)))
	for range webhooks.MaxEndpoints - 1 {
		c.endpoint("acme")
	}
	assert.ErrorIs(t, errorOf(c.tryEndpoint("acme")), redisx.ErrLimit)
}

func TestWhatEachCallerSeesOfAnEndpoint(t *testing.T) {
	t.Parallel()
	c := configure(fixture.New(t))
	acme, other := c.customer("Acme", "acme"), c.customer("Other", "other")
	const url, masked = "https://user:hunter2@receiver.test/hook", "https://user:REDACTED@receiver.test/hook"
	e := c.endpoint("acme", func(e *webhooks.NewEndpoint) {
		e.URL, e.Headers = url, map[string]string{"Authorization": "a", "X-Shop-Token": "b", "X-Plan": "c"}
	})
	assert.Equal(t, []any{url, 0, 0}, []any{e.URL, len(e.Secret), len(e.Headers)})
	assert.Equal(t, webhooks.EndpointHeaders{Headers: map[string]string{"X-Shop-Token": "b", "X-Plan": "c"}, Sensitive: []string{"Authorization"}},
		must(webhooks.GetHeaders(c.ctx, c.owner, "acme", e.ID)))

	for _, reader := range []webhooks.Caller{c.withScopes(auth.Read | auth.Manage), c.inPortal(acme, webhooks.ViewBase)} {
		assert.Equal(t, masked, must(webhooks.GetEndpoint(c.ctx, reader, "acme", e.ID)).URL)
		assert.Equal(t, masked, must(webhooks.ListEndpoints(c.ctx, reader, "acme", webhooks.Paging{})).Items[0].URL)
		assert.Equal(t, map[string]string{"X-Plan": "c"}, must(webhooks.GetHeaders(c.ctx, reader, "acme", e.ID)).Headers)
		assertErrorKind(t, apps.Forbidden, errorOf(webhooks.RevealSecret(c.ctx, reader, "acme", e.ID)))
		assertErrorKind(t, apps.Forbidden, errorOf(webhooks.RotateSecret(c.ctx, reader, "acme", e.ID, "", 0)))
		assertErrorKind(t, apps.Forbidden, webhooks.DeleteEndpoint(c.ctx, reader, "acme", e.ID))
	}

	editor := c.inPortal(acme, webhooks.ViewBase|webhooks.ManageEndpoint)
	_, _, err := webhooks.PutEndpoint(c.ctx, editor, "acme", e.ID, webhooks.EndpointSettings{URL: masked, Description: "edited"})
	require.NoError(t, err)
	assert.Equal(t, url, c.storedEndpoint(e.ID).Endpoint.URL, "a URL that is sent back as it was shown keeps its password")

	stranger := c.inPortal(other, webhooks.AllCapabilities)
	for _, customer := range []string{"acme", acme.ID, "other"} {
		assert.ErrorIs(t, errorOf(webhooks.RevealSecret(c.ctx, stranger, customer, e.ID)), redisx.ErrNotFound)
	}
	assert.ErrorContains(t, errorOf(webhooks.ListEndpoints(c.ctx, stranger, webhooks.Operator, webhooks.Paging{})), "a portal token may not")
	assertErrorKind(t, apps.Forbidden, errorOf(webhooks.ListCustomers(c.ctx, stranger, webhooks.CustomerFilter{}, webhooks.Paging{})))
	assertErrorKind(t, apps.Forbidden, webhooks.DeleteCustomer(c.ctx, stranger, "other"))
}

func TestHeadersArePatchedInAnyCase(t *testing.T) {
	t.Parallel()
	c := configure(fixture.New(t))
	e := c.endpoint(webhooks.Operator, func(e *webhooks.NewEndpoint) { e.Headers = map[string]string{"X-A": "1", "X-B": "2", "X-C": "3"} })

	require.NoError(t, webhooks.PatchHeaders(c.ctx, c.owner, webhooks.Operator, e.ID, map[string]string{" x-a ": " 4\n"}, []string{"x-b"}))
	assert.Equal(t, map[string]string{"x-a": "4", "X-C": "3"}, c.storedEndpoint(e.ID).Endpoint.Headers)

	require.NoError(t, webhooks.SetHeaders(c.ctx, c.owner, webhooks.Operator, e.ID, nil))
	assert.Empty(t, c.storedEndpoint(e.ID).Endpoint.Headers)
}

func TestAnOldSecretSignsForItsGracePeriod(t *testing.T) {
	t.Parallel()
	c := configure(fixture.New(t))
	c.customer("Acme", "acme")
	imported := secretOfSize(32)
	e := c.endpoint("acme", func(e *webhooks.NewEndpoint) { e.Secret = " " + strings.TrimPrefix(imported, "whsec_") + "\n" })
	signing := func(after time.Duration) (texts []string) {
		for _, secret := range c.storedEndpoint(e.ID).Endpoint.SecretsAt(time.Now().Add(after)) {
			texts = append(texts, secret.Text())
		}
		return texts
	}
	rotate := func(grace time.Duration) (string, error) {
		return webhooks.RotateSecret(c.ctx, c.owner, "acme", e.ID, "", grace)
	}

	second := must(rotate(time.Hour))
	assert.Equal(t, second, must(webhooks.RevealSecret(c.ctx, c.owner, "acme", e.ID)))
	assert.Equal(t, []string{second, imported}, signing(0))
	assert.Equal(t, []string{second}, signing(2*time.Hour))
	third := must(rotate(0))
	assert.Equal(t, []string{third, imported}, signing(0))

	assertInvalidField(t, "gracePeriodSeconds", errorOf(rotate(webhooks.MaxGracePeriod+time.Second)))
	for range webhooks.MaxOldSecrets - 1 {
		must(rotate(time.Hour))
	}
	assertErrorKind(t, apps.Invalid, errorOf(rotate(time.Hour)))
	must(rotate(0))
}

func TestChangesToEndpointsRaiseOperationalWebhooks(t *testing.T) {
	t.Parallel()
	c := configure(fixture.New(t))
	c.endpoint(webhooks.Operator)
	acme := c.customer("Acme", "acme")
	e := c.endpoint("acme", func(e *webhooks.NewEndpoint) { e.UID = "main" })
	expect := func(types ...string) {
		t.Helper()
		var raised []string
		for _, claim := range c.ClaimAll() {
			var event struct {
				Type string
				Data map[string]string
			}
			require.NoError(t, json.Unmarshal(claim.Body, &event))
			want := map[string]string{"appId": acme.ID, "appUid": "acme", "endpointId": e.ID, "endpointUid": "main"}
			if event.Type == "endpoint.disabled" {
				want["trigger"] = "manual"
			}
			assert.Equal(t, want, event.Data)
			raised = append(raised, event.Type)
		}
		assert.ElementsMatch(t, types, raised)
	}
	disable := func(disabled bool) {
		must(webhooks.UpdateEndpoint(c.ctx, c.owner, "acme", "main", func(s *webhooks.EndpointSettings) error { s.Disabled = disabled; return nil }))
	}

	expect("endpoint.created")
	disable(true)
	expect("endpoint.updated", "endpoint.disabled")
	disable(false)
	expect("endpoint.updated", "endpoint.enabled")
	must(webhooks.RotateSecret(c.ctx, c.owner, "acme", "main", "", 0))
	expect("endpoint.updated")
	require.Error(t, webhooks.SetHeaders(c.ctx, c.owner, "acme", "main", map[string]string{"Host": "a"}))
	must(webhooks.UpdateCustomer(c.ctx, c.owner, "acme", func(s *webhooks.CustomerSettings) error { s.Name = "B"; return nil }))
	expect()
	require.NoError(t, webhooks.DeleteEndpoint(c.ctx, c.owner, "acme", "main"))
	expect("endpoint.deleted")
}

func TestAFullStoreRefusesOnlyGrowth(t *testing.T) {
	t.Parallel()
	c := configure(fixture.New(t))
	c.customer("Acme", "acme")
	e := c.endpoint("acme")
	c.BlockPublishes(redisx.ErrFull)

	assert.ErrorIs(t, errorOf(c.tryEndpoint("acme")), redisx.ErrFull)
	assert.ErrorIs(t, errorOf(webhooks.CreateCustomer(c.ctx, c.owner, webhooks.CustomerSettings{Name: "B"})), redisx.ErrFull)
	assert.ErrorIs(t, errorOf(webhooks.CreateEventType(c.ctx, c.owner, "a", webhooks.EventTypeSettings{})), redisx.ErrFull)
	must(webhooks.RotateSecret(c.ctx, c.owner, "acme", e.ID, "", time.Hour))
	must(webhooks.UpdateEndpoint(c.ctx, c.owner, "acme", e.ID, func(s *webhooks.EndpointSettings) error { s.Disabled = true; return nil }))
	require.NoError(t, webhooks.DeleteCustomer(c.ctx, c.owner, "acme"))
}
