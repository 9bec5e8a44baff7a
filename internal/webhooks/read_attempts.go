package webhooks

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/duepost/duepost/internal/apps"
	"github.com/duepost/duepost/internal/history"
	"github.com/duepost/duepost/internal/message"
	"github.com/duepost/duepost/internal/redisx"
)

// loggedAttempt is the end of an attempt, as the history or the failed list has it.
type loggedAttempt struct {
	*message.Event
	storedResponse string
}

// ListAttempts returns a page of a customer's attempts, newest first. webhook and endpoint narrow them unless they are empty.
func ListAttempts(ctx context.Context, caller Caller, customer, webhook, endpoint string, f Filter, paging Paging) (Page[*Attempt], error) {
	l, err := caller.attemptListing(ctx, customer, webhook, endpoint, &f)
	if err != nil {
		return Page[*Attempt]{}, err
	}
	page, err := l.page(ctx, paging)
	if err != nil {
		return Page[*Attempt]{}, err
	}
	items, messages := make([]*Attempt, len(page.Items)), make([]*message.Message, len(page.Items))
	for i, logged := range page.Items {
		items[i], messages[i] = caller.attemptOf(logged, f.WithContent), logged.Message
	}
	if f.WithWebhook {
		var sent []*Webhook
		sent, err = webhooksOf(ctx, caller.App, messages, f.WithContent)
		for i, w := range sent {
			items[i].Webhook = w
		}
	}
	return withItems(page, items), err
}

func (c Caller) attemptListing(ctx context.Context, customer, webhook, endpoint string, f *Filter) (*listing[loggedAttempt], error) {
	owner, endpoints, err := c.endpoints(ctx, customer, toView)
	if err = cmp.Or(err, f.check()); err != nil {
		return nil, err
	}
	l := &listing[loggedAttempt]{app: c.App, filter: f.forHistory(owner.ID, ""), notBefore: owner.CreatedAt}
	l.filter.Webhooks.Records = new(false)
	l.filter.From, l.filter.To = f.After, f.Before
	if endpoint != "" {
		e, err := findEndpoint(endpoints, endpoint)
		if err != nil {
			return nil, err
		}
		l.filter.Webhooks.Endpoint = e.ID
	}
	if webhook != "" {
		m, err := findWebhook(ctx, c.App, owner.ID, webhook)
		if err != nil {
			return nil, err
		}
		l.filter.Webhooks.IDs = []string{m.Webhook.ID}
		if from := acceptedAt(m).Add(-clockSkew); from.After(f.After) {
			l.filter.From = from
		}
	}
	l.filter.States = []message.State{message.StateError, message.StateDelivered}
	if !f.allows(Succeeded) {
		l.filter.States = l.filter.States[:1]
	} else if !f.allows(Failed) {
		l.filter.States = l.filter.States[1:]
	}

	add := func(items []listed[loggedAttempt], a loggedAttempt, key string) []listed[loggedAttempt] {
		if !a.wasMade() || !f.covers(a.Time) || !f.allows(a.status()) || (f.StatusClass != nil && *f.StatusClass != a.Response.Status/100*100) {
			return items
		}
		bytes := len(a.Response.Body)
		if f.WithWebhook {
			bytes += f.weigh(a.Message)
		}
		return append(items, listed[loggedAttempt]{a, key, bytes})
	}
	l.fromSteps = func(steps []history.Step) (items []listed[loggedAttempt], _ error) {
		for _, step := range steps {
			items = add(items, attemptAt(step), keyOfStep(step))
		}
		return items, nil
	}
	l.fromFailed = func(letters []*message.DeadLetter, _ time.Time) (items []listed[loggedAttempt], _ error) {
		steps, err := stepsOf(ctx, c.App, message.WebhookFilter{Customer: owner.ID, IDs: webhookIDsOf(letters)})
		for _, letter := range letters {
			if i := slices.IndexFunc(steps, func(step history.Step) bool { return attemptAt(step).is(letter.Response.AttemptID) }); i < 0 {
				items = add(items, lastAttemptOf(letter), keyOfLetter(letter))
			} else if isImported(steps[i]) {
				items = add(items, attemptAt(steps[i]), keyOfLetter(letter))
			}
		}
		return items, err
	}
	return l, nil
}

// GetAttempt returns one attempt of a webhook, with its response.
func GetAttempt(ctx context.Context, caller Caller, customer, webhook, attempt string) (*Attempt, error) {
	c, err := caller.customer(ctx, customer, toView)
	if err != nil {
		return nil, err
	}
	logged, err := findAttempt(ctx, caller.App, c.ID, webhook, attempt)
	if err != nil {
		return nil, err
	}
	return caller.attemptOf(logged, true), nil
}

func findAttempt(ctx context.Context, app *apps.App, customerID, webhook, id string) (none loggedAttempt, err error) {
	m, err := findWebhook(ctx, app, customerID, webhook)
	if err != nil {
		return none, err
	}
	filter := message.WebhookFilter{Customer: customerID, IDs: []string{m.Webhook.ID}}
	steps, err := stepsOf(ctx, app, filter)
	if err != nil {
		return none, err
	}
	for _, step := range steps {
		if a := attemptAt(step); a.is(id) {
			return a, nil
		}
	}
	letters, err := failedOf(ctx, app, filter)
	for _, letter := range letters {
		if a := lastAttemptOf(letter); a.is(id) {
			return a, nil
		}
	}
	return none, cmp.Or[error](err, &apps.NotFoundError{Kind: "attempt", Name: id})
}

// isImported reports whether a step holds an attempt that was made before an export.
func isImported(step history.Step) bool {
	return step.State == message.StateFailed && step.Response != nil
}

func attemptAt(step history.Step) loggedAttempt {
	if isImported(step) {
		return lastAttemptOf(&message.DeadLetter{Message: step.Message, Response: *step.Response})
	}
	return loggedAttempt{step.Event, step.StoredResponse}
}

func lastAttemptOf(letter *message.DeadLetter) loggedAttempt {
	event := &message.Event{Time: timeOfAttempt(letter.Response.AttemptID), State: message.StateError, Message: letter.Message, Response: &letter.Response}
	return loggedAttempt{event, redisx.Encode(&letter.Response)}
}

// wasMade tells an attempt from other steps, and from a delivery that was given up without one.
func (a loggedAttempt) wasMade() bool {
	return a.Response != nil && a.Response.AttemptID != ""
}

func (a loggedAttempt) is(id string) bool {
	return a.wasMade() && a.Response.AttemptID == id
}

func (a loggedAttempt) status() Status {
	if a.State == message.StateDelivered {
		return Succeeded
	}
	return Failed
}

func (c Caller) attemptOf(logged loggedAttempt, withContent bool) *Attempt {
	link, response := logged.Message.Webhook, logged.Response
	a := &Attempt{
		ID: response.AttemptID, WebhookID: link.ID, EndpointID: link.Endpoint, URL: c.shownURL(response.URL),
		Time: logged.Time, Took: response.Took, Status: logged.status(), IsManual: link.IsManual, StatusCode: response.Status,
	}
	if withContent {
		a.Response = append([]byte{}, response.Body...)
		if response.Status == 0 && len(response.Body) == 0 {
			a.Response = []byte(response.Failure)
		}
	}
	return a
}
