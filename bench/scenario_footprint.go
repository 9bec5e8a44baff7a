package main

import (
	"context"
	"fmt"
	"time"

	"github.com/duepost/duepost/bench/report"
	"github.com/duepost/duepost/bench/rig"
)

func init() {
	register(40, "memory", memory)
	register(70, "idle", idle)
}

func tomorrow(int) time.Duration { return 24 * time.Hour }

// memory runs once whatever -runs says, since its figures do not vary.
func memory(ctx context.Context, b *bench) error {
	waiting := rig.Load{Messages: b.scaled(10_000), Delay: tomorrow}
	for _, c := range rig.Durable {
		err := b.with(ctx, c, rig.EverySecond, func(r *rig.Rig) error {
			grown, err := r.Redis.GrowthDuring(ctx, func() error {
				if err := r.Publish(ctx, waiting); err != nil {
					return err
				}
				return r.CatchUp(ctx)
			})
			if err != nil {
				return err
			}
			each := grown / float64(waiting.Messages)
			measure := fmt.Sprintf("Redis bytes per waiting message: %s", c)
			if c == rig.Duepost {
				b.table.Check(measure, report.Number(each), "at most 600", each <= 600)
			} else {
				b.table.Add(measure, report.Number(each))
			}
			return nil
		})
		if err != nil {
			return fmt.Errorf("%s: %w", c, err)
		}
	}
	return nil
}

// idle takes one long look, because CPU time is counted in 10 ms steps.
func idle(ctx context.Context, b *bench) error {
	window := time.Duration(b.scaled(10)) * time.Second
	return b.withDuepost(ctx, func(r *rig.Rig) error {
		used, err := r.CPUDuring(ctx, func() error { return rig.Sleep(ctx, window) })
		if err != nil {
			return err
		}
		own, redis := 100*used.Contender/window.Seconds(), 100*used.Redis/window.Seconds()
		b.table.Check("Idle, share of a core",
			fmt.Sprintf("%.2f%%: duepost %.2f%%, Redis %.2f%%", own+redis, own, redis), "under 1%", own+redis < 1)
		return nil
	})
}
