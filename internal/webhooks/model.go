package webhooks

import (
	"encoding/json"
	"slices"
	"time"

	"github.com/duepost/duepost/internal/apps"
	"github.com/duepost/duepost/internal/webhook"
)

// Operator is the id of the hidden customer whose endpoints are the app's operational
// ones. It always exists, no list has it, and no uid can spell it.
const Operator = "/operator"

const (
	customerPrefix = "app_"
	endpointPrefix = "ep_"
)

// Customer is someone to whom the app sends webhooks.
type Customer struct {
	ID string `msgpack:"i" json:"id"`
	CustomerSettings
	CreatedAt time.Time `msgpack:"c" json:"createdAt"`
	UpdatedAt time.Time `msgpack:"u" json:"updatedAt"`

	// EndpointIDs are oldest first.
	EndpointIDs []string `msgpack:"-" json:"-"`
	// version counts the changes to the customer and its endpoints.
	version int64
}

// CustomerSettings is the part of a Customer that the app chooses.
type CustomerSettings struct {
	Name string `msgpack:"n" json:"name"`
	UID  string `msgpack:"d,omitempty" json:"uid,omitempty"`
	// ThrottleRate is deliveries a second, or zero for no limit.
	ThrottleRate int               `msgpack:"r,omitempty" json:"throttleRate,omitempty"`
	Metadata     map[string]string `msgpack:"m,omitempty" json:"metadata,omitempty"`
}

// Endpoint is a URL of a customer's, and what is sent there.
type Endpoint struct {
	ID       string `msgpack:"i" json:"id"`
	Customer string `msgpack:"o" json:"customer"`
	EndpointSettings
	// Secret, OldSecrets and Headers are empty in what an operation returns.
	Secret     webhook.Secret `msgpack:"s" json:"secret"`
	OldSecrets []OldSecret    `msgpack:"p,omitempty" json:"oldSecrets,omitempty"`
	// Headers go on every delivery.
	Headers   map[string]string `msgpack:"h,omitempty" json:"headers,omitempty"`
	CreatedAt time.Time         `msgpack:"c" json:"createdAt"`
	UpdatedAt time.Time         `msgpack:"u" json:"updatedAt"`
	Health    Health            `msgpack:"-" json:"health"`
}

// EndpointSettings is the part of an Endpoint that its owner chooses and may read back.
type EndpointSettings struct {
	URL         string `msgpack:"l" json:"url"`
	UID         string `msgpack:"d,omitempty" json:"uid,omitempty"`
	Description string `msgpack:"t,omitempty" json:"description,omitempty"`
	// Disabled is stored as Health.DisabledBy, which scripts change.
	Disabled bool `msgpack:"-" json:"disabled,omitempty"`
	// EventTypes and Channels let everything pass if they are nil.
	EventTypes []string `msgpack:"e,omitempty" json:"eventTypes,omitempty"`
	Channels   []string `msgpack:"a,omitempty" json:"channels,omitempty"`
	// ThrottleRate is deliveries a second, or zero for no limit.
	ThrottleRate int               `msgpack:"r,omitempty" json:"throttleRate,omitempty"`
	Metadata     map[string]string `msgpack:"m,omitempty" json:"metadata,omitempty"`
	// Version is a label that Svix's 1.x SDKs keep. It changes nothing.
	Version int `msgpack:"v,omitempty" json:"version,omitempty"`
}

// OldSecret still signs for a while after a rotation.
type OldSecret struct {
	Secret webhook.Secret `msgpack:"s" json:"secret"`
	Until  time.Time      `msgpack:"u" json:"until"`
}

// Health is how deliveries to an endpoint have gone, as lua/lib/customers.lua keeps it.
// Its times are in Unix milliseconds, and zero means never.
type Health struct {
	// DisabledBy is empty while the endpoint is enabled.
	DisabledBy Trigger `msgpack:"disabled_by,omitempty" json:"disabledBy,omitempty"`
	DisabledAt int64   `msgpack:"disabled_at,omitempty" json:"disabledAt,omitempty"`
	// FailingSince is cleared by a success, a new URL, or enabling the endpoint.
	FailingSince int64 `msgpack:"failing_since,omitempty" json:"failingSince,omitempty"`
	LastSuccess  int64 `msgpack:"last_success,omitempty" json:"lastSuccess,omitempty"`
	LastFailure  int64 `msgpack:"last_failure,omitempty" json:"lastFailure,omitempty"`
	// Failure is the cause of the last.
	Failure string `msgpack:"failure,omitempty" json:"failure,omitempty"`
	// IsGone says that a 410, rather than days of failures, is what last had it disabled.
	IsGone bool `msgpack:"is_gone,omitempty" json:"isGone,omitempty"`
}

// Trigger is what disabled an endpoint.
type Trigger string

// The triggers.
const (
	DisabledByHand     Trigger = "manual"
	DisabledByFailures Trigger = "automatic"
)

// Subscribes reports whether a webhook passes the endpoint's filters, be it disabled or not.
func (e *Endpoint) Subscribes(eventType string, channels []string) bool {
	isShared := func(channel string) bool { return slices.Contains(channels, channel) }
	return (len(e.EventTypes) == 0 || slices.Contains(e.EventTypes, eventType)) &&
		(len(e.Channels) == 0 || slices.ContainsFunc(e.Channels, isShared))
}

// SecretsAt returns the secrets that sign at a time, the present one first.
func (e *Endpoint) SecretsAt(now time.Time) []webhook.Secret {
	secrets := []webhook.Secret{e.Secret}
	for _, old := range e.OldSecrets {
		if old.Until.After(now) {
			secrets = append(secrets, old.Secret)
		}
	}
	return secrets
}

func findEndpoint(endpoints []*Endpoint, ref string) (*Endpoint, error) {
	for _, e := range endpoints {
		if e.ID == ref || (e.UID == ref && ref != "") {
			return e, nil
		}
	}
	return nil, &apps.NotFoundError{Kind: "endpoint", Name: ref}
}

// EventType is a kind of webhook in the app's catalogue.
type EventType struct {
	Name string `msgpack:"n" json:"name"`
	EventTypeSettings
	CreatedAt time.Time `msgpack:"c" json:"createdAt"`
	UpdatedAt time.Time `msgpack:"u" json:"updatedAt"`
}

// EventTypeSettings is the part of an EventType that can be changed.
type EventTypeSettings struct {
	Description string `msgpack:"t" json:"description"`
	// Schemas maps a version, such as "1", to a JSON Schema of draft 7.
	Schemas    map[string]json.RawMessage `msgpack:"-" json:"schemas,omitempty"`
	Archived   bool                       `msgpack:"a,omitempty" json:"archived,omitempty"`
	Deprecated bool                       `msgpack:"p,omitempty" json:"deprecated,omitempty"`
	GroupName  string                     `msgpack:"g,omitempty" json:"groupName,omitempty"`
	// FeatureFlags hide the type from a customer whose portal token has none of them.
	FeatureFlags []string `msgpack:"f,omitempty" json:"featureFlags,omitempty"`
}
