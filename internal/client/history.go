package client

import (
	"context"
	"net/http"

	"github.com/duepost/duepost/internal/proxy"
)

// Erased counts what an erasure found.
type Erased struct {
	Messages int `json:"messages"`
	Runs     int `json:"runs"`
}

// Erase erases the content of a message, or of all that has a label. One of the two is empty.
func (c *Client) Erase(ctx context.Context, messageID, label string) (erased Erased, err error) {
	err = c.withoutAnswerTimeout().call(ctx, http.MethodPost, "/v1/erase", map[string]string{"messageId": messageID, "label": label}, &erased)
	return erased, err
}

// withoutAnswerTimeout is for a call that is answered only when its long work is done.
func (c *Client) withoutAnswerTimeout() *Client {
	transport, patient := c.http.Transport.(proxy.Transport), *c.http
	transport.Transport = transport.Clone()
	transport.ResponseHeaderTimeout, patient.Transport, patient.Timeout = 0, transport, 0
	return &Client{url: c.url, token: c.token, http: &patient}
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
