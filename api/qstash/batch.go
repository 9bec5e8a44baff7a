package qstash

import (
	"fmt"
	"net/http"
	"slices"
	"strings"

	"github.com/duepost/duepost/api/route"
	"github.com/duepost/duepost/internal/message"
	"github.com/duepost/duepost/internal/queue"
)

type batchItemJSON struct {
	Destination string            `json:"destination"`
	Headers     map[string]string `json:"headers"`
	Body        string            `json:"body"`
	Queue       string            `json:"queue"`
}

func (item *batchItemJSON) header() http.Header {
	header := make(http.Header, len(item.Headers))
	for name, value := range item.Headers {
		header.Set(strings.TrimSpace(name), value)
	}
	return header
}

func (item *batchItemJSON) submission() (*submission, error) {
	header := item.header()
	if item.Queue != "" {
		if err := message.CheckName(item.Queue); err != nil {
			return nil, route.Invalid("queue: %v", err)
		}
	}
	return &submission{
		destination: strings.TrimSpace(item.Destination), queue: item.Queue, header: header, options: header, body: []byte(item.Body),
	}, nil
}

func readBatch(c *route.Call) ([]*submission, error) {
	var items []batchItemJSON
	if err := c.BindBody(&items); err != nil {
		return nil, err
	}
	if len(items) > message.MaxMessagesPerRequest {
		return nil, tooManyMessages(message.MaxMessagesPerRequest)
	}
	submissions := make([]*submission, len(items))
	for i := range items {
		var err error
		if submissions[i], err = items[i].submission(); err != nil {
			return nil, fmt.Errorf("item %d: %w", i, err)
		}
	}
	return submissions, nil
}

func tooManyMessages(item int) error {
	return route.Errorf(http.StatusRequestEntityTooLarge, "item %d: a request may make %d messages, after fan-out", item, message.MaxMessagesPerRequest)
}

// batch validates every item before it stores any.
func (p *publisher) batch(c *route.Call) error {
	head := keepHead(c)
	items, err := readBatch(c)
	if err != nil {
		return p.refuse(c, err, head.options)
	}
	if slices.ContainsFunc(items, (*submission).isForWorkflow) {
		receipts, err := p.submitToWorkflows(c, items...)
		if err != nil {
			return err
		}
		return c.OK(receipts)
	}

	var all []*message.Draft
	counts := make([]int, len(items))
	for i, s := range items {
		drafts, err := draftsOf(c, s)
		if err != nil {
			return fmt.Errorf("item %d: %w", i, err)
		}
		if all, counts[i] = append(all, drafts...), len(drafts); len(all) > message.MaxMessagesPerRequest {
			return tooManyMessages(i)
		}
	}

	receipts, err := queue.Submit(c.Ctx(), c.Caller, all...)
	if err != nil {
		return err
	}
	reply := make([]any, len(items))
	for i, count := range counts {
		reply[i] = renderReceipts(all[:count], receipts[:count])
		all, receipts = all[count:], receipts[count:]
	}
	return c.OK(reply)
}
