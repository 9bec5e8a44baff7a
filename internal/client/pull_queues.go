package client

import (
	"context"
	"fmt"
	"net/http"
	"time"
)

// Pulled is a message received from a pull queue.
type Pulled struct {
	Body    string
	Receipt string
}

// Push adds a message to a pull queue, to be received after delay.
func (c *Client) Push(ctx context.Context, queue, body string, delay time.Duration) error {
	input := map[string]string{"body": body, "delay": milliseconds(delay)}
	return c.callNamed(ctx, http.MethodPost, "/v1/queues/%s/push", queue, input, nil)
}

// Receive returns a pull queue's next message, or nil if none comes within wait.
func (c *Client) Receive(ctx context.Context, queue string, wait time.Duration) (*Pulled, error) {
	var answer struct{ Messages [1]*Pulled }
	input := map[string]string{"wait": milliseconds(wait)}
	err := c.callNamed(ctx, http.MethodPost, "/v1/queues/%s/receive", queue, input, &answer)
	return answer.Messages[0], err
}

// Acknowledge ends a received message, and reports whether its receipt still held it.
func (c *Client) Acknowledge(ctx context.Context, queue, receipt string) (bool, error) {
	var answer struct{ Done int }
	input := map[string][]string{"receipts": {receipt}}
	err := c.callNamed(ctx, http.MethodPost, "/v1/queues/%s/ack", queue, input, &answer)
	return answer.Done == 1, err
}

// DeletePullQueue removes a pull queue and whatever it holds.
func (c *Client) DeletePullQueue(ctx context.Context, queue string) error {
	return c.callNamed(ctx, http.MethodDelete, "/v1/queues/%s", queue, nil, nil)
}

func milliseconds(d time.Duration) string { return fmt.Sprint(d.Milliseconds(), "ms") }
