package webhooks_test

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/duepost/duepost/internal/apps"
	"github.com/duepost/duepost/internal/redisx"
	"github.com/duepost/duepost/internal/testkit/fixture"
	"github.com/duepost/duepost/internal/webhooks"
)

func withSchema(text string) webhooks.EventTypeSettings {
	return webhooks.EventTypeSettings{Schemas: map[string]json.RawMessage{"1": json.RawMessage(text)}}
}

func (c *configured) eventTypeNames(caller webhooks.Caller, filter webhooks.EventTypeFilter) (names []string) {
	for paging, done := (webhooks.Paging{Limit: 1}), false; !done; {
		page := must(webhooks.ListEventTypes(c.ctx, caller, filter, paging))
		for _, t := range page.Items {
			names = append(names, t.Name)
		}
		paging.Iterator, done = page.Iterator, page.Done
	}
	return names
}

func TestAnEventTypeIsArchivedRevivedAndExpunged(t *testing.T) {
	t.Parallel()
	c := configure(fixture.New(t))
	c.customer("Acme", "acme")
	settings := withSchema(`{"type": "object"}`)
	must(webhooks.CreateEventType(c.ctx, c.owner, "paid", settings))
	must(webhooks.CreateEventType(c.ctx, c.owner, "-first", webhooks.EventTypeSettings{}))
	assertErrorKind(t, apps.Conflict, errorOf(webhooks.CreateEventType(c.ctx, c.owner, "paid", settings)))
	e := c.endpoint("acme", func(e *webhooks.NewEndpoint) { e.EventTypes = []string{"paid", "paid"} })

	require.NoError(t, webhooks.DeleteEventType(c.ctx, c.owner, "paid", false))
	assert.Equal(t, []string{"-first"}, c.eventTypeNames(c.owner, webhooks.EventTypeFilter{}))
	assert.Equal(t, []string{"-first", "paid"}, c.eventTypeNames(c.owner, webhooks.EventTypeFilter{WithArchived: true}))
	edited := must(webhooks.UpdateEndpoint(c.ctx, c.owner, "acme", e.ID, func(s *webhooks.EndpointSettings) error { s.Description = "kept"; return nil }))
	assert.Equal(t, []string{"paid"}, edited.EventTypes)

	must(webhooks.CreateEventType(c.ctx, c.owner, "paid", settings))
	assert.Nil(t, must(webhooks.ListEventTypes(c.ctx, c.owner, webhooks.EventTypeFilter{}, webhooks.Paging{})).Items[1].Schemas)
	assert.Equal(t, settings, must(webhooks.ListEventTypes(c.ctx, c.owner, webhooks.EventTypeFilter{WithSchemas: true}, webhooks.Paging{})).Items[1].EventTypeSettings)

	for _, name := range []string{"paid", "-first"} {
		require.NoError(t, webhooks.DeleteEventType(c.ctx, c.owner, name, true))
		assert.ErrorIs(t, errorOf(webhooks.GetEventType(c.ctx, c.owner, name)), redisx.ErrNotFound)
	}
	assert.Empty(t, c.KeysLike("event-*"))
}

func TestFeatureFlagsHideAnEventTypeFromCustomers(t *testing.T) {
	t.Parallel()
	c := configure(fixture.New(t))
	acme := c.customer("Acme", "acme")
	must(webhooks.CreateEventType(c.ctx, c.owner, "beta", webhooks.EventTypeSettings{FeatureFlags: []string{"a", "b"}}))
	must(webhooks.CreateEventType(c.ctx, c.owner, "plain", webhooks.EventTypeSettings{}))
	without, with := c.inPortal(acme, webhooks.AllCapabilities, "c"), c.inPortal(acme, webhooks.AllCapabilities, "b")
	subscribed := webhooks.NewEndpoint{EndpointSettings: webhooks.EndpointSettings{URL: "https://receiver.test", EventTypes: []string{"beta"}}}

	assert.Equal(t, []string{"plain"}, c.eventTypeNames(without, webhooks.EventTypeFilter{}))
	assert.ErrorIs(t, errorOf(webhooks.GetEventType(c.ctx, without, "beta")), redisx.ErrNotFound)
	assertInvalidField(t, "eventTypes", errorOf(webhooks.CreateEndpoint(c.ctx, without, "acme", subscribed)))
	assert.Equal(t, []string{"beta", "plain"}, c.eventTypeNames(with, webhooks.EventTypeFilter{}))
	must(webhooks.CreateEndpoint(c.ctx, with, "acme", subscribed))
	assertErrorKind(t, apps.Forbidden, webhooks.DeleteEventType(c.ctx, with, "beta", false))
}

func TestSchemasAreCheckedAndNeverFollowed(t *testing.T) {
	t.Parallel()
	c := configure(fixture.New(t))
	put := func(schema string) error {
		_, _, err := webhooks.PutEventType(c.ctx, c.owner, "paid", withSchema(schema))
		return err
	}
	nested := func(depth int) string { return strings.Repeat(`{"not":`, depth) + "true" + strings.Repeat("}", depth) }

	for _, schema := range []string{`{"pattern": "^(?!a)"}`, `{"$ref": "file://` + t.TempDir() + `/missing.json"}`, nested(webhooks.MaxSchemaDepth)} {
		assert.NoError(t, put(schema), schema)
	}
	for i, schema := range []string{`{"type": "thing"}`, `{"required": "a"}`, `[]`, `{`, nested(webhooks.MaxSchemaDepth + 1), `{"title": "` + strings.Repeat("t", webhooks.MaxSchemasBytes) + `"}`} {
		assertInvalidField(t, "schemas", put(schema), i)
	}
}
