package client

import (
	"context"
	"encoding/json"
	"net/http"

	"github.com/duepost/duepost/internal/providers"
)

const sourcePath = "/v1/sources/%s"

// SourceSpec is what is saved of a source. Without Secrets or VerifyToken, it keeps those that it has.
type SourceSpec struct {
	Provider    string          `json:"provider"`
	Secrets     []string        `json:"secrets,omitempty"`
	VerifyToken string          `json:"verifyToken,omitempty"`
	HMAC        *providers.HMAC `json:"hmac,omitempty"`
	Routes      []Route         `json:"routes"`
	RateLimit   int             `json:"rateLimit,omitempty"`
}

// Route says where some of a source's events go.
type Route struct {
	Events      []string          `json:"events,omitempty"`
	When        string            `json:"when,omitempty"`
	Destination string            `json:"destination"`
	Headers     map[string]string `json:"headers,omitempty"`
}

// Source is a provider that sends webhooks in. It has no secrets.
type Source struct {
	SourceSpec
	Name, URL   string
	SecretCount int

	// Raw is the source as the API gave it.
	Raw json.RawMessage `json:"-"`
}

// UnmarshalJSON fills Raw too.
func (s *Source) UnmarshalJSON(data []byte) error {
	type fields Source
	return decodeKeeping(data, (*fields)(s), &s.Raw)
}

// SourceActivity is what a source has seen since it was made.
type SourceActivity struct {
	Stored, Duplicates, Unmatched, Refused int64
	LastEventAt                            int64
	Refusals, RouteProblems                []SourceProblem

	// Raw is the activity as the API gave it.
	Raw json.RawMessage `json:"-"`
}

// UnmarshalJSON fills Raw too.
func (a *SourceActivity) UnmarshalJSON(data []byte) error {
	type fields SourceActivity
	return decodeKeeping(data, (*fields)(a), &a.Raw)
}

// SourceProblem is one cause of refusals, or of a route's errors.
type SourceProblem struct {
	Cause         string
	Status, Route int
	Count, LastAt int64
}

// Sources returns every source, by name.
func (c *Client) Sources(ctx context.Context) ([]Source, error) {
	var list struct{ Sources []Source }
	err := c.call(ctx, http.MethodGet, "/v1/sources", nil, &list)
	return list.Sources, err
}

// Source returns one source.
func (c *Client) Source(ctx context.Context, name string) (source Source, err error) {
	err = c.callNamed(ctx, http.MethodGet, sourcePath, name, nil, &source)
	return source, err
}

// SourceActivity returns a source's counts and its latest problems.
func (c *Client) SourceActivity(ctx context.Context, name string) (activity SourceActivity, err error) {
	err = c.callNamed(ctx, http.MethodGet, sourcePath+"/activity", name, nil, &activity)
	return activity, err
}

// PutSource creates a source, or replaces all of it but its URL.
func (c *Client) PutSource(ctx context.Context, name string, spec SourceSpec) (source Source, err error) {
	err = c.callNamed(ctx, http.MethodPut, sourcePath, name, spec, &source)
	return source, err
}

// ReplaceSourceURL gives a source a new URL.
func (c *Client) ReplaceSourceURL(ctx context.Context, name string) (source Source, err error) {
	err = c.callNamed(ctx, http.MethodPost, sourcePath+"/replace-url", name, nil, &source)
	return source, err
}

// DeleteSource removes a source, if it exists.
func (c *Client) DeleteSource(ctx context.Context, name string) error {
	return c.callNamed(ctx, http.MethodDelete, sourcePath, name, nil, nil)
}
