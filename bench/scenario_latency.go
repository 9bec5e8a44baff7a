package main

import (
	"context"
	"fmt"
	"time"

	"github.com/duepost/duepost/bench/report"
	"github.com/duepost/duepost/bench/rig"
)

func init() {
	register(20, "latency", latency)
	register(21, "timers", timers)
}

func latency(ctx context.Context, b *bench) error {
	// The gap is out of step with asynq's polling.
	trickle := rig.Load{Messages: b.scaled(150), Gap: 11 * time.Millisecond}
	results, err := b.compareLateness(ctx, rig.Everyone, trickle)
	if err != nil {
		return err
	}
	for _, c := range rig.Everyone {
		measure, result := fmt.Sprintf("Publish to arrival, idle: %s", c), results[c]
		if c == rig.Duepost {
			b.table.Check(measure, result.String(), "p50 at most 3 ms", result.p50.Median() <= 3)
		} else {
			b.table.Add(measure, result.String())
		}
	}
	return nil
}

// timers finds asynq early, because it rounds due times down to the second.
func timers(ctx context.Context, b *bench) error {
	results, err := b.compareLateness(ctx, rig.Durable, b.timerLoad())
	if err != nil {
		return err
	}
	for _, c := range rig.Durable {
		b.table.Add(fmt.Sprintf("Timer lateness: %s", c), results[c].withEarly())
	}
	return nil
}

// timerLoad has messages fall due in another order than they were published in.
func (b *bench) timerLoad() rig.Load {
	return rig.Load{
		Messages: b.scaled(400),
		Gap:      4 * time.Millisecond,
		Delay:    func(i int) time.Duration { return time.Duration(500+i*137%500) * time.Millisecond },
	}
}

func (b *bench) compareLateness(ctx context.Context, contenders []rig.Contender, load rig.Load) (map[rig.Contender]*lateness, error) {
	results := map[rig.Contender]*lateness{}
	for _, c := range contenders {
		results[c] = &lateness{}
	}
	return results, alternate(b, contenders, func(c rig.Contender) error {
		return b.with(ctx, c, rig.EverySecond, func(r *rig.Rig) error { return results[c].measure(ctx, r, load) })
	})
}

// lateness is how long after they were due messages arrived, over several runs.
// A delay counts from the start of its publish.
type lateness struct {
	p50, p99     report.Sample
	early, total int
}

func (l *lateness) measure(ctx context.Context, r *rig.Rig, load rig.Load) error {
	timing, err := r.Deliver(ctx, load)
	if err != nil {
		return err
	}
	var all report.Sample
	for i, arrived := range timing.Arrived {
		late := arrived.Sub(timing.Due[i])
		if late < 0 {
			l.early++
		}
		all = append(all, milliseconds(late))
	}
	l.add(all)
	return nil
}

// add takes one run's figures, in milliseconds.
func (l *lateness) add(all report.Sample) {
	l.total += len(all)
	l.p50, l.p99 = append(l.p50, all.Median()), append(l.p99, all.Percentile(99))
}

func (l *lateness) String() string {
	return fmt.Sprintf("p50 %s, p99 %s", l.p50.Format("ms"), l.p99.Format("ms"))
}

func (l *lateness) withEarly() string {
	return fmt.Sprintf("%s, %s of %s early", l, report.Count(l.early), report.Count(l.total))
}
