package client

import (
	"context"
	"net/http"
)

// Keys are what receivers verify signatures with.
type Keys struct {
	Current string `json:"current"`
	Next    string `json:"next"`
}

// Keys returns the app's signing keys.
func (c *Client) Keys(ctx context.Context) (keys Keys, err error) {
	err = c.call(ctx, http.MethodGet, "/v2/keys", nil, &keys)
	return keys, err
}

// RotateKeys makes the next key the current one, and returns the new pair.
func (c *Client) RotateKeys(ctx context.Context) (keys Keys, err error) {
	err = c.call(ctx, http.MethodPost, "/v2/keys/rotate", nil, &keys)
	return keys, err
}
