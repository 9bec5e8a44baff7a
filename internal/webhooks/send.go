package webhooks

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"time"

	"github.com/duepost/duepost/internal/apps"
	"github.com/duepost/duepost/internal/message"
	"github.com/duepost/duepost/internal/queue"
	"github.com/duepost/duepost/internal/redisx"
	"github.com/duepost/duepost/internal/redisx/batch"
)

// PingEventType needs no registration, and has one example.
const PingEventType = "svix.ping"

var (
	sendScript = redisx.Script{Name: "send_webhooks", Confirmed: true}
	sends      = queue.GroupCommit[sendRequest, sendResult](sendScript, queue.PublishGather)
)

// sendRequest is an item of lua/send_webhooks.lua.
type sendRequest struct {
	Drafts         []queue.EncodedDraft `msgpack:"drafts"`
	IdempotencyKey *queue.Dedup         `msgpack:"idempotency_key,omitempty"`
	EventID        *queue.Dedup         `msgpack:"event_id,omitempty"`
	Erasure        *dueErasure          `msgpack:"erasure,omitempty"`
}

type sendResult struct {
	Created   int64            `msgpack:"created"`
	First     string           `msgpack:"first"`
	Rejection redisx.Rejection `msgpack:"rejection"`
}

// Send stores a webhook with a delivery to each of the customer's endpoints that
// subscribes to it, or nothing at all. It is accepted even if none does.
func Send(ctx context.Context, caller Caller, customer string, w *NewWebhook) (*Webhook, error) {
	if customer == Operator {
		return nil, missingCustomer(redisx.ErrNotFound, customer)
	}
	c, endpoints, err := caller.endpoints(ctx, customer, toActAsApp)
	if err != nil {
		return nil, err
	}
	key := idempotencyKey(caller, c.ID, w.IdempotencyKey)
	sent, err := send(ctx, caller, c.ID, w, subscribers(endpoints, w.EventType, w.Channels), key)
	// A repeat adds nothing, so it must not be refused for a quota, or for a time that has passed since.
	if err != nil && key != nil && !errors.Is(err, redisx.ErrUnavailable) {
		if first, _ := key.First(ctx, caller.App); first != "" {
			return repeated(ctx, caller.App, first, c.ID, w), nil
		}
	}
	return sent, err
}

func send(ctx context.Context, caller Caller, customerID string, w *NewWebhook, to []*Endpoint, key *queue.Dedup) (*Webhook, error) {
	if err := w.check(caller); err != nil {
		return nil, err
	}
	drafts := w.drafts(customerID, to)
	for _, d := range drafts[1:] {
		d.Trace = caller.Trace
	}
	request := sendRequest{IdempotencyKey: key, EventID: eventIDKey(customerID, w.EventID), Erasure: erasureOf(drafts[0].Webhook)}
	result, err := storeWebhook(ctx, caller.App, drafts, request)
	switch {
	case err != nil:
		return nil, err
	case result.First != "":
		return repeated(ctx, caller.App, result.First, customerID, w), nil
	case result.Rejection == "event-id-taken":
		return nil, apps.Errorf(apps.Conflict, "this customer has already been sent a webhook with the eventId %s", w.EventID)
	case result.Rejection != "":
		return nil, queue.Reasons.Err(result.Rejection)
	}
	sent := webhookOf(&message.Message{Content: drafts[0].Content, CreatedAt: time.UnixMilli(result.Created)})
	sent.Payload = w.Payload
	return sent, nil
}

// storeWebhook counts each delivery as a message against the app's quota, and a webhook with none as one.
func storeWebhook(ctx context.Context, app *apps.App, drafts []*message.Draft, request sendRequest) (result sendResult, err error) {
	done, err := queue.Admit(ctx, app, drafts[min(1, len(drafts)-1):])
	if err != nil {
		return result, err
	}
	defer done()
	ctx, cancel := context.WithTimeout(ctx, redisx.CallTimeout)
	defer cancel()

	var size batch.Size
	if request.Drafts, size, err = queue.Prepare(ctx, app, drafts, queue.RefuseWhenFull); err != nil {
		return result, err
	}
	app.NoteWrite(size.Bytes)
	result, err = sends.Of(app).Do(ctx, request, size)
	return result, redisx.TimeoutAsOutage(err)
}

// HasSubscriber reports whether any of a customer's endpoints would get a webhook.
func HasSubscriber(ctx context.Context, caller Caller, customer, eventType string, channels []string) (bool, error) {
	_, endpoints, err := caller.endpoints(ctx, customer, toViewAsApp)
	if err = cmp.Or(err, checkPathName("eventType", eventType), checkWords(channelWord, "channels", channels, MaxChannels)); err != nil {
		return false, err
	}
	return len(subscribers(endpoints, eventType, channels)) > 0, nil
}

// SendExample sends one of an event type's examples to one endpoint, whatever its filters.
func SendExample(ctx context.Context, caller Caller, customer, endpoint, eventType string, index int) (*Webhook, error) {
	c, e, err := caller.endpoint(ctx, customer, endpoint, toCreateAttempts)
	if err = cmp.Or(err, checkPathName("eventType", eventType)); err != nil {
		return nil, err
	} else if e.Disabled {
		return nil, apps.Errorf(apps.Invalid, "the endpoint is disabled, and gets nothing until it is enabled")
	}
	examples, err := examplesOf(ctx, caller, eventType)
	switch {
	case err != nil:
		return nil, err
	case len(examples) == 0:
		return nil, apps.Errorf(apps.Invalid, "the event type %s has no example in version 1 of its schema", eventType)
	case index < 0 || index >= len(examples):
		return nil, apps.Errorf(apps.Invalid, "exampleIndex must be from 0 to %d for the event type %s", len(examples)-1, eventType)
	case !isObject(examples[index]):
		return nil, apps.Errorf(apps.Invalid, "example %d of the event type %s is not a JSON object", index, eventType)
	}
	return send(ctx, caller, c.ID, &NewWebhook{EventType: eventType, Payload: examples[index], isExample: true}, []*Endpoint{e}, nil)
}

func examplesOf(ctx context.Context, caller Caller, name string) ([]json.RawMessage, error) {
	if name == PingEventType {
		return []json.RawMessage{[]byte(`{"success":true}`)}, nil
	}
	t, err := GetEventType(ctx, caller, name)
	if errors.Is(err, redisx.ErrNotFound) {
		return nil, apps.Errorf(apps.Invalid, "there is no event type %s", name)
	} else if err != nil {
		return nil, err
	}
	var schema struct {
		Examples []json.RawMessage `json:"examples"`
	}
	_ = json.Unmarshal(t.Schemas["1"], &schema) // a schema that is missing, or only true, has none
	return schema.Examples, nil
}
