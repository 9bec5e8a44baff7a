package main

import (
	"context"
	"encoding/json"
	"fmt"
	"log"
	"net/http"
	"time"

	"github.com/duepost/duepost/bench/report"
	"github.com/duepost/duepost/bench/rig"
	"github.com/duepost/duepost/internal/blocks"
)

// customerPageSize is what Svix's API gives by default.
const customerPageSize = 50

func init() {
	register(105, "attempts", func(ctx context.Context, b *bench) error { return b.customerPages(ctx, rig.Duepost, "SQLite") })
	register(106, "attempts-postgres", func(ctx context.Context, b *bench) error {
		return b.customerPages(ctx, rig.DuepostOnPostgres, "PostgreSQL")
	})
}

// customerPage is a list to time, and how many items a customer has on it.
type customerPage struct {
	name    string
	of      []*pastCustomer
	path    func(c *pastCustomer) string
	matches func(c *pastCustomer) int
}

func (p *webhookPast) pages() []customerPage {
	attempts := func(c *pastCustomer) string { return "/attempt/endpoint/" + c.endpoints[0] }
	each := func(c *pastCustomer) int { return c.webhooks }
	return []customerPage{
		{"attempts", p.watched, attempts, each},
		{"attempts with their messages", p.watched, func(c *pastCustomer) string { return attempts(c) + "?with_msg=true" }, each},
		{"attempts, with a tenth of all", []*pastCustomer{p.busy}, attempts, each},
		{"messages", p.watched, func(*pastCustomer) string { return "/msg" }, each},
		{"an endpoint's messages", p.watched, func(c *pastCustomer) string { return "/endpoint/" + c.endpoints[0] + "/msg" }, each},
		{"a message's attempts", p.watched, func(c *pastCustomer) string { return "/attempt/msg/" + c.oldest }, func(*pastCustomer) int { return endpointsEach }},
	}
}

func (b *bench) customerPages(ctx context.Context, c rig.Contender, engine string) (err error) {
	r, err := rig.Start(ctx, b.dir, c, rig.EverySecond)
	if err != nil {
		return err
	}
	defer func() { err = r.Close(err) }()

	attempts, customers, visits := b.scaled(10_000_000), b.scaled(100_000), b.runs*visitsPerRun
	p := newWebhookPast(attempts/endpointsEach, customers)
	for range visits + 1 { // each is visited once, so that no page is read twice
		c, err := addPastCustomer(r)
		if err != nil {
			return err
		}
		p.watched = append(p.watched, c)
	}
	p.busy, p.watched = p.watched[0], p.watched[1:]
	if err := r.AddCustomers(ctx, "other-", customers, endpointsEach); err != nil {
		return err
	}
	if err := b.growWebhooks(ctx, r, p); err != nil {
		return err
	}

	for i, page := range p.pages() {
		var times report.Sample
		for visit := range visits {
			c := page.of[visit%len(page.of)]
			found, took, err := readCustomerPage(r, c, page.path(c))
			if want := min(page.matches(c), customerPageSize); err == nil && found != want {
				err = fmt.Errorf("%s: the first page has %d items, and should have %d", page.path(c), found, want)
			}
			if times = append(times, took); err != nil {
				return err
			}
		}
		measure := fmt.Sprintf("A customer's first page of %s, among %s attempts on %s", page.name, report.Count(attempts), engine)
		if i == 0 {
			b.table.Check(measure, times.Format("ms"), "under 50 ms", times.Median() < pageLimit)
		} else {
			b.table.Add(measure, times.Format("ms"))
		}
	}
	return nil
}

func addPastCustomer(r *rig.Rig) (*pastCustomer, error) {
	create := func(path, body string) (string, error) {
		var created struct{ ID string }
		reply, err := r.Request(http.MethodPost, "/api/v1/app"+path, body)
		if err == nil {
			err = json.Unmarshal(reply, &created)
		}
		return created.ID, err
	}
	id, err := create("", `{"name":"watched"}`)
	c := &pastCustomer{id: id}
	for i := 0; err == nil && i < endpointsEach; i++ {
		c.endpoints[i], err = create("/"+id+"/endpoint", `{"url":"http://127.0.0.1:1/never-called"}`)
	}
	return c, err
}

// growWebhooks returns once duepost shows the past, which it learns of at its start.
func (b *bench) growWebhooks(ctx context.Context, r *rig.Rig, p *webhookPast) error {
	c, err := r.Collection(ctx, blocks.CollectionName)
	if err != nil {
		return err
	}
	start := time.Now()
	err = r.WhileStopped(ctx, func() error { return fillHistory(ctx, c, p.total, messagesPerCopy/(1+endpointsEach), p.next) })
	if err != nil {
		return fmt.Errorf("fill: %w", err)
	}
	bytes, err := r.Database.Size(ctx)
	if err != nil {
		return err
	}
	log.Printf("%s: %s webhooks in %s MB after %s", b.current, report.Count(p.total), report.Number(float64(bytes)/1e6), time.Since(start).Round(time.Second))

	for deadline := time.Now().Add(time.Minute); time.Now().Before(deadline); {
		if found, _, err := readCustomerPage(r, p.busy, "/msg"); err != nil || found > 0 {
			return err
		}
		if err := rig.Sleep(ctx, 50*time.Millisecond); err != nil {
			return err
		}
	}
	return fmt.Errorf("%s has no messages", p.busy.id)
}

// readCustomerPage returns a page's size, and the milliseconds until its last byte had come.
func readCustomerPage(r *rig.Rig, c *pastCustomer, path string) (items int, took float64, err error) {
	start := time.Now()
	body, err := r.Request(http.MethodGet, "/api/v1/app/"+c.id+path, "")
	took = milliseconds(time.Since(start))
	var page struct{ Data []json.RawMessage }
	if err == nil {
		err = json.Unmarshal(body, &page)
	}
	return len(page.Data), took, err
}
