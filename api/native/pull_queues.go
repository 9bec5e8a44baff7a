package native

import (
	"cmp"
	"fmt"

	"github.com/duepost/duepost/api/route"
	"github.com/duepost/duepost/internal/apps"
	"github.com/duepost/duepost/internal/pull"
)

const maxPushed = 1000

func queueName(c *route.Call) (string, error) {
	return c.Param("queue"), apps.CheckName("queue", c.Param("queue"))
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

func (in *pushInput) item() (pull.Item, error) {
	var check checker
	item := pull.Item{Body: []byte(*cmp.Or(in.Body, new(""))), Delay: check.delay(in.Delay), Retries: in.Retries}
	if in.DeduplicationID != "" {
		item.DedupID = check.text("deduplicationId", in.DeduplicationID)
	}
	check.require(in.Body != nil, "body is missing")
	return item, check.err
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
	items := make([]pull.Item, len(inputs))
	for i := range inputs {
		if items[i], err = inputs[i].item(); err != nil {
			return fmt.Errorf("item %d: %w", i, err)
		}
	}

	receipts, err := pull.Push(c.Ctx(), c.Caller, queueName, items...)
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
		return nil, apps.Missing(err, "pull queue", name)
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
	purged, err := pull.Purge(c.Ctx(), c.Caller, c.Param("queue"))
	if err != nil {
		return err
	}
	return c.OK(map[string]int{"purged": purged})
}

func deletePullQueue(c *route.Call) error {
	return c.Done(pull.Delete(c.Ctx(), c.Caller, c.Param("queue")))
}
