package message

import (
	"strings"
	"time"
)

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

	// IsExample marks a webhook that was sent to one endpoint to try it, and that no other has missed.
	IsExample bool `msgpack:"x,omitempty"`

	// IsManual marks a resend, a recovery or a replay, which is one attempt.
	IsManual bool `msgpack:"m,omitempty"`
	// IsRepeat marks a manual attempt whose failure is not kept for recovery, because the
	// delivery has succeeded or another of its messages is still to end.
	IsRepeat bool `msgpack:"p,omitempty"`
	// Settles makes a repeat's success the end of that other message.
	Settles bool `msgpack:"s,omitempty"`
}

// IsRecord reports whether the message only records the webhook, and is never sent.
func (l *WebhookLink) IsRecord() bool {
	return l.Endpoint == ""
}

// Expiry is when the payload's Retention ends, or zero if it has none.
func (l *WebhookLink) Expiry() time.Time {
	if l.Retention == 0 {
		return time.Time{}
	}
	_, id, _ := strings.Cut(l.ID, "_")
	return TimeOfID(id).Add(l.Retention)
}

// ExpiryHour names the hour that Expiry is in, or is empty.
func (l *WebhookLink) ExpiryHour() string {
	if l.Retention == 0 {
		return ""
	}
	return l.Expiry().UTC().Format("2006-01-02T15")
}

// NewMessageID returns the id for a new message with this link. All of a webhook's start
// with its own, so that they lie together in the history.
func (l *WebhookLink) NewMessageID() string {
	switch {
	case l.IsRecord():
		return l.ID
	case l.IsManual:
		return NewID(l.ID + "." + l.Endpoint + ".")
	}
	return l.ID + "." + l.Endpoint
}
