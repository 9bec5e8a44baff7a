package qstash

import (
	"cmp"
	"errors"
	"net/http"
	"slices"

	"github.com/duepost/duepost/api/route"
	"github.com/duepost/duepost/internal/deadletters"
	"github.com/duepost/duepost/internal/message"
	"github.com/duepost/duepost/internal/queue"
	"github.com/duepost/duepost/internal/redisx"
	"github.com/duepost/duepost/internal/tracing"
)

func (p *publisher) retryDeadLetter(c *route.Call) error {
	letter, err := deadletters.Get(c.Ctx(), c.App, c.Param("id"))
	if err != nil {
		return route.Missing(err, "dead letter", c.Param("id"))
	}
	if m := letter.Message; m.Damage != "" && m.URL == "" && m.PullQueue == "" && !m.IsOwned() {
		return route.Errorf(http.StatusConflict, "there is nothing left to send: %s", m.Damage)
	}
	d, err := p.redraft(c, letter)
	if err != nil {
		return err
	}
	receipt, err := p.retry(c, letter, d)
	if err != nil {
		return route.Missing(err, "dead letter", letter.ID)
	}
	return c.Reply(http.StatusCreated, receiptJSON{MessageID: receipt.ID})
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
		return route.Missing(redisx.ErrNotFound, "dead letter", unknown[0])
	}
	retries := make([]deadletters.Retry, len(page.Items))
	for i, letter := range page.Items {
		retries[i].Letter = letter
		if retries[i].Draft, err = p.redraft(c, letter); err != nil {
			return err
		}
	}
	ids, err := p.retryAll(c, retries)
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

// retryAll returns the new messages' ids, in order. It passes over a dead letter
// that someone else has got to first.
func (p *publisher) retryAll(c *route.Call, retries []deadletters.Retry) (ids []string, err error) {
	for {
		owned := slices.IndexFunc(retries, func(r deadletters.Retry) bool { return r.Letter.Message.IsOwned() })
		if owned < 0 {
			owned = len(retries)
		}
		published, err := deadletters.RetryAll(c.Ctx(), c.App, retries[:owned]...)
		if ids = append(ids, published...); err != nil || owned == len(retries) {
			return ids, err
		}
		if receipt, err := p.workflows.Resume(c, retries[owned].Letter); err == nil {
			ids = append(ids, receipt.ID)
		} else if !errors.Is(err, redisx.ErrNotFound) {
			return ids, err
		}
		retries = retries[owned+1:]
	}
}

// retry publishes d in a dead letter's place. A workflow run's step cannot be sent
// by itself, so that run is resumed.
func (p *publisher) retry(c *route.Call, letter *message.DeadLetter, d *message.Draft) (message.Receipt, error) {
	if letter.Message.IsOwned() {
		return p.workflows.Resume(c, letter)
	}
	return deadletters.RetryOne(c.Ctx(), c.App, letter, d)
}

// pushOptions have an effect only when duepost makes the request.
var pushOptions = []string{"Upstash-Callback", "Upstash-Failure-Callback", "Upstash-Flow-Control-Key", "Upstash-Retry-Delay"}

// redraft copies a dead letter, with the call's options overriding its own.
func (p *publisher) redraft(c *route.Call, letter *message.DeadLetter) (*message.Draft, error) {
	d := &message.Draft{Content: letter.Message.Content}
	d.Trace = tracing.Carry(c.Ctx())
	query, _ := splitQuery(c.Request.URL.RawQuery)
	o := newOptions(withDefaults(c.Request.Header.Clone(), query))
	for _, name := range message.BodyHeaders {
		o.header.Del(name) // it describes this call's body, not the message's
	}
	if d.PullQueue != "" {
		_ = o.refuse(pushOptions, "a pull queue's message does not take this option") // o keeps the error
	}
	return d, cmp.Or(o.refuse(slices.Concat(scheduleOptions, mergingOptions), "a retry does not take this option"), p.applyOptions(o, d))
}
