package webhooks

import (
	"context"
	"slices"

	"github.com/duepost/duepost/internal/apps"
	"github.com/duepost/duepost/internal/deadletters"
	"github.com/duepost/duepost/internal/history"
	"github.com/duepost/duepost/internal/message"
	"github.com/duepost/duepost/internal/queue"
)

const eventsPerRead = 500

// past is what has become of one webhook at one endpoint, which decides how it is sent again.
type past struct {
	of       *message.Message
	endpoint string

	exists, hasSucceeded bool
	// open counts the messages that have not ended.
	open int
	// last is the latest attempt's response, or nil if it has had none.
	last   *message.Response
	letter *message.DeadLetter
}

func (p *past) status() Status {
	switch {
	case p.hasSucceeded:
		return Succeeded
	case p.open > 0 && p.last == nil:
		return Pending
	case p.open > 0:
		return Sending
	case p.last != nil:
		return Failed
	}
	return Cancelled
}

func (p *past) resend() resend {
	r := resend{of: p.of, endpoint: p.endpoint, replaces: p.letter}
	r.isRepeat = p.hasSucceeded || (p.letter == nil && p.open > 0)
	r.settles = r.isRepeat && !p.hasSucceeded
	return r
}

// readPasts returns the past of each of some webhooks, which any of their messages names.
func readPasts(ctx context.Context, app *apps.App, endpoint string, of ...*message.Message) ([]*past, error) {
	if len(of) == 0 {
		return nil, nil
	}
	var pasts []*past
	var ids, firsts []string
	byID, since := map[string]*past{}, sentAt(of[0])
	for _, m := range of {
		id := m.Webhook.ID
		byID[id] = &past{of: m, endpoint: endpoint}
		pasts, ids, firsts = append(pasts, byID[id]), append(ids, id), append(firsts, firstMessageID(id, endpoint))
		if at := sentAt(m); at.Before(since) {
			since = at
		}
	}
	// A delivery's first message may have waited for longer than the history reaches.
	messages, err := queue.GetHeld(ctx, app, firsts...)
	query := queue.Query{Order: queue.OldestFirst, Count: eventsPerRead, Filter: message.Filter{
		Webhooks: &message.WebhookFilter{IDs: ids, Endpoint: endpoint}, From: since.Add(-clockSlack),
	}}
	for more := err == nil; more; more = err == nil && query.Cursor != "" {
		var page queue.Page[*message.Event]
		page, err = history.Events(ctx, app, query)
		for _, event := range page.Items {
			if messages[event.Message.ID] = event.Message; event.Response != nil {
				byID[event.Message.Webhook.ID].last = event.Response
			}
		}
		query.Cursor = page.Cursor
	}
	if err != nil {
		return nil, err
	}

	var letterIDs []string
	for _, m := range messages {
		if m.Webhook != nil && byID[m.Webhook.ID] != nil { // or it is erased or damaged
			byID[m.Webhook.ID].add(m)
			letterIDs = append(letterIDs, m.DeadLetterID)
		}
	}
	letters, err := deadletters.Webhooks.GetAll(ctx, app, slices.DeleteFunc(letterIDs, func(id string) bool { return id == "" })...)
	for _, letter := range letters {
		if link := letter.Message.Webhook; link != nil && byID[link.ID] != nil && link.Endpoint == endpoint {
			byID[link.ID].letter = letter
		}
	}
	return pasts, err
}

func (p *past) add(m *message.Message) {
	p.exists, p.hasSucceeded = true, p.hasSucceeded || m.Phase == message.Delivered
	if m.Phase == message.Waiting || m.Phase == message.InFlight {
		p.open++
	}
}
