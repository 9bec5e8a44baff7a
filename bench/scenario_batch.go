package main

import (
	"context"
	"net/http"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/duepost/duepost/bench/report"
	"github.com/duepost/duepost/bench/rig"
)

func init() { register(35, "big-batch", bigBatch) }

const (
	batchesPerRun = 5
	pauseLimit    = 25 // milliseconds
	probeGap      = 2 * time.Millisecond
)

// A probe is a small request that is repeated while a batch is stored.
type probe struct {
	name    string
	ask     func() error
	longest report.Sample // its longest wait during each batch
}

// bigBatch delays its messages, so that the waits are caused by storing and not by delivery.
func bigBatch(ctx context.Context, b *bench) error {
	size := b.scaled(10_000)
	publish, ping := &probe{name: "a publish of the same app"}, &probe{name: "a PING to Redis"}
	var answered report.Sample
	err := alternate(b, []rig.Contender{rig.Duepost}, func(rig.Contender) error {
		return b.withDuepost(ctx, func(r *rig.Rig) error {
			ping.ask = func() error { return r.Redis.Client().Ping(ctx).Err() }
			publish.ask = func() error {
				_, err := r.Request(http.MethodPost, "/v2/batch", `[{"destination":"http://127.0.0.1/","headers":{"Upstash-Delay":"1d"}}]`)
				return err
			}
			for range batchesPerRun {
				start := time.Now()
				err := probeDuring(ctx, []*probe{publish, ping}, func() error {
					return r.Publish(ctx, rig.Load{Messages: size, Batch: size, Delay: tomorrow})
				})
				if err != nil {
					return err
				}
				answered = append(answered, milliseconds(time.Since(start)))
			}
			return nil
		})
	})
	if err != nil {
		return err
	}
	batch := "batch of " + report.Count(size)
	b.table.Add("Time to answer a "+batch, answered.Format("ms"))
	for _, p := range []*probe{publish, ping} {
		b.table.Check("Longest wait of "+p.name+", during a "+batch, p.longest.Format("ms"), "under 25 ms", p.longest.Median() < pauseLimit)
	}
	return nil
}

func probeDuring(ctx context.Context, probes []*probe, work func() error) error {
	ctx, stop := context.WithCancel(ctx)
	var group errgroup.Group
	for _, p := range probes {
		group.Go(func() error { return p.repeat(ctx) })
	}
	group.Go(func() error { defer stop(); return work() })
	return group.Wait()
}

func (p *probe) repeat(ctx context.Context) error {
	var longest time.Duration
	for more := true; more; more = rig.Sleep(ctx, probeGap) == nil {
		start := time.Now()
		if err := p.ask(); err != nil {
			return err
		}
		longest = max(longest, time.Since(start))
	}
	p.longest = append(p.longest, milliseconds(longest))
	return nil
}
