package svix

import (
	"bytes"
	"encoding/json"
	"errors"
	"net/http"
	"strings"
	"time"

	"github.com/duepost/duepost/internal/message"
	"github.com/duepost/duepost/internal/webhooks"
)

const maxRetentionDays = 90

var webhookFilters = parameters{"event_types", "channel", "tag", "before", "after", "with_content"}

type webhookJSON struct {
	ID        string    `json:"id"`
	EventType string    `json:"eventType"`
	EventID   string    `json:"eventId,omitempty"`
	Payload   any       `json:"payload"`
	Channels  []string  `json:"channels,omitempty"`
	Tags      []string  `json:"tags,omitempty"`
	Timestamp time.Time `json:"timestamp"`
	DeliverAt time.Time `json:"deliverAt,omitzero"`
}

func toWebhookJSON(w *webhooks.Webhook) webhookJSON {
	return webhookJSON{w.ID, w.EventType, w.EventID, payloadJSON(w.Payload), w.Channels, w.Tags, w.CreatedAt.UTC(), w.DeliverAt.UTC()}
}

// payloadJSON is always an object, which is all that typed SDKs can read.
func payloadJSON(payload []byte) any {
	switch {
	case len(payload) == 0:
		return struct{}{}
	case bytes.HasPrefix(bytes.TrimSpace(payload), []byte("{")) && json.Valid(payload):
		return json.RawMessage(payload)
	}
	return map[string]string{"raw": string(payload)}
}

func (q *query) filter() webhooks.Filter {
	return webhooks.Filter{
		EventTypes: q.list("event_types"), Channel: q.text("channel"), Tag: q.text("tag"), Before: q.time("before"), After: q.time("after"),
		Status: (*webhooks.Status)(q.number("status")), StatusClass: q.number("status_code_class"),
		WithContent: q.withContent(), WithWebhook: q.flag("with_msg", false),
	}
}

func send(c *call) (reply, error) {
	w := &webhooks.NewWebhook{IdempotencyKey: c.request.GetHeader(idempotencyHeader)}
	var implied impliedCustomer
	withContent := c.query.withContent()
	if err := errors.Join(c.query.err, readWebhook(c.body, w, implied.field())); err != nil {
		return reply{}, err
	}
	sent, err := withCustomer(c, implied, func() (*webhooks.Webhook, error) { return webhooks.Send(c.ctx, c.caller, c.customer(), w) })
	if err == nil && !withContent {
		sent.Payload = nil
	}
	return answer(http.StatusAccepted, sent, err, toWebhookJSON)
}

func readWebhook(body object, w *webhooks.NewWebhook, customer field) error {
	if !isNull(body["payloadRetentionHours"]) && !isNull(body["payloadRetentionPeriod"]) {
		return newMistake("cannot be given with payloadRetentionPeriod", "body", "payloadRetentionHours")
	}
	payload := field{name: "payload", set: func(text json.RawMessage) error {
		w.Payload = text
		return nil
	}}
	return body.read(into("eventType", &w.EventType).required(), payload.required(), nonZero("eventId", &w.EventID),
		into("channels", &w.Channels), into("tags", &w.Tags), nonZero("deliverAt", &w.DeliverAt),
		span("payloadRetentionPeriod", &w.Retention, message.Day, 1, maxRetentionDays),
		span("payloadRetentionHours", &w.Retention, time.Hour, 1, maxRetentionDays*24),
		nested("transformationsParams", func(params object) error { return readRawPayload(params, w) }), customer)
}

// readRawPayload reads the only transformation that there is.
func readRawPayload(params object, w *webhooks.NewWebhook) error {
	var raw *string
	var headers map[string]string
	if err := params.read(into("rawPayload", &raw), into("headers", &headers)); err != nil {
		return err
	}
	for name, value := range headers {
		if !strings.EqualFold(name, "content-type") || raw == nil {
			return newMistake("may have only a content-type, and only with rawPayload", "body", "headers")
		}
		w.ContentType = value
	}
	if raw != nil {
		w.Payload, w.IsRaw = []byte(*raw), true
	}
	return nil
}

func sendExample(c *call) (reply, error) {
	var eventType string
	var index int
	if err := c.body.read(into("eventType", &eventType).required(), into("exampleIndex", &index)); err != nil {
		return reply{}, err
	}
	sent, err := webhooks.SendExample(c.ctx, c.caller, c.customer(), c.endpoint(), eventType, index)
	return answer(http.StatusAccepted, sent, err, toWebhookJSON)
}

func precheck(c *call) (reply, error) {
	var eventType string
	var channels []string
	if err := c.body.read(into("eventType", &eventType).required(), into("channels", &channels)); err != nil {
		return reply{}, err
	}
	isActive, err := webhooks.HasSubscriber(c.ctx, c.caller, c.customer(), eventType, channels)
	return ok(map[string]bool{"active": isActive}), err
}

func listWebhooks(c *call) (reply, error) {
	filter := c.query.filter()
	return list(c, toWebhookJSON, func(paging webhooks.Paging) (webhooks.Page[*webhooks.Webhook], error) {
		return webhooks.ListWebhooks(c.ctx, c.caller, c.customer(), filter, paging)
	})
}

func getWebhook(c *call) (reply, error) {
	withContent := c.query.withContent()
	if c.query.err != nil {
		return reply{}, c.query.err
	}
	found, err := webhooks.GetWebhook(c.ctx, c.caller, c.customer(), c.webhook(), withContent)
	return answer(http.StatusOK, found, err, toWebhookJSON)
}

func expunge(c *call) (reply, error) {
	return noContent, webhooks.Expunge(c.ctx, c.caller, c.customer(), c.webhook())
}

func expungeMany(c *call) (reply, error) {
	var ids []string
	if err := c.body.read(into("ids", &ids).required()); err != nil {
		return reply{}, err
	}
	found, err := webhooks.ExpungeMany(c.ctx, c.caller, c.customer(), ids)
	results := make(map[string]string, len(ids))
	for _, id := range ids {
		if results[id] = "not-found"; found[id] {
			results[id] = "expunged"
		}
	}
	return ok(map[string]any{"results": results}), err
}
