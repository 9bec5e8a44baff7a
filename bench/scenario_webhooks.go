package main

import (
	"cmp"
	"context"
	"fmt"
	"strconv"
	"time"

	"github.com/duepost/duepost/bench/report"
	"github.com/duepost/duepost/bench/rig"
)

func init() {
	register(73, "webhooks", webhooks)
	register(74, "customers", customers)
}

const (
	busyCustomers  = 10
	busyName       = "busy-"
	fanOutRequests = 30_000
)

// fanOut is webhooks to the busy customers in turn, which make about so many requests.
func fanOut(requests int) rig.Load {
	return rig.Load{
		Messages: max(requests/rig.FanOut, 1) * rig.FanOut,
		Customer: func(i int) string { return busyName + strconv.Itoa(i%busyCustomers) },
	}
}

// withBusyCustomers is [bench.withDuepost] once webhooks have been warmed up too.
func (b *bench) withBusyCustomers(ctx context.Context, measure func(*rig.Rig) error) error {
	return b.withDuepost(ctx, func(r *rig.Rig) error {
		if err := r.AddCustomers(ctx, busyName, busyCustomers, rig.FanOut); err != nil {
			return err
		}
		if _, err := r.Deliver(ctx, fanOut(b.scaled(warmUpMessages))); err != nil {
			return fmt.Errorf("warm up: %w", err)
		}
		return measure(r)
	})
}

// loadResult holds requests a second, and microseconds of CPU per request.
type loadResult struct{ rate, redisCPU, ownCPU report.Sample }

// measure starts once the database has caught up, so that no load pays for the one before.
func (l *loadResult) measure(ctx context.Context, r *rig.Rig, load rig.Load) error {
	if err := r.CatchUp(ctx); err != nil {
		return err
	}
	var timing rig.Timing
	used, err := r.CPUDuring(ctx, func() (err error) {
		timing, err = r.Deliver(ctx, load)
		return err
	})
	if err == nil {
		l.rate = append(l.rate, timing.Rate())
		l.redisCPU = append(l.redisCPU, used.Redis*1e6/float64(load.Messages))
		l.ownCPU = append(l.ownCPU, used.Contender*1e6/float64(load.Messages))
	}
	return err
}

func (l *loadResult) String() string {
	return fmt.Sprintf("%s; CPU for each: Redis %s, duepost %s", l.rate.Format(""), l.redisCPU.Format("µs"), l.ownCPU.Format("µs"))
}

func webhooks(ctx context.Context, b *bench) error {
	const plain, fanned = "plain publishing", "webhooks to three endpoints"
	load := fanOut(b.scaled(fanOutRequests))
	loads := map[string]rig.Load{plain: {Messages: load.Messages}, fanned: load}
	results := map[string]*loadResult{plain: {}, fanned: {}}
	err := alternate(b, []string{plain, fanned}, func(variant string) error {
		return b.withBusyCustomers(ctx, func(r *rig.Rig) error { return results[variant].measure(ctx, r, loads[variant]) })
	})
	if err != nil {
		return err
	}
	b.table.Add("Requests/s, "+plain, results[plain].String())
	b.table.Add("Requests/s, "+fanned, results[fanned].String())
	ratio := results[fanned].rate.Median() / results[plain].rate.Median()
	b.table.Check("Requests/s, webhooks against "+plain, fmt.Sprintf("%.2fx", ratio), "at least 0.8x", ratio >= 0.8)
	return nil
}

// customers keeps two servers, one of them with the idle customers, and measures them in turn.
func customers(ctx context.Context, b *bench) error {
	idle := b.scaled(100_000)
	return b.withBusyCustomers(ctx, func(without *rig.Rig) error {
		return b.withBusyCustomers(ctx, func(with *rig.Rig) error {
			if err := with.AddCustomers(ctx, "idle-", idle, 1); err != nil {
				return err
			}
			name := report.Count(idle) + " idle customers"
			return cmp.Or(b.compareIdleCPU(ctx, name, without, with), b.compareFanOut(ctx, name, without, with))
		})
	})
}

func (b *bench) compareIdleCPU(ctx context.Context, name string, without, with *rig.Rig) error {
	const settling, window = 5 * time.Second, 10 * time.Second
	if err := rig.Sleep(ctx, settling); err != nil { // while the audit log of their making is copied
		return err
	}
	var few rig.CPU
	many, err := with.CPUDuring(ctx, func() (err error) {
		few, err = without.CPUDuring(ctx, func() error { return rig.Sleep(ctx, window) })
		return err
	})
	if err != nil {
		return err
	}
	percent := func(used rig.CPU) float64 { return 100 * (used.Redis + used.Contender) / window.Seconds() }
	b.table.Check(name+", share of a core", fmt.Sprintf("%.2f%%, and %.2f%% without them", percent(many), percent(few)),
		"under 0.5% more", percent(many)-percent(few) < 0.5)
	return nil
}

func (b *bench) compareFanOut(ctx context.Context, name string, without, with *rig.Rig) error {
	const alone, beside = "without them", "with them"
	rigs, results := map[string]*rig.Rig{alone: without, beside: with}, map[string]*loadResult{alone: {}, beside: {}}
	err := alternate(b, []string{alone, beside}, func(variant string) error {
		if err := results[variant].measure(ctx, rigs[variant], fanOut(b.scaled(fanOutRequests))); err != nil {
			return err
		}
		return rigs[variant].CatchUp(ctx) // or its copying would slow the other
	})
	if err != nil {
		return err
	}
	few, many := results[alone].rate, results[beside].rate
	ratio := many.Median() / few.Median()
	b.table.Check(name+", webhook requests/s", fmt.Sprintf("%.2fx: %s, and %s without them", ratio, many.Format(""), few.Format("")),
		"at least 0.95x", ratio >= 0.95)
	b.table.Add("Requests/s "+beside, results[beside].String())
	b.table.Add("Requests/s "+alone, results[alone].String())
	return nil
}
