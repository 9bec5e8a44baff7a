package webhooks

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"time"

	"github.com/duepost/duepost/internal/apps"
	"github.com/duepost/duepost/internal/history"
	"github.com/duepost/duepost/internal/message"
	"github.com/duepost/duepost/internal/queue"
)

// stepsPerDelivery is what a delivery logs if its first attempt succeeds.
const stepsPerDelivery = 3

// ListEndpointDeliveries returns a page of the webhooks that have been sent to an endpoint, newest first.
func ListEndpointDeliveries(ctx context.Context, caller Caller, customer, endpoint string, f Filter, paging Paging) (Page[*Delivery], error) {
	_, e, err := caller.endpoint(ctx, customer, endpoint, toView)
	if err = cmp.Or(err, f.check()); err != nil {
		return Page[*Delivery]{}, err
	}
	page, err := deliveryListing(ctx, caller.App, e, &f).page(ctx, paging)
	if err != nil {
		return Page[*Delivery]{}, err
	}
	messages := make([]*message.Message, len(page.Items))
	for i, t := range page.Items {
		messages[i] = t.message
	}
	sent, err := webhooksOf(ctx, caller.App, messages, f.WithContent)
	if err != nil {
		return Page[*Delivery]{}, err
	}
	items, shown := make([]*Delivery, len(sent)), caller.shown(e)
	for i, t := range page.Items {
		items[i] = t.delivery(sent[i], shown)
	}
	return withItems(page, items), nil
}

// deliveryListing has each delivery once, however often it was sent: at the first trace of it that is left.
func deliveryListing(ctx context.Context, app *apps.App, e *Endpoint, f *Filter) *listing[*trace] {
	l := &listing[*trace]{app: app, filter: f.forHistory(e.Customer, e.ID), stepsPerItem: stepsPerDelivery, notBefore: e.CreatedAt}
	pick := func(ids, keys []string) (items []listed[*trace], _ error) {
		traces, err := traceDeliveries(ctx, app, message.WebhookFilter{Customer: e.Customer, Endpoint: e.ID, IDs: distinct(ids)})
		for i, id := range ids {
			t := traces[deliveryKey{id, e.ID}]
			if t != nil && t.firstKey == keys[i] && f.covers(acceptedAt(t.message)) && f.allows(t.status()) {
				items = append(items, listed[*trace]{t, keys[i], f.weigh(t.message)})
			}
		}
		return items, err
	}
	l.fromSteps = func(steps []history.Step) ([]listed[*trace], error) {
		var ids, keys []string
		for _, step := range steps {
			ids, keys = append(ids, step.Message.Webhook.ID), append(keys, keyOfStep(step))
		}
		return pick(ids, keys)
	}
	l.fromFailed = func(letters []*message.DeadLetter, _ time.Time) ([]listed[*trace], error) {
		var ids, keys []string
		for _, letter := range letters {
			ids, keys = append(ids, letter.Message.Webhook.ID), append(keys, keyOfLetter(letter))
		}
		return pick(ids, keys)
	}
	return l
}

// ListWebhookDeliveries returns a page of the endpoints that a webhook has been sent to, by their ids.
func ListWebhookDeliveries(ctx context.Context, caller Caller, customer, webhook string, paging Paging) (Page[*Delivery], error) {
	c, endpoints, err := caller.endpoints(ctx, customer, toView)
	if err != nil {
		return Page[*Delivery]{}, err
	}
	m, err := findWebhook(ctx, caller.App, c.ID, webhook)
	if err != nil {
		return Page[*Delivery]{}, err
	}
	sent := webhookOf(m)
	traces, err := traceDeliveries(ctx, caller.App, message.WebhookFilter{Customer: c.ID, IDs: []string{sent.ID}})
	var all []*Delivery
	for _, e := range endpoints {
		if t := traces[deliveryKey{sent.ID, e.ID}]; t != nil {
			all = append(all, t.delivery(sent, caller.shown(e)))
		}
	}
	key := func(d *Delivery) string { return d.Endpoint.ID }
	return pageOf(paging, Ascending, key, func(s span) ([]*Delivery, error) { return within(s, all, key), err })
}

// deliveryKey is the ids of a webhook and an endpoint.
type deliveryKey struct {
	webhook, endpoint string
}

// trace is what is left of a delivery in the history, the store and the failed list.
type trace struct {
	// message is its first that is known, and firstKey is where a list has that, if any does.
	message  *message.Message
	firstKey string
	// phases has each of its messages, by id.
	phases      map[string]message.Phase
	hasFailed   bool
	nextAttempt time.Time
	// lastResponse is that of the latest attempt in the history, as it is stored.
	lastResponse string
	// letterIDs name the entries on the failed list that it has had.
	letterIDs []string
}

func (t *trace) status() Status {
	phases := slices.Collect(maps.Values(t.phases))
	isOpen := slices.Contains(phases, message.Waiting) || slices.Contains(phases, message.InFlight)
	isDead := slices.Contains(phases, message.Dead)
	switch {
	case slices.Contains(phases, message.Delivered):
		return Succeeded
	case isOpen && (t.hasFailed || isDead):
		return Sending
	case isOpen:
		return Pending
	case isDead:
		return Failed
	}
	return Cancelled
}

func (t *trace) delivery(w *Webhook, e *Endpoint) *Delivery {
	d := &Delivery{Webhook: w, Endpoint: e, Status: t.status()}
	if d.Status != Succeeded {
		d.NextAttempt = t.nextAttempt
	}
	return d
}

type traces map[deliveryKey]*trace

func (all traces) note(m *message.Message, phase message.Phase, key string) *trace {
	k := deliveryKey{m.Webhook.ID, m.Webhook.Endpoint}
	if all[k] == nil {
		all[k] = &trace{message: m, phases: map[string]message.Phase{}}
	}
	t := all[k]
	t.phases[m.ID], t.firstKey = phase, cmp.Or(t.firstKey, key)
	if m.DeadLetterID != "" {
		t.letterIDs = append(t.letterIDs, m.DeadLetterID)
	}
	return t
}

// traceDeliveries finds the deliveries of the webhooks that the filter names, to its endpoint or to any of its customer's.
func traceDeliveries(ctx context.Context, app *apps.App, filter message.WebhookFilter) (traces, error) {
	steps, err := stepsOf(ctx, app, filter)
	if err != nil {
		return nil, err
	}
	all, isWhole := traces{}, map[string]bool{}
	for _, step := range steps {
		link := step.Message.Webhook
		if link.IsRecord() || filter.Endpoint != "" {
			isWhole[link.ID] = true
		}
		if !link.IsRecord() {
			t := all.note(step.Message, step.State.Phase(), keyOfStep(step))
			t.lastResponse = cmp.Or(step.StoredResponse, t.lastResponse)
		}
	}
	if err := all.addHeld(ctx, app, filter); err != nil {
		return nil, err
	}

	filter.IDs = slices.DeleteFunc(slices.Clone(filter.IDs), func(id string) bool { return isWhole[id] })
	letters, err := failedOf(ctx, app, filter)
	for _, letter := range letters {
		all.note(letter.Message, message.Dead, keyOfLetter(letter))
	}
	return all, err
}

// addHeld brings the unfinished messages up to date, and adds those that have waited for longer than the history reaches.
func (all traces) addHeld(ctx context.Context, app *apps.App, filter message.WebhookFilter) error {
	endpointIDs := []string{filter.Endpoint}
	if filter.Endpoint == "" {
		c, err := readCustomer(ctx, app, filter.Customer)
		if err != nil {
			return err
		}
		endpointIDs = c.EndpointIDs
	}
	var ids []string
	for _, id := range filter.IDs {
		for _, endpointID := range endpointIDs {
			ids = append(ids, (&message.WebhookLink{ID: id, Endpoint: endpointID}).NewMessageID())
		}
	}
	for _, t := range all {
		for id, phase := range t.phases {
			if phase == message.Waiting || phase == message.InFlight {
				ids = append(ids, id)
			}
		}
	}
	held, err := queue.GetHeld(ctx, app, distinct(ids)...)
	for _, m := range held {
		if !filter.Matches(m.Webhook) {
			continue
		}
		t := all.note(m, m.Phase, "")
		t.hasFailed = t.hasFailed || m.Retried > 0
		if m.Phase == message.Waiting && (t.nextAttempt.IsZero() || m.NotBefore.Before(t.nextAttempt)) {
			t.nextAttempt = m.NotBefore
		}
	}
	return err
}
