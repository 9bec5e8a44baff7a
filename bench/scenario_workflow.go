package main

import (
	"context"
	"fmt"

	"github.com/duepost/duepost/bench/report"
	"github.com/duepost/duepost/bench/rig"
)

const concurrentRuns = 200

func init() { register(87, "workflow", workflow) }

func workflow(ctx context.Context, b *bench) error {
	var rate report.Sample
	var gaps lateness
	err := alternate(b, []rig.Contender{rig.Duepost}, func(rig.Contender) error {
		return b.withDuepost(ctx, func(r *rig.Rig) error {
			alone, err := r.RunWorkflows(ctx, b.scaled(100), 1)
			if err != nil {
				return err
			}
			var all report.Sample
			for _, gap := range alone.Gaps {
				all = append(all, milliseconds(gap))
			}
			gaps.add(all)

			runs := b.scaled(1000)
			together, err := r.RunWorkflows(ctx, runs, concurrentRuns)
			rate = append(rate, float64(runs*rig.StepsPerRun)/together.Took.Seconds())
			return err
		})
	})
	if err != nil {
		return err
	}
	b.table.Add(fmt.Sprintf("Workflow steps/s, %d runs of %d steps at a time", concurrentRuns, rig.StepsPerRun), rate.Format(""))
	b.table.Check("Workflow step submitted to next delivery, idle", gaps.String(), "p50 under 10 ms", gaps.p50.Median() < 10)
	return nil
}
