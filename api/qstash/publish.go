package qstash

import (
	"net/http"

	"github.com/duepost/duepost/api/route"
	"github.com/duepost/duepost/internal/message"
)

type receiptJSON struct {
	MessageID    string `json:"messageId"`
	Deduplicated bool   `json:"deduplicated,omitempty"`
}

func (p *publisher) publish(c *route.Call) error {
	d, o, err := p.readDraft(c)
	if err != nil {
		return err
	}
	if err := o.readDedup(d); err != nil {
		return err
	}
	receipts, err := c.App.Publish(c.Ctx(), d)
	if err != nil {
		return err
	}
	status := http.StatusOK
	if receipts[0].Deduplicated {
		status = http.StatusAccepted
	}
	return c.Reply(status, receiptJSON{receipts[0].ID, receipts[0].Deduplicated})
}

// readDraft reads a request whose path ends in a destination.
func (p *publisher) readDraft(c *route.Call) (*message.Draft, *options, error) {
	body, err := c.Body()
	if err != nil {
		return nil, nil, err
	}
	destination, query := splitTarget(c.Request.RequestURI, 2)
	if destination == "" {
		return nil, nil, route.Invalid("a non-empty destination must be provided")
	}
	d, o := newDraft(c, body), newOptions(c.Request.Header, query)
	if d.URL, err = p.parseURL(destination); err != nil {
		return nil, nil, route.Invalid("%v", err)
	}
	return d, o, p.applyOptions(o, d)
}
