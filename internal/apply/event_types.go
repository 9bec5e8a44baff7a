package apply

import (
	"bytes"
	"context"
	"encoding/json"
	"slices"
	"strings"

	"github.com/duepost/duepost/internal/manifest"
	"github.com/duepost/duepost/internal/webhooks"
)

const eventTypeNoun = "event type"

func (a *app) eventTypeKind(entries []*manifest.EventType) *kind {
	return &kind{
		section: "eventTypes", noun: eventTypeNoun, nameKey: "name", limit: webhooks.MaxEventTypes,
		declared: declare(entries, func(t *manifest.EventType) *string { return &t.Name }, a.checkEventType),
		load:     a.loadEventTypes,
		remove: func(ctx context.Context, name string) error {
			return webhooks.DeleteEventType(ctx, webhooks.Caller{Caller: a.Caller}, name, true)
		},
	}
}

func (a *app) loadEventTypes(ctx context.Context) (map[string]*thing, error) {
	things := map[string]*thing{}
	return things, webhooks.ExportEventTypes(ctx, a.App, func(item *webhooks.EventTypeItem) error {
		things[item.Type.Name] = &thing{created: item.Type.CreatedAt, describe: described(describeEventType(item.Type))}
		return nil
	})
}

func describeEventType(t *webhooks.EventType) *manifest.EventType {
	entry := &manifest.EventType{
		Name: t.Name, Description: t.Description, GroupName: t.GroupName, FeatureFlags: slices.Clone(t.FeatureFlags),
		Deprecated: textIf(t.Deprecated, "true"), Archived: textIf(t.Archived, "true"), Schemas: map[string]manifest.JSON{},
	}
	for version, schema := range t.Schemas {
		var compact bytes.Buffer
		_ = json.Compact(&compact, schema) // one that is not JSON has been refused
		entry.Schemas[version] = manifest.JSON(compact.String())
	}
	return entry
}

func (a *app) checkEventType(entry *manifest.EventType, r *report) (any, step) {
	t := &webhooks.EventType{Name: entry.Name, EventTypeSettings: webhooks.EventTypeSettings{
		Description: entry.Description, GroupName: entry.GroupName, FeatureFlags: entry.FeatureFlags,
		Deprecated: r.boolean("deprecated", entry.Deprecated, false), Archived: r.boolean("archived", entry.Archived, false),
	}}
	for version, schema := range entry.Schemas {
		switch {
		case !json.Valid([]byte(schema)):
			r.addf(manifest.Join("schemas", strings.ToLower(version)), "it is not JSON")
		case t.Schemas == nil:
			t.Schemas = map[string]json.RawMessage{version: []byte(schema)}
		default:
			t.Schemas[version] = []byte(schema)
		}
	}
	r.add("", webhooks.CheckEventType(t))
	return describeEventType(t), func(ctx context.Context) error {
		_, _, err := webhooks.PutEventType(ctx, webhooks.Caller{Caller: a.Caller}, t.Name, t.EventTypeSettings)
		return err
	}
}
