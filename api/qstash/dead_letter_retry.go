package qstash

import (
	"cmp"
	"net/http"
	"slices"

	"github.com/duepost/duepost/api/route"
	"github.com/duepost/duepost/internal/apps"
	"github.com/duepost/duepost/internal/deadletters"
	"github.com/duepost/duepost/internal/message"
	"github.com/duepost/duepost/internal/queue"
	"github.com/duepost/duepost/internal/redisx"
)

func (p *publisher) retryDeadLetter(c *route.Call) error {
	id, err := deadletters.RetryOne(c.Ctx(), c.Caller, c.Param("id"), p.retryOptions(c))
	if err != nil {
		return err
	}
	return c.Reply(http.StatusCreated, receiptJSON{MessageID: id})
}

func (p *publisher) retryDeadLetters(c *route.Call) error {
	oldestFirst := deadLetterSelector
	oldestFirst.order = queue.OldestFirst // so that they go out in the order they failed
	s, err := oldestFirst.read(c)
	if err != nil {
		return err
	}
	page, unknown, err := selectDeadLetters(c, s)
	if err != nil {
		return err
	}
	if len(unknown) > 0 {
		return apps.Missing(redisx.ErrNotFound, "dead letter", unknown[0])
	}
	options := p.retryOptions(c)
	options.Selection = s.described()
	ids, err := deadletters.RetryAll(c.Ctx(), c.Caller, page.Items, options)
	if err != nil {
		return err
	}

	reply := struct {
		Responses []receiptJSON `json:"responses"`
		Cursor    string        `json:"cursor,omitempty"`
	}{make([]receiptJSON, len(ids)), page.Cursor}
	for i, id := range ids {
		reply.Responses[i].MessageID = id
	}
	return c.Reply(http.StatusCreated, reply)
}

// pushOptions have an effect only when duepost makes the request.
var pushOptions = []string{"Upstash-Callback", "Upstash-Failure-Callback", "Upstash-Flow-Control-Key", "Upstash-Retry-Delay"}

// retryOptions let the call's options override a dead letter's own.
func (p *publisher) retryOptions(c *route.Call) deadletters.RetryOptions {
	query, _ := splitQuery(c.Request.URL.RawQuery)
	o := newOptions(withDefaults(c.Request.Header.Clone(), query))
	for _, name := range message.BodyHeaders {
		o.header.Del(name) // it describes this call's body, not the message's
	}
	return deadletters.RetryOptions{
		Edit: func(d *message.Draft) error {
			if d.PullQueue != "" {
				_ = o.refuse(pushOptions, "a pull queue's message does not take this option") // o keeps the error
			}
			return cmp.Or(o.refuse(slices.Concat(scheduleOptions, mergingOptions), "a retry does not take this option"), applyOptions(c, o, d))
		},
		Resume: func(letterID string) (string, error) { return p.workflows.Resume(c, letterID) },
	}
}
