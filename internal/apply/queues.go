package apply

import (
	"context"
	"strconv"

	"github.com/duepost/duepost/internal/lanes"
	"github.com/duepost/duepost/internal/manifest"
	"github.com/duepost/duepost/internal/message"
)

const queueSection = "queues"

func (a *app) queueKind(entries []*manifest.Queue) *kind {
	return &kind{
		section: queueSection, noun: "queue", nameKey: "name", limit: message.MaxQueues,
		declared: declare(entries, func(q *manifest.Queue) *string { return &q.Name }, a.checkQueue),
		load:     a.loadQueues,
		remove:   func(ctx context.Context, name string) error { return lanes.DeleteEmptyQueue(ctx, a.Caller, name) },
	}
}

func (a *app) loadQueues(ctx context.Context) (map[string]*thing, error) {
	all, err := lanes.ListQueues(ctx, a.App)
	things := map[string]*thing{}
	for _, q := range all {
		things[q.Name] = &thing{created: q.CreatedAt, messages: q.Lag, describe: described(describeQueue(q.Name, q.Parallelism))}
	}
	return things, err
}

func describeQueue(name string, parallelism int) *manifest.Queue {
	return &manifest.Queue{Name: name, Parallelism: strconv.Itoa(parallelism)}
}

func (a *app) checkQueue(q *manifest.Queue, r *report) (any, step) {
	r.add("name", message.CheckName(q.Name))
	parallelism := r.integer("parallelism", q.Parallelism, 1, message.MaxLaneLimit)
	return describeQueue(q.Name, parallelism), func(ctx context.Context) error {
		return lanes.ConfigureQueue(ctx, a.Caller, q.Name, lanes.QueueSettings{Parallelism: &parallelism})
	}
}
