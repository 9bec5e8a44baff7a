package svix

import (
	"cmp"
	"net/http"
	"slices"
	"time"

	"github.com/duepost/duepost/internal/webhooks"
)

// endpointJSON has both spellings of the fields that 1.x SDKs name otherwise.
type endpointJSON struct {
	ID           string            `json:"id"`
	URL          string            `json:"url"`
	UID          string            `json:"uid,omitempty"`
	Description  string            `json:"description"`
	Disabled     bool              `json:"disabled"`
	EventTypes   []string          `json:"eventTypes,omitempty"`
	FilterTypes  []string          `json:"filterTypes,omitempty"`
	Channels     []string          `json:"channels,omitempty"`
	ThrottleRate int               `json:"throttleRate,omitempty"`
	RateLimit    int               `json:"rateLimit,omitempty"`
	Version      int               `json:"version"`
	Metadata     map[string]string `json:"metadata"`
	CreatedAt    time.Time         `json:"createdAt"`
	UpdatedAt    time.Time         `json:"updatedAt"`

	// DisabledReason is duepost's own, for the portal.
	DisabledReason string `json:"disabledReason,omitempty"`
}

func toEndpointJSON(e *webhooks.Endpoint) endpointJSON {
	return endpointJSON{
		ID: e.ID, URL: e.URL, UID: e.UID, Description: e.Description, Disabled: e.Disabled,
		EventTypes: e.EventTypes, FilterTypes: e.EventTypes, Channels: e.Channels, ThrottleRate: e.ThrottleRate, RateLimit: e.ThrottleRate,
		Version: cmp.Or(e.Version, 1), Metadata: orEmpty(e.Metadata), CreatedAt: e.CreatedAt.UTC(), UpdatedAt: e.UpdatedAt.UTC(),
		DisabledReason: webhooks.HealthOf(e).WhyDisabled,
	}
}

func (c *call) readEndpoint(s *webhooks.EndpointSettings, isWhole bool, more ...field) error {
	channels := into("channels", &s.Channels)
	if c.customer() == webhooks.Operator {
		channels = refused("channels", "operational webhooks have no channels")
	}
	return c.body.read(append(slices.Clip(more), channels,
		into("url", &s.URL).requiredIf(isWhole), nonZero("uid", &s.UID), into("description", &s.Description), into("disabled", &s.Disabled),
		into("eventTypes", &s.EventTypes).orOlderName(), nonZero("throttleRate", &s.ThrottleRate).orOlderName(),
		nonZero("version", &s.Version), into("metadata", &s.Metadata))...)
}

var onlyWhenCreated = []field{
	refused("secret", "can be set only when the endpoint is created, or by rotating it"),
	refused("headers", "can be set only when the endpoint is created, or by its headers route"),
}

func listEndpoints(c *call) (reply, error) {
	return list(c, toEndpointJSON, func(paging webhooks.Paging) (webhooks.Page[*webhooks.Endpoint], error) {
		return webhooks.ListEndpoints(c.ctx, c.caller, c.customer(), paging)
	})
}

func createEndpoint(c *call) (reply, error) {
	var asked webhooks.NewEndpoint
	if err := c.readEndpoint(&asked.EndpointSettings, true, nonZero("secret", &asked.Secret), into("headers", &asked.Headers)); err != nil {
		return reply{}, err
	}
	endpoint, err := webhooks.CreateEndpoint(c.ctx, c.caller, c.customer(), asked)
	return answer(http.StatusCreated, endpoint, err, toEndpointJSON)
}

func getEndpoint(c *call) (reply, error) {
	endpoint, err := webhooks.GetEndpoint(c.ctx, c.caller, c.customer(), c.endpoint())
	return answer(http.StatusOK, endpoint, err, toEndpointJSON)
}

func putEndpoint(c *call) (reply, error) {
	var settings webhooks.EndpointSettings
	if err := c.readEndpoint(&settings, true, onlyWhenCreated...); err != nil {
		return reply{}, err
	}
	endpoint, isNew, err := webhooks.PutEndpoint(c.ctx, c.caller, c.customer(), c.endpoint(), settings)
	return answer(createdOrOK(isNew), endpoint, err, toEndpointJSON)
}

func patchEndpoint(c *call) (reply, error) {
	change := func(s *webhooks.EndpointSettings) error { return c.readEndpoint(s, false, onlyWhenCreated...) }
	if err := change(new(webhooks.EndpointSettings)); err != nil {
		return reply{}, err
	}
	endpoint, err := webhooks.UpdateEndpoint(c.ctx, c.caller, c.customer(), c.endpoint(), change)
	return answer(http.StatusOK, endpoint, err, toEndpointJSON)
}

func deleteEndpoint(c *call) (reply, error) {
	return noContent, webhooks.DeleteEndpoint(c.ctx, c.caller, c.customer(), c.endpoint())
}
