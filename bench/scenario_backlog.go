package main

import (
	"context"
	"fmt"
	"log"
	"time"

	"github.com/duepost/duepost/bench/report"
	"github.com/duepost/duepost/bench/rig"
)

func init() { register(50, "backlog", backlog) }

// A pile is a duepost with messages waiting. Filling one is slow, so all runs
// and measures share it.
type pile struct {
	rig     *rig.Rig
	waiting int
	rate    report.Sample
	peakRSS func() uint64
}

func (p *pile) String() string { return report.Count(p.waiting) + " waiting" }

func backlog(ctx context.Context, b *bench) error {
	return b.withPile(ctx, b.scaled(100_000), func(small *pile) error {
		return b.withPile(ctx, b.scaled(1_000_000), func(large *pile) error {
			if err := b.timersBeside(ctx, large); err != nil {
				return err
			}
			return b.comparePiles(ctx, small, large)
		})
	})
}

func (b *bench) withPile(ctx context.Context, waiting int, measure func(*pile) error) error {
	return b.withDuepost(ctx, func(r *rig.Rig) error {
		ctx, stopWatching := context.WithCancel(ctx)
		defer stopWatching()
		p := &pile{rig: r, waiting: waiting, peakRSS: r.WatchRSS(ctx)}

		start := time.Now()
		if err := r.Publish(ctx, rig.Load{Messages: waiting, Batch: 100, Delay: tomorrow}); err != nil {
			return fmt.Errorf("preload: %w", err)
		}
		log.Printf("%s: %s after %s", b.current, p, time.Since(start).Round(time.Second))
		// Filling leaves history to copy and a log to rewrite, which a backlog as such does not.
		if err := r.CatchUp(ctx); err != nil {
			return err
		}
		if err := r.Redis.AwaitRewrite(ctx); err != nil {
			return err
		}
		return measure(p)
	})
}

func (b *bench) timersBeside(ctx context.Context, p *pile) error {
	var late lateness
	if err := alternate(b, []*pile{p}, func(p *pile) error { return late.measure(ctx, p.rig, b.timerLoad()) }); err != nil {
		return err
	}
	b.table.Check("Timer lateness, "+p.String(), late.withEarly(), "p99 at most 5 ms, none early", late.p99.Median() <= 5 && late.early == 0)
	return nil
}

func (b *bench) comparePiles(ctx context.Context, small, large *pile) error {
	piles := []*pile{small, large}
	err := alternate(b, piles, func(p *pile) error {
		timing, err := p.rig.Deliver(ctx, rig.Load{Messages: b.scaled(15_000)})
		if err != nil {
			return err
		}
		p.rate = append(p.rate, timing.Rate())
		return p.rig.Redis.AwaitRewrite(ctx) // which would slow the other pile's turn
	})
	if err != nil {
		return err
	}
	for _, p := range piles {
		megabytes := float64(p.peakRSS()) / 1e6
		b.table.Add("Messages/s, "+p.String(), p.rate.Format(""))
		b.table.Check("Peak memory of duepost, "+p.String(), report.Number(megabytes)+" MB", "under 150 MB", megabytes > 0 && megabytes < 150)
	}
	ratio := large.rate.Median() / small.rate.Median()
	b.table.Check(fmt.Sprintf("Messages/s, %s against %s", large, small), fmt.Sprintf("%.2fx", ratio), "at least 0.9x", ratio >= 0.9)
	return nil
}
