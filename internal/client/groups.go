package client

import (
	"context"
	"net/http"
)

// Group is a URL group.
type Group struct {
	Name      string
	Endpoints []Endpoint
	// Defaults are the options that every publish to the group starts from.
	Defaults http.Header `json:"headers"`
}

// Endpoint is one URL of a group.
type Endpoint struct {
	URL  string `json:"url"`
	Name string `json:"name,omitempty"`
}

// Groups returns every URL group.
func (c *Client) Groups(ctx context.Context) (groups []Group, err error) {
	err = c.call(ctx, http.MethodGet, "/v2/topics", nil, &groups)
	return groups, err
}

// HasGroup reports whether there is a URL group with a name.
func (c *Client) HasGroup(ctx context.Context, name string) (bool, error) {
	return c.has(ctx, "/v2/topics/%s", name)
}

// AddEndpoints adds to a group, which it creates if need be.
func (c *Client) AddEndpoints(ctx context.Context, group string, endpoints []Endpoint) error {
	return c.callNamed(ctx, http.MethodPost, "/v2/topics/%s/endpoints", group, map[string]any{"endpoints": endpoints}, nil)
}

// SetGroupDefaults replaces a group's default options, and creates it if need be.
func (c *Client) SetGroupDefaults(ctx context.Context, group string, defaults http.Header) error {
	return c.callNamed(ctx, http.MethodPatch, "/v2/topics/%s", group, map[string]any{"headers": defaults, "create": true}, nil)
}

// DeleteGroup removes a group, if it exists.
func (c *Client) DeleteGroup(ctx context.Context, group string) error {
	return c.callNamed(ctx, http.MethodDelete, "/v2/topics/%s", group, nil, nil)
}
