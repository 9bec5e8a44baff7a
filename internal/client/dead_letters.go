package client

import (
	"context"
	"encoding/json"
	"iter"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"
)

// DeadLetterBatch is how many ids the calls here should be given at a time.
const DeadLetterBatch = 100

// DeadLetter is a message that has run out of attempts.
type DeadLetter struct {
	ID             string `json:"dlqId"`
	MessageID      string
	URL            string
	RedirectedTo   string
	PullQueue      string
	Error          string
	ResponseStatus int

	// Raw is the dead letter as the API gave it.
	Raw json.RawMessage `json:"-"`
}

// UnmarshalJSON fills Raw too.
func (d *DeadLetter) UnmarshalJSON(data []byte) error {
	type fields DeadLetter
	return decodeKeeping(data, (*fields)(d), &d.Raw)
}

// FailedAt returns the Unix milliseconds that the id begins with, or 0.
func (d *DeadLetter) FailedAt() int64 {
	text, _, _ := strings.Cut(d.ID, "-")
	time, _ := strconv.ParseInt(text, 10, 64)
	return time
}

// DeadLetters yields those that match filter, newest first unless it says otherwise.
func (c *Client) DeadLetters(ctx context.Context, filter url.Values) iter.Seq2[DeadLetter, error] {
	return pages[DeadLetter](ctx, c, "/v2/dlq", filter)
}

// ExistingDeadLetters returns those of ids that name a dead letter.
func (c *Client) ExistingDeadLetters(ctx context.Context, ids []string) (existing []string, err error) {
	for batch := range slices.Chunk(ids, DeadLetterBatch) {
		for letter, err := range c.DeadLetters(ctx, url.Values{"dlqIds": batch}) {
			if err != nil {
				return nil, err
			}
			existing = append(existing, letter.ID)
		}
	}
	return existing, nil
}

// RetryDeadLetters publishes dead letters anew, and returns how many still existed.
func (c *Client) RetryDeadLetters(ctx context.Context, ids []string) (int, error) {
	var answer struct{ Responses []Receipt }
	err := c.call(ctx, http.MethodPost, "/v2/dlq/retry", map[string][]string{"dlqIds": ids}, &answer)
	if Status(err) == http.StatusNotFound {
		// One that someone else has removed makes the API refuse them all.
		if existing, listErr := c.ExistingDeadLetters(ctx, ids); listErr == nil && len(existing) < len(ids) {
			return c.RetryDeadLetters(ctx, existing)
		}
	}
	return len(answer.Responses), err
}

// DeleteDeadLetters removes dead letters, and returns how many still existed.
func (c *Client) DeleteDeadLetters(ctx context.Context, ids []string) (int, error) {
	var answer struct{ Deleted int }
	err := c.call(ctx, http.MethodDelete, "/v2/dlq", map[string][]string{"dlqIds": ids}, &answer)
	return answer.Deleted, err
}
