package webhooks

import (
	"bytes"
	"cmp"
	"crypto/rand"
	"encoding/json"
	"regexp"
	"strings"
	"time"

	"golang.org/x/net/http/httpguts"

	"github.com/duepost/duepost/internal/apps"
	"github.com/duepost/duepost/internal/message"
	"github.com/duepost/duepost/internal/redisx"
)

// The limits on a webhook.
const (
	MaxPayloadBytes = 1 << 20
	MaxTags         = 5
	MaxTagLength    = 128

	MinDelay = time.Minute
	MaxDelay = message.Day

	maxContentTypeLength = 256
	// delayLeeway lets a time that was just within the limits for the sender be so here.
	delayLeeway = 5 * time.Second
)

const webhookPrefix = "msg_"

var tagPattern = regexp.MustCompile(`^[A-Za-z0-9_./\\#-]+$`)

// NewWebhook is what a webhook is sent from.
type NewWebhook struct {
	EventType string
	// Payload is sent as it is. Unless IsRaw, it is a JSON object.
	Payload []byte
	IsRaw   bool
	// ContentType is application/json if empty.
	ContentType string

	// EventID, if set, refuses the customer's next webhooks that have it.
	EventID        string
	Channels, Tags []string
	// DeliverAt is zero for at once.
	DeliverAt time.Time
	// Retention is how long the payload may be read. Zero means as long as the history.
	Retention time.Duration
	// IdempotencyKey, if set, makes the next sends that have it answer as this one does.
	IdempotencyKey string

	isExample bool
}

// Webhook is an event that has been sent to a customer.
type Webhook struct {
	ID string
	// Customer is an id.
	Customer       string
	EventType      string
	EventID        string
	Channels, Tags []string
	Payload        []byte
	CreatedAt      time.Time
	// DeliverAt is zero for at once.
	DeliverAt time.Time
}

// webhookOf describes the webhook that m records or delivers, without its payload.
func webhookOf(m *message.Message) *Webhook {
	link := m.Webhook
	return &Webhook{
		ID: link.ID, Customer: link.Customer, EventType: link.EventType, EventID: link.EventID,
		Channels: link.Channels, Tags: link.Tags, CreatedAt: acceptedAt(m), DeliverAt: redisx.OptionalTime(link.DeliverAt),
	}
}

// newWebhookID is three characters longer than a message's id, as Svix's are.
func newWebhookID() string {
	return message.NewID(webhookPrefix) + rand.Text()[:3]
}

func (w *NewWebhook) check(caller Caller) error {
	return cmp.Or(
		checkEventName("eventType", w.EventType), w.checkEventID(), checkSentChannels(w.Channels), w.checkTags(),
		w.checkPayload(caller), w.checkDeliverAt(), checkRetention(caller, w.Retention),
	)
}

func (w *NewWebhook) checkEventID() error {
	if w.EventID == "" {
		return nil
	} else if strings.HasPrefix(w.EventID, webhookPrefix) {
		return invalidf("eventId", "cannot start with %s", webhookPrefix)
	}
	return checkEventName("eventId", w.EventID)
}

func (w *NewWebhook) checkTags() error {
	if len(w.Tags) > MaxTags {
		return invalidf("tags", "may be %d at most", MaxTags)
	}
	for _, tag := range w.Tags {
		if len(tag) > MaxTagLength || !tagPattern.MatchString(tag) {
			return invalidf("tags", `%.60q must be 1 to %d letters, digits or any of -_./\#`, tag, MaxTagLength)
		}
	}
	return nil
}

func (w *NewWebhook) checkPayload(caller Caller) error {
	switch limit := min(MaxPayloadBytes, caller.MaxBodyBytes); {
	case int64(len(w.Payload)) > limit:
		return apps.Errorf(apps.TooLarge, "the payload has %d bytes, above the limit of %d", len(w.Payload), limit)
	case len(w.ContentType) > maxContentTypeLength || !httpguts.ValidHeaderFieldValue(w.ContentType):
		return invalidf("transformationsParams", "the content-type must be one line of at most %d bytes", maxContentTypeLength)
	case !w.IsRaw && !isObject(w.Payload):
		return invalidf("payload", "must be a JSON object")
	}
	return nil
}

func isObject(text []byte) bool {
	return bytes.HasPrefix(bytes.TrimSpace(text), []byte("{")) && json.Valid(text)
}

func (w *NewWebhook) checkDeliverAt() error {
	if delay := time.Until(w.DeliverAt); !w.DeliverAt.IsZero() && (delay < MinDelay-delayLeeway || delay > MaxDelay+delayLeeway) {
		return invalidf("deliverAt", "must be from 1 minute to 24 hours ahead")
	}
	return nil
}

func checkEventName(field, name string) error {
	if err := message.CheckName(name); err != nil {
		return invalidf(field, "%v", err)
	}
	return nil
}

func checkSentChannels(channels []string) error { return nil }
