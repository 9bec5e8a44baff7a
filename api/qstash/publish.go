package qstash

import (
	"net/http"
	"slices"

	"github.com/duepost/duepost/api/route"
	"github.com/duepost/duepost/internal/groups"
	"github.com/duepost/duepost/internal/message"
	"github.com/duepost/duepost/internal/queue"
)

type receiptJSON struct {
	MessageID    string `json:"messageId"`
	URL          string `json:"url,omitempty"` // for a group's endpoint
	Deduplicated bool   `json:"deduplicated,omitempty"`
}

func (p *publisher) publish(c *route.Call) error {
	s, err := readSubmission(c, 2)
	if err != nil {
		return p.refuse(c, err, func() http.Header { return c.Request.Header })
	}
	return p.submit(c, s)
}

func (p *publisher) enqueue(c *route.Call) error {
	s, err := readSubmission(c, 3)
	if err != nil {
		return err
	}
	if s.queue, err = queueName(c); err != nil {
		return err
	}
	return p.submit(c, s)
}

func (p *publisher) submit(c *route.Call, s *submission) error {
	if s.isForWorkflow() {
		receipts, err := p.submitToWorkflows(c, s)
		if err != nil {
			return err
		}
		return c.OK(receipts[0])
	}
	drafts, err := draftsOf(c, s)
	if err != nil {
		return err
	}
	receipts, err := queue.Submit(c.Ctx(), c.Caller, drafts...)
	if err != nil {
		return err
	}
	status := http.StatusAccepted
	if slices.ContainsFunc(receipts, func(r message.Receipt) bool { return !r.Deduplicated }) {
		status = http.StatusOK
	}
	return c.Reply(status, renderReceipts(drafts, receipts))
}

// drafts returns the one message for a URL, or one for each endpoint of a group.
func draftsOf(c *route.Call, s *submission) ([]*message.Draft, error) {
	if err := newOptions(s.options).refuse(scheduleOptions, "only a schedule takes this option"); err != nil {
		return nil, err
	}
	d, group, o, err := compose(c, s)
	if err == nil {
		err = o.readMerging(d)
	}
	if err != nil {
		return nil, err
	}
	return groups.Messages(group, d)
}

// renderReceipts answers one submission: an object for a URL, an array for a group.
func renderReceipts(drafts []*message.Draft, receipts []message.Receipt) any {
	if drafts[0].Group == "" {
		return receiptJSON{MessageID: receipts[0].ID, Deduplicated: receipts[0].Deduplicated}
	}
	rendered := make([]receiptJSON, len(drafts))
	for i, d := range drafts {
		rendered[i] = receiptJSON{MessageID: receipts[i].ID, URL: d.RedactedURL(), Deduplicated: receipts[i].Deduplicated}
	}
	return rendered
}
