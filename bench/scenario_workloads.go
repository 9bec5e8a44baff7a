package main

import (
	"context"
	"fmt"

	"github.com/duepost/duepost/bench/report"
	"github.com/duepost/duepost/bench/rig"
)

func init() {
	register(60, "lanes", lanes)
	registerWorkload(80, "batch", "batches of 100", rig.Load{Messages: 30_000, Batch: 100})
	registerWorkload(81, "large-bodies", "64 KiB bodies", rig.Load{Messages: 2000, BodyBytes: 64 << 10})
	registerWorkload(82, "fifo", "one FIFO queue", rig.Load{Messages: 2000, Route: func(int) string { return "/v2/enqueue/fifo/" }})
	registerWorkload(83, "slow-endpoint", "an endpoint that takes 200 ms", rig.Load{Messages: 5000, Path: rig.SlowPath})
}

// A workload is a load whose rate is measured on duepost alone.
type workload struct {
	name string
	load rig.Load
}

func (w *workload) String() string { return w.name }

func registerWorkload(position int, name, description string, load rig.Load) {
	register(position, name, func(ctx context.Context, b *bench) error {
		_, err := b.rates(ctx, &workload{description, load})
		return err
	})
}

func lanes(ctx context.Context, b *bench) error {
	const messages = 20_000
	count := b.scaled(10_000)
	none := &workload{"no keys or queues", rig.Load{Messages: messages}}
	flows := &workload{report.Count(count) + " flow-control keys", rig.Load{Messages: messages, Header: func(i int) string {
		return fmt.Sprintf("Upstash-Flow-Control-Key: key-%d\r\nUpstash-Flow-Control-Value: parallelism=10\r\n", i%count)
	}}}
	queues := &workload{report.Count(count) + " queues", rig.Load{Messages: messages, Route: func(i int) string {
		return fmt.Sprintf("/v2/enqueue/queue-%d/", i%count)
	}}}

	rates, err := b.rates(ctx, none, flows, queues)
	if err != nil {
		return err
	}
	for _, w := range []*workload{flows, queues} {
		ratio := rates.ratio(w, none)
		b.table.Check(fmt.Sprintf("Messages/s, %s against none", w), fmt.Sprintf("%.2fx", ratio), "at least 0.7x", ratio >= 0.7)
	}
	return nil
}

// rates scales each workload, and reports its messages a second.
func (b *bench) rates(ctx context.Context, workloads ...*workload) (samples[*workload], error) {
	rates := samples[*workload]{}
	err := alternate(b, workloads, func(w *workload) error {
		return b.withDuepost(ctx, func(r *rig.Rig) error {
			load := w.load
			load.Messages = b.scaled(load.Messages)
			timing, err := r.Deliver(ctx, load)
			if err != nil {
				return err
			}
			rates.add(w, timing.Rate())
			return nil
		})
	})
	if err != nil {
		return nil, err
	}
	for _, w := range workloads {
		b.table.Add("Messages/s, "+w.name, rates[w].Format(""))
	}
	return rates, nil
}
