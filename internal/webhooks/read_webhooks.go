package webhooks

import (
	"context"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/duepost/duepost/internal/apps"
	"github.com/duepost/duepost/internal/deadletters"
	"github.com/duepost/duepost/internal/history"
	"github.com/duepost/duepost/internal/message"
	"github.com/duepost/duepost/internal/queue"
)

var webhookIDPattern = regexp.MustCompile(`^` + webhookPrefix + `[0-9A-Za-z]{27}$`)

// ListWebhooks returns a page of a customer's webhooks, newest first.
func ListWebhooks(ctx context.Context, caller Caller, customer string, f Filter, paging Paging) (Page[*Webhook], error) {
	c, err := caller.customer(ctx, customer, toView)
	if err != nil {
		return Page[*Webhook]{}, err
	}
	page, err := webhookListing(ctx, caller.App, c, &f).page(ctx, paging)
	if err != nil {
		return Page[*Webhook]{}, err
	}
	items, err := webhooksOf(ctx, caller.App, page.Items, f.WithContent)
	return withItems(page, items), err
}

func webhookListing(ctx context.Context, app *apps.App, c *Customer, f *Filter) *listing[*message.Message] {
	l := &listing[*message.Message]{app: app, filter: f.forHistory(c.ID, ""), mayFailSince: true, notBefore: c.CreatedAt}
	l.filter.Webhooks.Records = new(true)
	l.fromSteps = func(steps []history.Step) (items []listed[*message.Message], _ error) {
		for _, step := range steps {
			if m := step.Message; step.State == message.StateDelivered && f.covers(acceptedAt(m)) {
				items = append(items, listed[*message.Message]{m, keyOfStep(step), f.weigh(m)})
			}
		}
		return items, nil
	}
	// A webhook whose record is gone stands where the first of its deliveries failed.
	l.fromFailed = func(letters []*message.DeadLetter, wholeSince time.Time) (items []listed[*message.Message], _ error) {
		letters = slices.DeleteFunc(slices.Clone(letters), func(letter *message.DeadLetter) bool {
			return !f.covers(acceptedAt(letter.Message)) || acceptedAt(letter.Message).After(wholeSince)
		})
		ids := webhookIDsOf(letters)
		recorded, err := stepsOf(ctx, app, message.WebhookFilter{Customer: c.ID, IDs: ids, Records: new(true)})
		if err != nil {
			return nil, err
		}
		siblings, err := failedOf(ctx, app, message.WebhookFilter{Customer: c.ID, IDs: ids})
		for _, letter := range letters {
			m := letter.Message
			isRecorded := slices.ContainsFunc(recorded, func(step history.Step) bool { return step.Message.ID == m.Webhook.ID })
			first := slices.IndexFunc(siblings, func(other *message.DeadLetter) bool { return other.Message.Webhook.ID == m.Webhook.ID })
			if !isRecorded && first >= 0 && siblings[first].ID == letter.ID {
				items = append(items, listed[*message.Message]{m, keyOfLetter(letter), f.weigh(m)})
			}
		}
		return items, err
	}
	return l
}

// GetWebhook returns one of a customer's webhooks, by its id or eventId.
func GetWebhook(ctx context.Context, caller Caller, customer, webhook string, withContent bool) (*Webhook, error) {
	c, err := caller.customer(ctx, customer, toView)
	if err != nil {
		return nil, err
	}
	m, err := findWebhook(ctx, caller.App, c.ID, webhook)
	if err != nil {
		return nil, err
	}
	found, err := webhooksOf(ctx, caller.App, []*message.Message{m}, withContent)
	if err != nil {
		return nil, err
	}
	return found[0], nil
}

// findWebhook returns the message that records a customer's webhook or, if the history has
// lost that, one that delivers it. ref is its id or eventId. payloadOf gives its payload.
func findWebhook(ctx context.Context, app *apps.App, customerID, ref string) (m *message.Message, err error) {
	if webhookIDPattern.MatchString(ref) {
		m, err = findByID(ctx, app, customerID, ref)
	} else if ref != "" && !strings.HasPrefix(ref, webhookPrefix) {
		m, err = findByEventID(ctx, app, customerID, ref)
	}
	if m == nil && err == nil {
		err = &apps.NotFoundError{Kind: "message", Name: ref}
	}
	return m, err
}

func findByID(ctx context.Context, app *apps.App, customerID, id string) (*message.Message, error) {
	filter := message.WebhookFilter{Customer: customerID, IDs: []string{id}}
	found, err := queue.GetAll(ctx, app, filter.IDs)
	if m := found[id]; m != nil && filter.Matches(m.Webhook) {
		return m, nil
	} else if m != nil || err != nil {
		return nil, err
	}
	deliveries, err := traceDeliveries(ctx, app, filter)
	for _, d := range deliveries {
		return d.message, err
	}
	return nil, err
}

// findByEventID returns the latest webhook that has an eventId.
func findByEventID(ctx context.Context, app *apps.App, customerID, eventID string) (m *message.Message, err error) {
	// The store knows a recent one, which spares a search of the tail.
	if id, err := eventIDKey(customerID, eventID).First(ctx, app); err == nil && id != "" {
		return findByID(ctx, app, customerID, id)
	}
	filter := message.WebhookFilter{Customer: customerID, EventID: eventID, Records: new(true)}
	_, err = history.Follow(ctx, app, queue.Query{Filter: message.Filter{Webhooks: &filter}}, nil, func(steps []history.Step) (bool, error) {
		m = steps[0].Message
		return true, nil
	})
	if m != nil || err != nil {
		return m, err
	}
	letters, err := failedOf(ctx, app, message.WebhookFilter{Customer: customerID, EventID: eventID})
	if len(letters) == 0 {
		return nil, err
	}
	return letters[len(letters)-1].Message, err
}

// stepsOf returns all that the history has of the messages that match, oldest first. The filter names their webhooks.
func stepsOf(ctx context.Context, app *apps.App, filter message.WebhookFilter) (all []history.Step, err error) {
	if len(filter.IDs) == 0 {
		return nil, nil
	}
	from := timeOfWebhook(slices.Min(filter.IDs)).Add(-clockSkew)
	query := queue.Query{Filter: message.Filter{Webhooks: &filter, From: from}, Order: queue.OldestFirst}
	_, err = history.Follow(ctx, app, query, nil, func(steps []history.Step) (bool, error) {
		all = append(all, steps...)
		return false, nil
	})
	return all, err
}

// failedOf returns the finally failed deliveries that match, oldest first. The filter names their webhooks.
func failedOf(ctx context.Context, app *apps.App, filter message.WebhookFilter) (all []*message.DeadLetter, err error) {
	if len(filter.IDs) == 0 && filter.EventID == "" {
		return nil, nil
	}
	query := queue.Query{Filter: message.Filter{Webhooks: &filter}, Order: queue.OldestFirst, Count: lettersPerRead}
	for {
		page, err := deadletters.Webhooks.List(ctx, app, query)
		if all, query.Cursor = append(all, page.Items...), page.Cursor; err != nil || page.Cursor == "" {
			return all, err
		}
	}
}

func webhookIDsOf(letters []*message.DeadLetter) (ids []string) {
	for _, letter := range letters {
		ids = append(ids, letter.Message.Webhook.ID)
	}
	return distinct(ids)
}

func distinct(ids []string) []string {
	return slices.Compact(slices.Sorted(slices.Values(ids)))
}
