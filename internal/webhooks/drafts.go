package webhooks

import (
	"context"
	"encoding/json"
	"net/http"
	"time"

	"github.com/duepost/duepost/internal/apps"
	"github.com/duepost/duepost/internal/message"
	"github.com/duepost/duepost/internal/queue"
	"github.com/duepost/duepost/internal/redisx"
	"github.com/duepost/duepost/internal/redisx/batch"
)

// drafts returns the message that records w, and then one for each of its deliveries.
func (w *NewWebhook) drafts(customerID string, to []*Endpoint) []*message.Draft {
	link := &message.WebhookLink{
		ID: newID(webhookPrefix), Customer: customerID, EventType: w.EventType, EventID: w.EventID,
		Channels: w.Channels, Tags: w.Tags, Retention: w.Retention, IsExample: w.isExample,
	}
	if !w.DeliverAt.IsZero() {
		link.DeliverAt = w.DeliverAt.Add(time.Millisecond - 1).UnixMilli() // never early
	}
	record := &message.Draft{Content: message.Content{Request: message.Request{Method: http.MethodPost}, Body: w.Payload, Webhook: link}}
	if w.ContentType != "" {
		record.Header = http.Header{"Content-Type": {w.ContentType}}
	}

	drafts := append(make([]*message.Draft, 0, 1+len(to)), record)
	for _, e := range to {
		drafts = append(drafts, deliveryDraft(&record.Content, e.ID, false))
	}
	return drafts
}

// deliveryDraft delivers a webhook to an endpoint. of is the content of its record, or
// of any of its deliveries. A manual one is due at once.
func deliveryDraft(of *message.Content, endpointID string, isManual bool) *message.Draft {
	link := *of.Webhook
	link.Endpoint, link.IsManual = endpointID, isManual
	d := &message.Draft{Content: message.Content{Request: of.Request, Body: of.Body, Blob: of.Blob, Webhook: &link}}
	if !isManual {
		d.NotBefore = redisx.OptionalTime(link.DeliverAt)
	}
	return d
}

// subscribers returns the endpoints that get a webhook.
func subscribers(endpoints []*Endpoint, eventType string, channels []string) []*Endpoint {
	found := make([]*Endpoint, 0, len(endpoints))
	for _, e := range endpoints {
		if !e.Disabled && e.Subscribes(eventType, channels) {
			found = append(found, e)
		}
	}
	return found
}

// operationalDrafts returns a webhook to the app's own endpoints, or nothing if none subscribes.
// The script that makes the change which it tells of stores it, with lua/lib/accept.lua.
func operationalDrafts(ctx context.Context, app *apps.App, eventType string, data any) ([]queue.EncodedDraft, batch.Size, error) {
	_, endpoints, err := readEndpoints(ctx, app, Operator)
	to := subscribers(endpoints, eventType, nil)
	if err != nil || len(to) == 0 {
		return nil, batch.Size{}, err
	}
	w := &NewWebhook{EventType: eventType}
	if w.Payload, err = json.Marshal(map[string]any{"type": eventType, "data": data}); err != nil {
		return nil, batch.Size{}, err
	}
	return queue.Prepare(ctx, app, w.drafts(Operator, to), queue.ForceWhenFull)
}
