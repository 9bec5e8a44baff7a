package webhooks

import (
	"cmp"
	"context"
	"slices"

	"github.com/duepost/duepost/internal/apps"
	"github.com/duepost/duepost/internal/history"
	"github.com/duepost/duepost/internal/message"
	"github.com/duepost/duepost/internal/queue"
)

// ReplayFilter narrows a bulk replay by those of its fields that are set.
type ReplayFilter struct {
	EventTypes []string `msgpack:"e,omitempty"`
	Channel    string   `msgpack:"c,omitempty"`
	Tag        string   `msgpack:"t,omitempty"`
	// Status is the delivery's.
	Status *Status `msgpack:"s,omitempty"`
	// StatusClass is that of its last attempt: 0 for no response, or 100 to 500.
	StatusClass *int `msgpack:"l,omitempty"`
}

func (f *ReplayFilter) check() error {
	bytes := 0
	for _, name := range f.EventTypes {
		bytes += len(name) + 1
	}
	switch {
	case bytes > MaxFilterBytes:
		return invalidf("eventTypes", "must be at most %d bytes in all", MaxFilterBytes)
	case len(f.Channel) > MaxChannelLength:
		return invalidf("channel", "must be at most %d characters", MaxChannelLength)
	case len(f.Tag) > MaxChannelLength:
		return invalidf("tag", "must be at most %d characters", MaxChannelLength)
	case f.Status != nil && (*f.Status < Succeeded || *f.Status > Cancelled):
		return invalidf("status", "must be from %d to %d", Succeeded, Cancelled)
	case f.StatusClass != nil && !slices.Contains([]int{0, 100, 200, 300, 400, 500}, *f.StatusClass):
		return invalidf("statusCodeClass", "must be 0, 100, 200, 300, 400 or 500")
	}
	return nil
}

func (f *ReplayFilter) allows(t *trace) bool {
	return len(t.phases) > 0 && (f.Status == nil || *f.Status == t.status()) &&
		(f.StatusClass == nil || (t.lastResponse != "" && queue.ResponseOf(t.lastResponse).Status/100*100 == *f.StatusClass))
}

// isMissing reports whether a delivery has had no attempt, and has none to come.
func (t *trace) isMissing() bool {
	return t.status() == Cancelled && t.lastResponse == ""
}

// ReplayMissing starts to send an endpoint each webhook of a window that passes its filters,
// and has never been attempted there. It reaches as far back as the history.
func ReplayMissing(ctx context.Context, caller Caller, customer, endpoint string, window Window) (_ *Task, err error) {
	defer caller.Audit(ctx, "webhook.replay-missing", customer+"/"+endpoint, &err)
	return startReplay(ctx, caller, customer, endpoint, &Task{Kind: ReplayMissingTask, Window: window})
}

// BulkReplay starts to resend each webhook of a window that was sent to an endpoint, with
// whatever result. It reaches as far back as the history.
func BulkReplay(ctx context.Context, caller Caller, customer, endpoint string, window Window, filter ReplayFilter) (_ *Task, err error) {
	defer caller.Audit(ctx, "webhook.bulk-replay", customer+"/"+endpoint, &err)
	return startReplay(ctx, caller, customer, endpoint, &Task{Kind: BulkReplayTask, Window: window, Filter: filter})
}

func startReplay(ctx context.Context, caller Caller, customer, endpoint string, task *Task) (*Task, error) {
	e, err := caller.enabledEndpoint(ctx, customer, endpoint)
	if err = cmp.Or(err, task.Window.check(), task.Filter.check()); err != nil {
		return nil, err
	}
	task.Customer, task.Endpoint = e.Customer, e.ID
	return startUpToNow(ctx, caller.App, task)
}

// startUpToNow starts a task that leaves later webhooks alone.
func startUpToNow(ctx context.Context, app *apps.App, task *Task) (*Task, error) {
	now, err := queue.HistoryTime(ctx, app)
	if err != nil {
		return nil, err
	} else if task.Window.Until.IsZero() || task.Window.Until.After(now) {
		task.Window.Until = now
	}
	return startTask(ctx, app, task)
}

// replayPage goes through the customer's webhooks, each of which the history has once.
func (r *taskRun) replayPage(ctx context.Context, endpoint *Endpoint, query queue.Query) (taskPage, error) {
	query.Filter = message.Filter{From: r.Window.Since, To: r.Window.Until, Webhooks: &message.WebhookFilter{
		Records: new(true), Customer: r.Customer, EventTypes: r.Filter.EventTypes, Channel: r.Filter.Channel, Tag: r.Filter.Tag,
	}}
	events, err := history.Events(ctx, r.app, query)
	if err != nil {
		return taskPage{}, err
	}
	var records []*message.Message
	for _, event := range events.Items {
		m := event.Message
		if r.Kind == BulkReplayTask || (endpoint.Subscribes(m.Webhook.EventType, m.Webhook.Channels) && !m.Webhook.IsExample) {
			records = append(records, m)
		}
	}
	resends, err := planResends(ctx, r.app, r.Endpoint, records...)
	return taskPage{next: events.Cursor, resends: slices.DeleteFunc(resends, func(next resend) bool {
		if r.Kind == ReplayMissingTask {
			return !next.past.isMissing()
		}
		return !r.Filter.allows(next.past)
	})}, err
}

// ExpungeAll starts to expunge the payloads of all that has been sent to a customer so far.
func ExpungeAll(ctx context.Context, caller Caller, customer string) (_ *Task, err error) {
	defer caller.Audit(ctx, "webhook.expunge-all", customer, &err)
	c, err := caller.customer(ctx, customer, toActAsApp)
	if err != nil {
		return nil, err
	}
	return startUpToNow(ctx, caller.App, &Task{Kind: ExpungeTask, Customer: c.ID})
}
