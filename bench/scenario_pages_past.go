package main

import (
	"context"
	"fmt"
	"log"
	"net/http"
	"runtime/debug"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/duepost/duepost/bench/orders"
	"github.com/duepost/duepost/bench/report"
	"github.com/duepost/duepost/internal/blocks"
	"github.com/duepost/duepost/internal/database"
	"github.com/duepost/duepost/internal/history"
	"github.com/duepost/duepost/internal/message"
	"github.com/duepost/duepost/internal/redisx"
)

const (
	// messagesPerCopy is about what a busy node copies at once. A page reads whole batches, so it matters.
	messagesPerCopy = 1200
	copiesPerWrite  = 10
	stepsPerMessage = 3
	pastLength      = 5 * 24 * time.Hour // within the default retention
	oldestLabel     = "oldest"
)

var (
	commonLabels = names("plan-%d", 4)
	rareLabels   = names("customer-%d", 100)
	endpoints    = names("https://shop.example/hooks/%d", 7)
	scheduleIDs  = names("scd_%d", 10)
	queueNames   = names("queue-%d", 5)

	jsonHeader = http.Header{"Content-Type": {"application/json"}}
	accepted   = redisx.Encode(&message.Response{Status: http.StatusOK, Header: jsonHeader, Body: []byte(`{"received":true}`)})
	refused    = redisx.Encode(&message.Response{Status: http.StatusInternalServerError, Body: []byte("out of order")})
)

func names(format string, count int) (all []string) {
	for i := range count {
		all = append(all, fmt.Sprintf(format, i))
	}
	return all
}

// A filter is a parameter of the logs, and a search is one with the values to try.
type (
	filter struct{ parameter, value string }
	search struct {
		name, parameter string
		values          []string
	}
)

// A past is a made-up history of finished messages, which are never sent.
type past struct {
	start time.Time
	gap   time.Duration // between messages
	size  int

	events   map[filter]int // how many match
	ids      []string       // of one message in a thousand
	newestID string
}

func newPast(largest int) *past {
	return &past{start: time.Now().Add(-pastLength - time.Hour), gap: pastLength / time.Duration(largest), events: map[filter]int{}}
}

func (p *past) searches() []search {
	return []search{
		{"id", "messageId", p.ids},
		{"a label of only the oldest", "label", []string{oldestLabel}},
		{"a rare label", "label", rareLabels},
		{"a common label", "label", commonLabels},
		{"URL", "url", endpoints},
		{"schedule", "scheduleId", scheduleIDs},
		{"queue", "queueName", queueNames},
		{"a rare state", "state", []string{string(message.StateFailed)}},
		{"a common state", "state", []string{string(message.StateDelivered)}},
	}
}

func (p *past) growTo(ctx context.Context, c *database.Collection, size int) error {
	return fillHistory(ctx, c, size-p.size, messagesPerCopy, p.next)
}

// fillHistory has next make up left things, perCopy to a batch. It packs batches on one
// core while it writes on another, several to a transaction.
func fillHistory(ctx context.Context, c *database.Collection, left, perCopy int, next func(count int) []blocks.Item) error {
	defer debug.SetGCPercent(debug.SetGCPercent(800))
	packed := make(chan []database.Document, 1)
	group, filling := errgroup.WithContext(ctx)
	group.Go(func() error {
		defer close(packed)
		for filling.Err() == nil && left > perCopy {
			var docs []database.Document
			for i := 0; i < copiesPerWrite && left > perCopy; i++ {
				items := next(perCopy)
				left -= perCopy
				docs = append(docs, blocks.Pack(blocks.Latest(items[len(items)-1].Steps).Place, items)...)
			}
			select {
			case packed <- docs:
			case <-filling.Done():
			}
		}
		return filling.Err()
	})
	group.Go(func() error {
		for docs := range packed {
			if err := c.Update(filling, func(tx *database.Tx) error { return tx.Put(c, docs...) }); err != nil {
				return err
			}
		}
		return nil
	})
	if err := group.Wait(); err != nil {
		return err
	}
	return history.Append(ctx, c, next(left)) // which also moves the position
}

func (p *past) next(count int) []blocks.Item {
	items, bodies := make([]blocks.Item, count), make([]byte, 0, (count+1)*orders.Size)
	for i := range items {
		bodies = orders.Append(bodies, p.size)
		items[i] = p.item(p.size, bodies[len(bodies)-orders.Size:])
		if p.size++; p.size%1_000_000 == 0 {
			log.Printf("  %s made up", report.Count(p.size))
		}
	}
	return items
}

func (p *past) item(n int, body []byte) blocks.Item {
	at := p.start.Add(time.Duration(n) * p.gap)
	m := &message.Message{ID: message.NewMessageID(), CreatedAt: at, NotBefore: at, UpdatedAt: at, Phase: message.Delivered}
	m.Method, m.Header, m.Body, m.CallerIP = http.MethodPost, jsonHeader, body, "127.0.0.1"
	given := func(parameter, value string) string {
		p.events[filter{parameter, value}] += stepsPerMessage
		return value
	}
	// inTurn gives one message in every so many the next of some values.
	inTurn := func(parameter string, values []string, every int) string {
		if n%every != every/2 {
			return ""
		}
		return given(parameter, values[n/every%len(values)])
	}
	m.URL, m.Queue, m.ScheduleID = inTurn("url", endpoints, 1), inTurn("queueName", queueNames, 10), inTurn("scheduleId", scheduleIDs, 100)
	m.Labels = []string{inTurn("label", commonLabels, 1)}
	if label := inTurn("label", rareLabels, 100); label != "" {
		m.Labels = append(m.Labels, label)
	}
	if n == 0 {
		m.Labels = append(m.Labels, given("label", oldestLabel))
	}
	if p.newestID = m.ID; n%1000 == 0 {
		p.ids = append(p.ids, given("messageId", m.ID))
	}

	steps := []blocks.Step{{State: message.StateCreated}, {State: message.StateActive}, {State: message.StateDelivered, Response: accepted}}
	last := &steps[stepsPerMessage-1]
	if n%1000 == 999 {
		m.Phase, last.State, last.Response = message.Dead, message.StateFailed, refused
	}
	p.events[filter{"state", string(last.State)}]++
	for i := range steps {
		steps[i].Place = blocks.Place{Milli: uint64(at.UnixMilli()), Sequence: uint64(i)}
	}
	return blocks.Item{Message: m, Steps: steps}
}
