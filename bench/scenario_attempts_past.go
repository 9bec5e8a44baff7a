package main

import (
	"cmp"
	"fmt"
	"log"
	"net/http"
	"time"

	"github.com/duepost/duepost/bench/orders"
	"github.com/duepost/duepost/bench/report"
	"github.com/duepost/duepost/internal/blocks"
	"github.com/duepost/duepost/internal/message"
	"github.com/duepost/duepost/internal/redisx"
)

const (
	endpointsEach = 2
	// watchedWebhooks are spread over the whole past, so that each is in a block of its own.
	watchedWebhooks = 100
	// The other customers are active a cohort at a time. The index ends as large, and is written much sooner.
	cohortSize = 500
)

type pastCustomer struct {
	id        string
	endpoints [endpointsEach]string

	webhooks int
	oldest   string // a webhook's id
}

// A webhookPast is a made-up history of webhooks, each delivered to all of its customer's endpoints.
type webhookPast struct {
	start                  time.Time
	size, total, customers int

	// These exist in the store under the ids that the past has.
	watched []*pastCustomer
	busy    *pastCustomer
}

func newWebhookPast(total, customers int) *webhookPast {
	return &webhookPast{start: time.Now().Add(-pastLength - time.Hour), total: total, customers: customers}
}

func (p *webhookPast) customerOf(n int) *pastCustomer {
	stride := max(p.total/(len(p.watched)*watchedWebhooks), 2)
	switch {
	case n%stride == stride-1:
		return p.watched[n/stride%len(p.watched)]
	case n%10 == 0:
		return p.busy
	}
	cohorts := max(p.customers/cohortSize, 1)
	number := n*cohorts/p.total*cohortSize + (n-n/10)%cohortSize
	c := &pastCustomer{id: fmt.Sprintf("app_%027d", number)}
	for i := range c.endpoints {
		c.endpoints[i] = fmt.Sprintf("ep_%026d%d", number, i)
	}
	return c
}

func (p *webhookPast) next(count int) (items []blocks.Item) {
	for range count {
		items = p.appendWebhook(items, p.size)
		if p.size++; p.size%1_000_000 == 0 {
			log.Printf("  %s made up", report.Count(p.size))
		}
	}
	return items
}

func (p *webhookPast) appendWebhook(items []blocks.Item, n int) []blocks.Item {
	at, c := p.start.Add(pastLength/time.Duration(p.total)*time.Duration(n)), p.customerOf(n)
	id, body := "msg_"+message.IDAt(at)+"000", orders.Append(nil, n)
	c.webhooks, c.oldest = c.webhooks+1, cmp.Or(c.oldest, id)

	place := blocks.Place{Milli: uint64(at.UnixMilli())}
	add := func(endpoint string, steps ...blocks.Step) {
		link := &message.WebhookLink{ID: id, Customer: c.id, Endpoint: endpoint, EventType: "order.paid"}
		m := &message.Message{ID: link.NewMessageID(), CreatedAt: at, NotBefore: at, UpdatedAt: at, Phase: message.Delivered}
		m.Method, m.Header, m.Body, m.Webhook = http.MethodPost, jsonHeader, body, link
		for i := range steps {
			steps[i].Place, place = place, place.Next()
		}
		items = append(items, blocks.Item{Message: m, Steps: steps})
	}
	add("", blocks.Step{State: message.StateDelivered})
	for i, endpoint := range c.endpoints {
		response := redisx.Encode(&message.Response{
			Status: http.StatusOK, Body: []byte(`{"received":true}`), Took: 40 * time.Millisecond,
			AttemptID: fmt.Sprintf("atmpt_%s%03d", message.IDAt(at), i), URL: "https://customer.example/" + endpoint,
		})
		add(endpoint, blocks.Step{State: message.StateCreated}, blocks.Step{State: message.StateActive}, blocks.Step{State: message.StateDelivered, Response: response})
	}
	return items
}
