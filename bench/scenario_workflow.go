package main

import (
	"context"
	"fmt"

	"github.com/duepost/duepost/bench/report"
	"github.com/duepost/duepost/bench/rig"
)

const (
	concurrentRuns = 200
	stepsPerRun    = 10

	shortRun, longRun = 100, 1000 // steps
)

func init() {
	register(87, "workflow", workflow)
	register(88, "workflow-length", workflowLength)
}

func workflow(ctx context.Context, b *bench) error {
	var rate report.Sample
	var gaps lateness
	err := alternate(b, []rig.Contender{rig.Duepost}, func(rig.Contender) error {
		return b.withDuepost(ctx, func(r *rig.Rig) error {
			alone, err := r.RunWorkflows(ctx, b.scaled(100), stepsPerRun, 1)
			if err != nil {
				return err
			}
			var all report.Sample
			for _, gap := range alone.Gaps {
				all = append(all, milliseconds(gap))
			}
			gaps.add(all)

			runs := b.scaled(1000)
			together, err := r.RunWorkflows(ctx, runs, stepsPerRun, concurrentRuns)
			rate = append(rate, float64(runs*stepsPerRun)/together.Took.Seconds())
			return err
		})
	})
	if err != nil {
		return err
	}
	b.table.Add(fmt.Sprintf("Workflow steps/s, %d runs of %d steps at a time", concurrentRuns, stepsPerRun), rate.Format(""))
	b.table.Check("Workflow step submitted to next delivery, idle", gaps.String(), "p50 under 10 ms", gaps.p50.Median() < 10)
	return nil
}

// workflowLength takes as many steps in short runs as in long ones, a run at a time.
func workflowLength(ctx context.Context, b *bench) error {
	steps, lengths := b.scaled(3)*longRun, []int{shortRun, longRun}
	own, redis, both := samples[int]{}, samples[int]{}, samples[int]{}
	err := alternate(b, lengths, func(length int) error {
		return b.withDuepost(ctx, func(r *rig.Rig) error {
			runs := steps / length
			used, err := r.CPUDuring(ctx, func() error {
				if _, err := r.RunWorkflows(ctx, runs, length, 1); err != nil {
					return err
				}
				return r.CatchUp(ctx)
			})
			own.add(length, used.Contender*1000/float64(runs))
			redis.add(length, used.Redis*1000/float64(runs))
			both.add(length, (used.Contender+used.Redis)*1000/float64(runs))
			return err
		})
	})
	if err != nil {
		return err
	}
	for _, length := range lengths {
		b.table.Add(fmt.Sprintf("CPU for a workflow of %s steps", report.Count(length)),
			fmt.Sprintf("Redis %s, duepost %s", redis[length].Format("ms"), own[length].Format("ms")))
	}
	ratio := both.ratio(longRun, shortRun)
	b.table.Check("CPU for the longer workflow, against the shorter", fmt.Sprintf("%.1fx", ratio), "under 12x", ratio < 12)
	return nil
}
