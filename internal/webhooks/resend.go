package webhooks

import (
	"cmp"
	"context"
	"errors"
	"time"

	"github.com/duepost/duepost/internal/apps"
	"github.com/duepost/duepost/internal/deadletters"
	"github.com/duepost/duepost/internal/message"
	"github.com/duepost/duepost/internal/queue"
	"github.com/duepost/duepost/internal/redisx"
)

const (
	// MaxOpenResends is how many manual attempts of one delivery may wait at a time.
	MaxOpenResends = 10
	maxResendTries = 5
)

var resendScript = redisx.Script{Name: "resend_webhook", Confirmed: true}

// resend is one manual attempt that is yet to be stored.
//
// A delivery that has not succeeded is always found in one place: as a message that waits,
// or on the failed list. So a resend either takes its place there, or is a repeat beside it.
type resend struct {
	// of is the webhook's record, or any of its deliveries.
	of       *message.Message
	endpoint string
	// past is nil for a recovery, which reads no history.
	past *trace
	// replaces is the failed delivery, if there is one.
	replaces *message.DeadLetter
	// See message.WebhookLink.
	isRepeat, settles bool
	// isRecovery drops it if the delivery has succeeded meanwhile.
	isRecovery bool
}

// resendRequest is a resend as lua/lib/resends.lua takes it.
type resendRequest struct {
	Webhook  string               `msgpack:"webhook"`
	Draft    queue.EncodedDraft   `msgpack:"draft"`
	Replaces *deadletters.Removal `msgpack:"replaces,omitempty"`
	Recovers string               `msgpack:"recovers,omitempty"`
}

// Resend makes one more attempt to deliver a webhook to an endpoint, whatever the
// endpoint's filters, and even if the webhook has been delivered there.
func Resend(ctx context.Context, caller Caller, customer, webhook, endpoint string) (err error) {
	defer caller.Audit(ctx, "webhook.resend", customer+"/"+endpoint+"/"+webhook, &err)
	e, err := caller.enabledEndpoint(ctx, customer, endpoint)
	if err != nil {
		return err
	}
	of, err := findWebhook(ctx, caller.App, e.Customer, webhook)
	if err != nil {
		return err
	}
	for range maxResendTries {
		if isStored, err := tryResend(ctx, caller.App, of, e.ID); isStored || err != nil {
			return err
		}
	}
	return apps.Errorf(apps.Conflict, "this message is being resent by another request: try again")
}

// enabledEndpoint finds an endpoint to which the caller may send by hand.
func (c Caller) enabledEndpoint(ctx context.Context, customer, ref string) (*Endpoint, error) {
	_, endpoint, err := c.endpoint(ctx, customer, ref, toCreateAttempts)
	if err == nil && endpoint.Disabled {
		return nil, apps.Errorf(apps.Invalid, "the endpoint is disabled, and gets nothing until it is enabled")
	}
	return endpoint, err
}

func tryResend(ctx context.Context, app *apps.App, of *message.Message, endpoint string) (isStored bool, err error) {
	resends, err := planResends(ctx, app, endpoint, of)
	if err != nil {
		return false, err
	}
	r := resends[0]
	if open := r.past.countOpen(); open >= MaxOpenResends {
		return false, apps.Errorf(apps.Conflict, "%d attempts of this message are waiting already", open)
	}
	if err := r.loadPayload(ctx, app); err != nil {
		return false, err
	}
	done, err := admitResends(ctx, app, r)
	if err != nil {
		return false, err
	}
	defer done()
	requests, err := encodeResends(ctx, app, r)
	if err != nil {
		return false, err
	}
	var rejection redisx.Rejection
	err = app.RunScript(ctx, resendScript, requests[0], &rejection)
	return rejection == "", err
}

// planResends decides how to send some of a customer's webhooks to an endpoint, by what has become of them there.
func planResends(ctx context.Context, app *apps.App, endpoint string, of ...*message.Message) ([]resend, error) {
	if len(of) == 0 {
		return nil, nil
	}
	filter := message.WebhookFilter{Customer: of[0].Webhook.Customer, Endpoint: endpoint}
	for _, m := range of {
		filter.IDs = append(filter.IDs, m.Webhook.ID)
	}
	pasts, err := traceDeliveries(ctx, app, filter)
	if err != nil {
		return nil, err
	}
	var letterIDs []string
	for _, past := range pasts {
		letterIDs = append(letterIDs, past.letterIDs...)
	}
	letters, err := deadletters.Webhooks.GetAll(ctx, app, distinct(letterIDs)...)
	failed := map[string]*message.DeadLetter{}
	for _, letter := range letters {
		if link := letter.Message.Webhook; filter.Matches(link) {
			failed[link.ID] = letter
		}
	}

	resends := make([]resend, len(of))
	for i, m := range of {
		past, letter := cmp.Or(pasts[deliveryKey{m.Webhook.ID, endpoint}], &trace{}), failed[m.Webhook.ID]
		settles := past.status() != Succeeded && letter == nil && past.countOpen() > 0
		resends[i] = resend{of: m, endpoint: endpoint, past: past, replaces: letter, isRepeat: settles || past.status() == Succeeded, settles: settles}
	}
	return resends, err
}

// countOpen counts the delivery's messages that have not ended.
func (t *trace) countOpen() (count int) {
	for _, phase := range t.phases {
		if phase == message.Waiting || phase == message.InFlight {
			count++
		}
	}
	return count
}

// loadPayload fails with errExpired if there is nothing left to send.
func (r *resend) loadPayload(ctx context.Context, app *apps.App) error {
	payload, err := payloadOf(ctx, app, r.of)
	if r.of.Blob == nil { // the message may have been read without its body
		whole := *r.of
		whole.Body, r.of = payload, &whole
	}
	return err
}

func (r *resend) size() int {
	return queue.EstimateBytes(&r.of.Content) - len(r.of.Body) + r.of.BodySize()
}

// admitResends finds room for all but those that take the memory of a failed delivery in the store.
func admitResends(ctx context.Context, app *apps.App, resends ...resend) (done func(), err error) {
	bytes := 0
	for _, r := range resends {
		if r.replaces == nil || r.replaces.Moved {
			bytes += r.size()
		}
	}
	if bytes > 0 {
		return app.Admit(ctx, 0, func() int { return bytes })
	} else if blocked := app.PublishesBlocked(); len(resends) > 0 && !errors.Is(blocked, redisx.ErrFull) {
		return func() {}, blocked
	}
	return func() {}, nil
}

func encodeResends(ctx context.Context, app *apps.App, resends ...resend) ([]resendRequest, error) {
	requests := make([]resendRequest, len(resends))
	for i, r := range resends {
		d := deliveryDraft(&r.of.Content, r.endpoint, true)
		d.Webhook.IsRepeat, d.Webhook.Settles = r.isRepeat, r.settles
		if at := time.UnixMilli(d.Webhook.DeliverAt); r.replaces == nil && !r.isRepeat && at.After(time.Now()) {
			d.NotBefore = at // a first delivery keeps to the webhook's time
		}
		if r.replaces != nil && !r.isRepeat {
			d.ReplayOf = r.replaces.Message.ID
		}
		// If the body has just gone, the script says so.
		if err := queue.RestoreBlob(ctx, app, d.Blob); err != nil && !errors.Is(err, redisx.ErrNotFound) {
			return nil, err
		}
		drafts, size, err := queue.Prepare(ctx, app, []*message.Draft{d}, queue.ForceWhenFull)
		if err != nil {
			return nil, err
		}
		app.NoteWrite(size.Bytes)
		requests[i] = resendRequest{Webhook: d.Webhook.ID, Draft: drafts[0]}
		if r.replaces != nil {
			requests[i].Replaces = new(deadletters.RemovalOf(r.replaces))
		}
		if r.isRecovery {
			requests[i].Recovers = firstMessageID(d.Webhook.ID, r.endpoint)
		}
	}
	return requests, nil
}

// firstMessageID is the id of the message that Send makes for a delivery.
func firstMessageID(webhook, endpoint string) string {
	return (&message.WebhookLink{ID: webhook, Endpoint: endpoint}).NewMessageID()
}
