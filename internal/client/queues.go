package client

import (
	"context"
	"net/http"
)

// Queue is a queue's settings.
type Queue struct {
	Name        string
	Parallelism int
	Paused      bool
}

// Queues returns every queue.
func (c *Client) Queues(ctx context.Context) (queues []Queue, err error) {
	err = c.call(ctx, http.MethodGet, "/v2/queues", nil, &queues)
	return queues, err
}

// HasQueue reports whether there is a queue with a name.
func (c *Client) HasQueue(ctx context.Context, name string) (bool, error) {
	return c.has(ctx, "/v2/queues/%s", name)
}

// PutQueue creates a queue, or changes its settings.
func (c *Client) PutQueue(ctx context.Context, q Queue) error {
	settings := map[string]any{"queueName": q.Name, "parallelism": q.Parallelism, "paused": q.Paused}
	return c.call(ctx, http.MethodPost, "/v2/queues", settings, nil)
}
