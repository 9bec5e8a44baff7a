package native

import (
	"bytes"
	"cmp"
	"strings"
	"time"

	"github.com/duepost/duepost/api/route"
	"github.com/duepost/duepost/internal/message"
	"github.com/duepost/duepost/internal/pull"
	"github.com/duepost/duepost/internal/queue"
)

const (
	maxReceived       = 100
	maxReceipts       = 1000
	defaultVisibility = 30 * time.Second
)

type receiveInput struct {
	Count      *int   `json:"count"`
	Wait       string `json:"wait"`
	Visibility string `json:"visibility"`
}

type receivedJSON struct {
	MessageID string `json:"messageId"`
	Receipt   string `json:"receipt"`
	Body      string `json:"body"`
	Retried   int    `json:"retried"`
	CreatedAt int64  `json:"createdAt"`
}

func renderReceived(c *route.Call, claim queue.Claim) (receivedJSON, error) {
	body, err := queue.HeldBody(c.Ctx(), c.App, &claim.Content)
	return receivedJSON{claim.ID, claim.ID + "." + claim.Lease.Token, string(body), claim.Retried, claim.CreatedAt.UnixMilli()}, err
}

func receive(c *route.Call) error {
	queueName, err := queueName(c)
	if err != nil {
		return err
	}
	var in receiveInput
	body, err := c.Body()
	if err == nil && len(bytes.TrimSpace(body)) > 0 {
		err = route.DecodeJSON(body, &in)
	}
	check, count := checker{err: err}, *cmp.Or(in.Count, new(1))
	check.require(count >= 1 && count <= maxReceived, "count must be from 1 to %d", maxReceived)
	wait := check.duration("wait", in.Wait, 0, maxWait)
	visibility := check.lifetime("visibility", in.Visibility, defaultVisibility, message.MaxTimeout)
	if check.err != nil {
		return check.err
	}

	claims, err := pull.Receive(c.WaitCtx(), c.App, queueName, count, visibility, wait)
	if err != nil {
		return err
	}
	return route.StreamPage(c, "messages", queue.Page[queue.Claim]{Items: claims}, renderReceived)
}

// receipts are the part of a request that names deliveries.
type receipts struct {
	Receipts []string `json:"receipts"`
}

// apply runs change on the receipts' leases, once check has passed, and answers
// with the receipts that no longer held their messages.
func (r receipts) apply(c *route.Call, check *checker, change func([]queue.Lease) ([]bool, error)) error {
	check.require(r.Receipts != nil && len(r.Receipts) <= maxReceipts, "receipts must be a list of at most %d", maxReceipts)
	leases := make([]queue.Lease, len(r.Receipts))
	for i, receipt := range r.Receipts {
		id, token, _ := strings.Cut(strings.TrimSpace(receipt), ".")
		check.require(token != "" && len(receipt) <= message.MaxKeyLength, "receipt %d is not one that receive gave", i)
		// A token ends in its queue's name, so one from another queue holds nothing here.
		random, _, _ := strings.Cut(token, ".")
		leases[i] = queue.Lease{MessageID: id, Token: random + "." + c.Param("queue")}
	}
	if check.err != nil {
		return check.err
	}

	held, err := change(leases)
	if err != nil {
		return err
	}
	stale := []string{}
	for i, receipt := range r.Receipts {
		if !held[i] {
			stale = append(stale, receipt)
		}
	}
	return c.OK(map[string]any{"done": len(held) - len(stale), "stale": stale})
}

func acknowledge(c *route.Call) error {
	var in receipts
	check := checker{err: c.BindBody(&in)}
	return in.apply(c, &check, func(leases []queue.Lease) ([]bool, error) {
		return queue.FinishAll(c.Ctx(), c.App, leases, &message.Outcome{Verdict: message.Succeeded})
	})
}

func extendVisibility(c *route.Call) error {
	var in struct {
		receipts
		Visibility string `json:"visibility"`
	}
	check := checker{err: c.BindBody(&in)}
	visibility := check.lifetime("visibility", in.Visibility, defaultVisibility, message.MaxTimeout)
	return in.apply(c, &check, func(leases []queue.Lease) ([]bool, error) {
		return queue.RenewFor(c.Ctx(), c.App, leases, visibility)
	})
}

// handBack spends a retry, or a message that always fails would go round for ever.
func handBack(c *route.Call) error {
	var in struct {
		receipts
		Delay string `json:"delay"`
	}
	check := checker{err: c.BindBody(&in)}
	outcome := &message.Outcome{
		Verdict:  message.TryAgain,
		Wait:     check.delay(in.Delay),
		Response: message.Response{Failure: "its consumer handed it back"},
	}
	return in.apply(c, &check, func(leases []queue.Lease) ([]bool, error) {
		return queue.FinishAll(c.Ctx(), c.App, leases, outcome)
	})
}
