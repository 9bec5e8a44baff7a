package main

import (
	"context"
	"time"

	"github.com/duepost/duepost/bench/report"
	"github.com/duepost/duepost/bench/rig"
)

func init() { register(30, "schedules", schedules) }

func schedules(ctx context.Context, b *bench) error {
	count := b.scaled(100_000)
	timeToCreate := 2*time.Second + time.Duration(count)*600*time.Microsecond

	var seconds report.Sample
	err := alternate(b, []rig.Contender{rig.Duepost}, func(rig.Contender) error {
		return b.withDuepost(ctx, func(r *rig.Rig) error {
			tick := time.Now().Add(timeToCreate).Truncate(time.Second)
			cron := "Upstash-Cron: " + tick.UTC().Format("5 4 15 2 1") + " *\r\n"
			timing, err := r.Deliver(ctx, rig.Load{
				Messages:  count,
				Route:     func(int) string { return "/v2/schedules/" },
				Header:    func(int) string { return cron },
				PublishBy: tick,
			})
			if err != nil {
				return err
			}
			seconds = append(seconds, timing.Last().Sub(tick).Seconds())
			return nil
		})
	})
	if err != nil {
		return err
	}
	b.table.Check(report.Count(count)+" schedules due on one second, last arrival", seconds.Format("s"), "within 15 s", seconds.Median() <= 15)
	return nil
}
