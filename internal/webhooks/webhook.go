package webhooks

import (
	"bytes"
	"cmp"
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

var tagWord = word{regexp.MustCompile(`^[\w./\\#-]+$`), `- _ . / \ #`, MaxTagLength}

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

func (w *NewWebhook) check(caller Caller) error {
	return cmp.Or(
		checkPathName("eventType", w.EventType), w.checkEventID(),
		checkWords(channelWord, "channels", w.Channels, MaxChannels), checkWords(tagWord, "tags", w.Tags, MaxTags),
		w.checkPayload(caller), w.checkDeliverAt(), checkRetention(caller, w.Retention),
	)
}

func (w *NewWebhook) checkEventID() error {
	if w.EventID == "" {
		return nil
	} else if strings.HasPrefix(w.EventID, webhookPrefix) {
		return invalidf("eventId", "cannot start with %s", webhookPrefix)
	}
	return checkPathName("eventId", w.EventID)
}

// checkWords is word.checkList where an empty list is as good as none.
func checkWords(kind word, field string, list []string, most int) error {
	if len(list) == 0 {
		return nil
	}
	return kind.checkList(field, &list, most)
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
