package svix

import (
	"cmp"
	"encoding/json"
	"net/http"
	"slices"
	"time"

	"github.com/duepost/duepost/internal/webhooks"
)

type eventTypeJSON struct {
	Name         string                     `json:"name"`
	Description  string                     `json:"description"`
	Schemas      map[string]json.RawMessage `json:"schemas,omitempty"`
	Archived     bool                       `json:"archived"`
	Deprecated   bool                       `json:"deprecated"`
	GroupName    string                     `json:"groupName,omitempty"`
	FeatureFlags []string                   `json:"featureFlags,omitempty"`
	// FeatureFlag is the first of them, for 1.x SDKs.
	FeatureFlag string    `json:"featureFlag,omitempty"`
	CreatedAt   time.Time `json:"createdAt"`
	UpdatedAt   time.Time `json:"updatedAt"`
}

func toEventTypeJSON(t *webhooks.EventType) eventTypeJSON {
	return eventTypeJSON{
		Name: t.Name, Description: t.Description, Schemas: t.Schemas, Archived: t.Archived, Deprecated: t.Deprecated, GroupName: t.GroupName,
		FeatureFlags: t.FeatureFlags, FeatureFlag: cmp.Or(t.FeatureFlags...), CreatedAt: t.CreatedAt.UTC(), UpdatedAt: t.UpdatedAt.UTC(),
	}
}

func readEventType(body object, s *webhooks.EventTypeSettings, isWhole bool, more ...field) error {
	var flag string
	err := body.read(append(more,
		into("description", &s.Description).requiredIf(isWhole), into("schemas", &s.Schemas), into("archived", &s.Archived),
		into("deprecated", &s.Deprecated), into("groupName", &s.GroupName), into("featureFlags", &s.FeatureFlags), nonZero("featureFlag", &flag))...)
	if body["featureFlag"] != nil && body["featureFlags"] == nil {
		s.FeatureFlags = nil
	}
	if flag != "" && !slices.Contains(s.FeatureFlags, flag) {
		s.FeatureFlags = append(s.FeatureFlags, flag)
	}
	return err
}

func listEventTypes(c *call) (reply, error) {
	filter := webhooks.EventTypeFilter{WithArchived: c.query.flag("include_archived", false), WithSchemas: c.query.flag("with_content", false)}
	return list(c, toEventTypeJSON, func(paging webhooks.Paging) (webhooks.Page[*webhooks.EventType], error) {
		return webhooks.ListEventTypes(c.ctx, c.caller, filter, paging)
	})
}

func createEventType(c *call) (reply, error) {
	var name string
	var settings webhooks.EventTypeSettings
	if err := readEventType(c.body, &settings, true, into("name", &name).required()); err != nil {
		return reply{}, err
	}
	eventType, err := webhooks.CreateEventType(c.ctx, c.caller, name, settings)
	return answer(http.StatusCreated, eventType, err, toEventTypeJSON)
}

func getEventType(c *call) (reply, error) {
	eventType, err := webhooks.GetEventType(c.ctx, c.caller, c.request.Param("name"))
	return answer(http.StatusOK, eventType, err, toEventTypeJSON)
}

func putEventType(c *call) (reply, error) {
	var settings webhooks.EventTypeSettings
	if err := readEventType(c.body, &settings, true); err != nil {
		return reply{}, err
	}
	eventType, isNew, err := webhooks.PutEventType(c.ctx, c.caller, c.request.Param("name"), settings)
	return answer(createdOrOK(isNew), eventType, err, toEventTypeJSON)
}

func patchEventType(c *call) (reply, error) {
	change := func(s *webhooks.EventTypeSettings) error { return readEventType(c.body, s, false) }
	if err := change(new(webhooks.EventTypeSettings)); err != nil {
		return reply{}, err
	}
	eventType, err := webhooks.UpdateEventType(c.ctx, c.caller, c.request.Param("name"), change)
	return answer(http.StatusOK, eventType, err, toEventTypeJSON)
}

func deleteEventType(c *call) (reply, error) {
	isForGood := c.query.flag("expunge", false)
	if c.query.err != nil {
		return reply{}, c.query.err
	}
	return noContent, webhooks.DeleteEventType(c.ctx, c.caller, c.request.Param("name"), isForGood)
}
