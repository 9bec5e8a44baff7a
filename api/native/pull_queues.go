package native

import (
	"cmp"
	"fmt"
	"net/http"

	"github.com/duepost/duepost/api/route"
	"github.com/duepost/duepost/internal/message"
	"github.com/duepost/duepost/internal/pull"
	"github.com/duepost/duepost/internal/queue"
)

const maxPushed = 1000

func queueName(c *route.Call) (string, error) {
	if err := message.CheckName(c.Param("queue")); err != nil {
		return "", route.Invalid("queue name %v", err)
	}
	return c.Param("queue"), nil
}

type pushInput struct {
	Body            *string `json:"body"`
	Delay           string  `json:"delay"`
	DeduplicationID string  `json:"deduplicationId"`
	Retries         *int    `json:"retries"`
}

type pushAnswer struct {
	MessageID    string `json:"messageId"`
	Deduplicated bool   `json:"deduplicated,omitempty"`
}

func (in *pushInput) draft(c *route.Call, queue string) (*message.Draft, error) {
	var check checker
	d := &message.Draft{Delay: check.delay(in.Delay)}
	d.PullQueue, d.CallerIP, d.Body = queue, c.ClientIP(), []byte(*cmp.Or(in.Body, new("")))
	d.Method, d.Retries = http.MethodPost, *cmp.Or(in.Retries, new(message.DefaultRetries))
	if in.DeduplicationID != "" {
		// With the queue's name, so that one id can be pushed to several.
		d.Dedup = message.Dedup{ID: "queues/" + queue + "/" + check.text("deduplicationId", in.DeduplicationID), Window: message.DefaultDedupWindow}
	}
	check.require(in.Body != nil, "body is missing")
	check.require(d.Retries >= 0 && d.Retries <= message.MaxRetries, "retries must be from 0 to %d", message.MaxRetries)
	return d, check.err
}

// push stores one message or an array of them, all or none.
func push(c *route.Call) error {
	queueName, err := queueName(c)
	if err != nil {
		return err
	}
	inputs, many, err := route.BindOneOrMany[pushInput](c, maxPushed)
	if err != nil {
		return err
	} else if len(inputs) == 0 && !many {
		return route.Invalid(`send a message, such as {"body": "…"}, or an array of them`)
	}
	drafts := make([]*message.Draft, len(inputs))
	for i := range inputs {
		if drafts[i], err = inputs[i].draft(c, queueName); err != nil {
			return fmt.Errorf("item %d: %w", i, err)
		}
	}

	receipts, err := queue.Publish(c.Ctx(), c.App, drafts...)
	if err != nil {
		return err
	}
	answers := make([]pushAnswer, len(receipts))
	for i, receipt := range receipts {
		answers[i] = pushAnswer{receipt.ID, receipt.Deduplicated}
	}
	if many {
		return c.OK(answers)
	}
	return c.OK(answers[0])
}

type pullQueueJSON struct {
	Name      string `json:"name"`
	Depth     int    `json:"depth"`
	InFlight  int    `json:"inFlight"`
	Delayed   int    `json:"delayed"`
	OldestAge int64  `json:"oldestAge"`
}

func renderPullQueue(c *route.Call, name string) (*pullQueueJSON, error) {
	q, err := pull.Get(c.Ctx(), c.App, name)
	if err != nil {
		return nil, route.Missing(err, "pull queue", name)
	}
	return &pullQueueJSON{q.Name, q.Ready, q.InFlight, q.Delayed, q.OldestAge.Milliseconds()}, nil
}

func getPullQueue(c *route.Call) error {
	name, err := queueName(c)
	return route.One(c, name, err, renderPullQueue)
}

func listPullQueues(c *route.Call) error {
	return route.StreamList(c, route.Each(pull.Names(c.Ctx(), c.App)), renderPullQueue)
}

func purge(c *route.Call) error {
	name, err := queueName(c)
	if err != nil {
		return err
	}
	purged, err := queue.CancelMatching(c.Ctx(), c.App, message.Filter{PullQueues: []string{name}})
	if err != nil {
		return err
	}
	return c.OK(map[string]int{"purged": purged})
}

func deletePullQueue(c *route.Call) error {
	name, err := queueName(c)
	if err != nil {
		return err
	}
	return c.Done(pull.Delete(c.Ctx(), c.App, name))
}
