package main

import (
	"context"
	"fmt"
	"log"
	"net/url"
	"time"

	"github.com/duepost/duepost/bench/report"
	"github.com/duepost/duepost/bench/rig"
	"github.com/duepost/duepost/internal/blocks"
)

func init() {
	register(103, "pages-sqlite", func(ctx context.Context, b *bench) error { return b.firstPages(ctx, rig.Duepost, "SQLite") })
	register(104, "pages-postgres", func(ctx context.Context, b *bench) error {
		return b.firstPages(ctx, rig.DuepostOnPostgres, "PostgreSQL")
	})
}

// firstPages has no warm-up, whose events would be later than the made-up ones that follow.
func (b *bench) firstPages(ctx context.Context, c rig.Contender, engine string) (err error) {
	r, err := rig.Start(ctx, b.dir, c, rig.EverySecond)
	if err != nil {
		return err
	}
	defer func() { err = r.Close(err) }()

	small, large := b.scaled(1_000_000), b.scaled(10_000_000)
	p, earlier := newPast(large), samples[string]{}
	for _, size := range []int{small, large} {
		if err := b.grow(ctx, r, p, size); err != nil {
			return err
		}
		for _, s := range p.searches() {
			times, err := b.timeSearch(r, p, s)
			if err != nil {
				return err
			}
			measure := fmt.Sprintf("First page by %s, among %s on %s", s.name, report.Count(size), engine)
			if earlier[s.name] == nil {
				earlier[s.name] = times
				b.table.Add(measure, times.Format("ms"))
				continue
			}
			ratio := times.Median() / earlier[s.name].Median()
			b.table.Check(measure, fmt.Sprintf("%s, %.2fx", times.Format("ms"), ratio),
				"under 50 ms, and under 2x the time among "+report.Count(small), times.Median() < pageLimit && ratio < 2)
		}
	}
	return nil
}

// grow returns once duepost, which learns at its start how far the database reaches, shows the newest message.
func (b *bench) grow(ctx context.Context, r *rig.Rig, p *past, size int) error {
	c, err := r.Collection(ctx, blocks.CollectionName)
	if err != nil {
		return err
	}
	start := time.Now()
	if err := r.WhileStopped(ctx, func() error { return p.growTo(ctx, c, size) }); err != nil {
		return fmt.Errorf("fill: %w", err)
	}
	bytes, err := r.Database.Size(ctx)
	if err != nil {
		return err
	}
	log.Printf("%s: %s messages in %s MB after %s", b.current, report.Count(size), report.Number(float64(bytes)/1e6), time.Since(start).Round(time.Second))

	for deadline := time.Now().Add(time.Minute); time.Now().Before(deadline); {
		l, _, err := readList(r, "/v2/logs?messageId="+p.newestID)
		if err != nil || len(l.Logs) == stepsPerMessage {
			return err
		}
		if err := rig.Sleep(ctx, 50*time.Millisecond); err != nil {
			return err
		}
	}
	return fmt.Errorf("the logs do not have %s, the newest message", p.newestID)
}

// timeSearch asks for another value each time, where there is one.
func (b *bench) timeSearch(r *rig.Rig, p *past, s search) (times report.Sample, err error) {
	visits := b.runs * visitsPerRun
	for visit := range visits {
		f := filter{s.parameter, s.values[visit*len(s.values)/visits]}
		took, err := timeFirstPage(r, "/v2/logs?"+f.parameter+"="+url.QueryEscape(f.value), p.events[f])
		if err != nil {
			return nil, err
		}
		times = append(times, took)
	}
	return times, nil
}
