package message

import "time"

// WebhookLink makes a message part of a webhook, which an app sends to a customer.
// A webhook is one message that only records it, and one for each delivery.
type WebhookLink struct {
	// ID is the webhook's, and the id of the message that records it.
	ID       string `msgpack:"i"`
	Customer string `msgpack:"c"`
	// Endpoint is empty on the message that records the webhook.
	Endpoint string `msgpack:"e,omitempty"`

	EventType string   `msgpack:"t"`
	EventID   string   `msgpack:"v,omitempty"`
	Channels  []string `msgpack:"h,omitempty"`
	Tags      []string `msgpack:"g,omitempty"`
	// DeliverAt is in Unix milliseconds, or zero for at once.
	DeliverAt int64 `msgpack:"d,omitempty"`
	// Retention is how long the payload may be read. Zero means as long as the history.
	Retention time.Duration `msgpack:"r,omitempty"`

	// IsManual marks a resend, a recovery or a replay, which is one attempt.
	IsManual bool `msgpack:"m,omitempty"`
}

// IsRecord reports whether the message only records the webhook, and is never sent.
func (l *WebhookLink) IsRecord() bool {
	return l.Endpoint == ""
}
