package client

import (
	"context"
	"net/http"
)

// Erased counts what an erasure found.
type Erased struct {
	Messages int `json:"messages"`
	Runs     int `json:"runs"`
}

// Erase erases the content of a message, or of all that has a label. One of the two is empty.
func (c *Client) Erase(ctx context.Context, messageID, label string) (erased Erased, err error) {
	err = c.call(ctx, http.MethodPost, "/v1/erase", map[string]string{"messageId": messageID, "label": label}, &erased)
	return erased, err
}

// Reach says how far back an app's history goes. Its times are Unix milliseconds.
type Reach struct {
	Since     int64
	Retention string
	Shortened bool
	Dropped   *struct{ Events, From, To int64 }
	Database  *struct {
		Up            bool
		Bytes         int64
		UncopiedSince int64
	}
}

// Reach returns how far back the app's history goes.
func (c *Client) Reach(ctx context.Context) (reach Reach, err error) {
	err = c.call(ctx, http.MethodGet, "/v1/history", nil, &reach)
	return reach, err
}
