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
	// MaxUnstaged is the largest batch that a node stores in one step.
	MaxUnstaged = 256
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
	for i := range o.plans {
		if o.plans[i].Queue != 0 {
			o.plans[i].Queue = p.queue
		}
		p.Send(o.first+i, o.plans[i], start)
	}
	if time.Since(p.lastFailure) > homesickAfter {
		p.detour = 0
	}

	for tries := 1; ; tries++ {
		acknowledgements, err := p.submit(ctx, p.node(), o)
		if err == nil {
			p.acknowledge(o.first, acknowledgements, tries)
			return
		}
		if !errors.Is(err, errUnavailable) || time.Since(start) > republishFor || !pause(ctx, republishPause) {
			p.violateFor(o.first, Refused, "at %s, on try %d: %v", time.Now().Format(ClockFormat), tries, err)
			p.StopPublishing()
			return
		}
		p.detour, p.lastFailure = p.detour+1, time.Now()
	}
}

func (p *publisher) node() duepost.Credentials {
	i := (p.home + p.detour) % len(p.options.Nodes)
	if p.withdrawn[i].Load() {
		i = (i + 1) % len(p.options.Nodes)
	}
	return p.options.Nodes[i]
}

// acknowledge notes a request's answers. An earlier try stored all of it or none, so they
// are all duplicates or none is. That does not hold for a staged batch, whose next try
// may overtake the pages that the last has yet to accept.
func (b *Book) acknowledge(first int, acknowledgements []acknowledgement, tries int) {
	duplicates := 0
	for i, a := range acknowledgements {
		b.Acknowledge(first+i, a.MessageID, a.Deduplicated, tries)
		if a.Deduplicated {
			duplicates++
		}
	}
	if duplicates > 0 && duplicates < len(acknowledgements) && len(acknowledgements) <= MaxUnstaged {
		b.violateFor(first, StoredInPart, "began a batch of %d, of which try %d found %d stored", len(acknowledgements), tries, duplicates)
	}
}

// requestID makes a request safe to repeat. The epoch keeps the ids of two loads apart.
func (b *Book) requestID(number int) string { return fmt.Sprintf("%x-%d", b.epoch.UnixMicro(), number) }

func (p *publisher) submit(ctx context.Context, node duepost.Credentials, o order) ([]acknowledgement, error) {
	switch o.plans[0].Kind {
	case Webhook:
		return p.sendWebhook(ctx, node, o)
	case SourceEvent:
		return p.postEvent(ctx, node, o)
	}
	items := make([]batchItem, len(o.plans))
	for i, plan := range o.plans {
		items[i] = batchItem{p.origin + plan.path(), plan.queueName(), plan.headers(), body(o.first + i)}
		items[i].Headers["Upstash-Deduplication-Id"] = p.requestID(o.first + i)
	}
	return p.submitItems(ctx, node, items)
}

func (p *publisher) submitItems(ctx context.Context, node duepost.Credentials, items []batchItem) ([]acknowledgement, error) {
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
