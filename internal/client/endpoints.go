package client

import (
	"context"
	"encoding/json"
	"iter"
	"net/http"
	"net/url"
	"time"
)

// CustomerEndpoint is a URL of a customer's.
type CustomerEndpoint struct {
	ID, UID, URL string
	Disabled     bool
	EventTypes   []string
	Raw          json.RawMessage `json:"-"`
}

// UnmarshalJSON keeps the server's own text in Raw.
func (e *CustomerEndpoint) UnmarshalJSON(data []byte) error {
	type fields CustomerEndpoint
	return decodeKeeping(data, (*fields)(e), &e.Raw)
}

// NewEndpoint is what a customer's endpoint is created from.
type NewEndpoint struct {
	URL         string   `json:"url"`
	UID         string   `json:"uid,omitempty"`
	Description string   `json:"description,omitempty"`
	Secret      string   `json:"secret,omitempty"`
	EventTypes  []string `json:"eventTypes,omitzero"`
	Channels    []string `json:"channels,omitzero"`
}

// OldSecrets are the secrets that derive from a URL.
type OldSecrets struct {
	Secret, BeforeRotation string
}

// Task is work that the server does in the background.
type Task struct {
	ID     string `json:"id"`
	Status string `json:"status"`
	Data   struct {
		MessagesSent int64 `json:"messagesSent"`
	} `json:"data"`
}

// EventType is a kind of webhook in the app's catalogue.
type EventType struct {
	Name, Description string
	Raw               json.RawMessage `json:"-"`
}

// UnmarshalJSON keeps the server's own text in Raw.
func (t *EventType) UnmarshalJSON(data []byte) error {
	type fields EventType
	return decodeKeeping(data, (*fields)(t), &t.Raw)
}

// NewEventType is what an event type is created from.
type NewEventType struct {
	Name        string                     `json:"name"`
	Description string                     `json:"description"`
	Schemas     map[string]json.RawMessage `json:"schemas,omitempty"`
}

// CreateEndpoint gives a customer an endpoint.
func (c *Client) CreateEndpoint(ctx context.Context, customer string, wanted NewEndpoint) (endpoint CustomerEndpoint, err error) {
	err = c.callSvix(ctx, http.MethodPost, wanted, &endpoint, "app", customer, "endpoint")
	return endpoint, err
}

// Endpoints yields a customer's endpoints, newest first.
func (c *Client) Endpoints(ctx context.Context, customer string) iter.Seq2[CustomerEndpoint, error] {
	return svixPages[CustomerEndpoint](ctx, c, "app", customer, "endpoint")
}

// EndpointSecret returns the secret that an endpoint's webhooks are signed with.
func (c *Client) EndpointSecret(ctx context.Context, customer, endpoint string) (string, error) {
	var secret struct{ Key string }
	err := c.callSvix(ctx, http.MethodGet, nil, &secret, "app", customer, "endpoint", endpoint, "secret")
	return secret.Key, err
}

// OldSecrets returns the secrets that derive from a receiver's URL.
func (c *Client) OldSecrets(ctx context.Context, receiver string) (secrets OldSecrets, err error) {
	err = c.call(ctx, http.MethodGet, "/v1/old-secret?url="+url.QueryEscape(receiver), nil, &secrets)
	return secrets, err
}

// DeleteEndpoint deletes one of a customer's endpoints.
func (c *Client) DeleteEndpoint(ctx context.Context, customer, endpoint string) error {
	return c.callSvix(ctx, http.MethodDelete, nil, nil, "app", customer, "endpoint", endpoint)
}

// Recover starts sending again what failed to reach an endpoint between two times.
func (c *Client) Recover(ctx context.Context, customer, endpoint string, since, until time.Time) (task Task, err error) {
	err = c.callSvix(ctx, http.MethodPost, map[string]time.Time{"since": since, "until": until}, &task, "app", customer, "endpoint", endpoint, "recover")
	return task, err
}

// Task returns how a task stands.
func (c *Client) Task(ctx context.Context, id string) (task Task, err error) {
	err = c.callSvix(ctx, http.MethodGet, nil, &task, "background-task", id)
	return task, err
}

// CreateEventType adds a type to the catalogue.
func (c *Client) CreateEventType(ctx context.Context, wanted NewEventType) (created EventType, err error) {
	err = c.callSvix(ctx, http.MethodPost, wanted, &created, "event-type")
	return created, err
}

// EventTypes yields the types that are not archived, by name.
func (c *Client) EventTypes(ctx context.Context) iter.Seq2[EventType, error] {
	return svixPages[EventType](ctx, c, "event-type")
}
