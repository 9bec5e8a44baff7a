package ledger

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"time"

	"github.com/duepost/duepost/internal/testkit/duepost"
)

const (
	republishPause = 100 * time.Millisecond
	// republishFor outlasts any outage that a test stages.
	republishFor = 2 * duepost.Patience
	// homesickAfter brings publishers back to a node that has recovered.
	homesickAfter = 5 * time.Second
)

type batchItem struct {
	Destination string            `json:"destination"`
	Queue       string            `json:"queue,omitempty"`
	Headers     map[string]string `json:"headers"`
	Body        string            `json:"body"`
}

type acknowledgement struct {
	MessageID    string
	Deduplicated bool
}

// publisher makes one request at a time, which fixes the order of its queue.
type publisher struct {
	*Ledger
	queue uint16

	home, detour int // their sum picks the node
	lastFailure  time.Time
}

// publish does as clients are told to: while the outcome is unknown, it repeats
// the request, deduplication ids and all, on another node.
func (p *publisher) publish(ctx context.Context, o order) {
	start := time.Now()
	items := make([]batchItem, len(o.plans))
	for i, plan := range o.plans {
		if plan.Queue != 0 {
			plan.Queue = p.queue
		}
		number := o.first + i
		p.Send(number, plan, start)
		items[i] = batchItem{p.destination, plan.queueName(), plan.headers(p.epoch.UnixMicro(), number), body(number)}
	}
	if time.Since(p.lastFailure) > homesickAfter {
		p.detour = 0
	}

	for tries := 1; ; tries++ {
		acknowledgements, err := p.submit(ctx, p.options.Nodes[(p.home+p.detour)%len(p.options.Nodes)], items)
		if err == nil {
			for i, a := range acknowledgements {
				p.Acknowledge(o.first+i, a.MessageID, a.Deduplicated, tries)
			}
			return
		}
		if !errors.Is(err, errUnavailable) || time.Since(start) > republishFor || !pause(ctx, republishPause) {
			p.Violate(Refused, "message %d, on try %d: %v", o.first, tries, err)
			p.StopPublishing()
			return
		}
		p.detour, p.lastFailure = p.detour+1, time.Now()
	}
}

func (p *publisher) submit(ctx context.Context, node duepost.Credentials, items []batchItem) ([]acknowledgement, error) {
	acknowledgements := make([]acknowledgement, 1)
	if item := items[0]; len(items) == 1 {
		path := "/v2/publish/"
		if item.Queue != "" {
			path = "/v2/enqueue/" + item.Queue + "/"
		}
		err := p.call(ctx, node, http.MethodPost, path+item.Destination, item.Headers, []byte(item.Body), &acknowledgements[0])
		return acknowledgements, err
	}

	batch, err := json.Marshal(items)
	if err != nil {
		return nil, err
	}
	err = p.call(ctx, node, http.MethodPost, "/v2/batch", nil, batch, &acknowledgements)
	if err == nil && len(acknowledgements) != len(items) {
		err = fmt.Errorf("a batch of %d got %d answers", len(items), len(acknowledgements))
	}
	return acknowledgements, err
}
