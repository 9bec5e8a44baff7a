package client

import (
	"context"
	"encoding/json"
	"iter"
	"net/url"

	"github.com/duepost/duepost/internal/message"
)

// Log is one step in a message's life. Its times are Unix milliseconds.
type Log struct {
	Time             int64
	MessageID        string
	State            message.State
	URL              string
	RedirectedTo     string
	PullQueue        string
	Error            string
	ResponseStatus   int
	NextDeliveryTime int64

	// Raw is the entry as the API gave it.
	Raw json.RawMessage `json:"-"`
}

// UnmarshalJSON fills Raw too.
func (l *Log) UnmarshalJSON(data []byte) error {
	type fields Log
	return decodeKeeping(data, (*fields)(l), &l.Raw)
}

// Logs yields the entries that match filter, newest first unless it says
// otherwise. The filter holds the API's parameters, such as messageId and state.
func (c *Client) Logs(ctx context.Context, filter url.Values) iter.Seq2[Log, error] {
	return pages[Log](ctx, c, "/v2/logs", filter)
}
