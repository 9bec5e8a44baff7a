package client

import (
	"context"
	"encoding/json"
	"net/http"
	"net/url"
	"strings"

	"golang.org/x/net/http/httpguts"

	"github.com/duepost/duepost/internal/destination"
	"github.com/duepost/duepost/internal/message"
)

// Message is what a publish or a schedule sends.
type Message struct {
	// Destination is a URL, or the name of a URL group.
	Destination string
	// Queue, if set, is a queue to go through.
	Queue string
	// Options are headers such as Upstash-Delay and Upstash-Forward-<Name>.
	Options http.Header
	Body    []byte
}

// ToGroup reports whether the destination is meant as a URL group.
func (m Message) ToGroup() bool { return !strings.ContainsAny(m.Destination, ":/") }

// Check finds what would keep m from being sent as it is.
func (m Message) Check() error {
	if m.ToGroup() {
		if err := message.CheckName(m.Destination); err != nil {
			return invalid("the destination is no URL, and as a URL group's name %v", err)
		}
	} else if _, err := destination.Parse(m.Destination); err != nil {
		return invalid("the destination: %v", err)
	}
	if err := message.CheckName(m.Queue); err != nil && m.Queue != "" {
		return invalid("the queue's name %v", err)
	}
	for name, values := range m.Options {
		if !httpguts.ValidHeaderFieldName(name) || !httpguts.ValidHeaderFieldValue(strings.Join(values, "")) {
			return invalid("%q must be a header's name, with one line of text as its value", name)
		}
	}
	return nil
}

// submit escapes the destination whole, so that no part of it can be taken for
// an option or tidied by a proxy.
func (c *Client) submit(ctx context.Context, route string, m Message, output any) error {
	if err := m.Check(); err != nil {
		return err
	}
	escaped := strings.ReplaceAll(url.QueryEscape(strings.TrimSpace(m.Destination)), "+", "%20")
	return c.do(ctx, request{method: http.MethodPost, path: route + "/" + escaped, header: m.Options, body: m.Body}, output)
}

// Receipt says that a message is stored.
type Receipt struct {
	MessageID    string `json:"messageId"`
	URL          string `json:"url,omitempty"` // for a group's endpoint
	Deduplicated bool   `json:"deduplicated,omitempty"`
}

// receipts is a URL's one receipt, or a group's array of them.
type receipts []Receipt

func (r *receipts) UnmarshalJSON(data []byte) error {
	if data[0] == '[' {
		return json.Unmarshal(data, (*[]Receipt)(r))
	}
	*r = receipts{{}}
	return json.Unmarshal(data, &(*r)[0])
}

// Publish returns one receipt for a URL, or one for each endpoint of a group.
func (c *Client) Publish(ctx context.Context, m Message) ([]Receipt, error) {
	route := "/v2/publish"
	if m.Queue != "" {
		route = "/v2/enqueue/" + m.Queue
	}
	var answer receipts
	err := c.submit(ctx, route, m, &answer)
	return answer, err
}

// Resend publishes a copy of a message that was delivered or cancelled.
func (c *Client) Resend(ctx context.Context, id string) (receipt Receipt, err error) {
	err = c.call(ctx, http.MethodPost, "/v1/messages/"+url.PathEscape(id)+"/resend", nil, &receipt)
	return receipt, err
}

// Cancel stops messages, and returns how many had not yet ended.
func (c *Client) Cancel(ctx context.Context, ids ...string) (int, error) {
	var answer struct{ Cancelled int }
	err := c.call(ctx, http.MethodDelete, "/v2/messages", map[string][]string{"messageIds": ids}, &answer)
	return answer.Cancelled, err
}
