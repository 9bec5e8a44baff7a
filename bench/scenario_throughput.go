package main

import (
	"context"
	"fmt"

	"github.com/duepost/duepost/bench/report"
	"github.com/duepost/duepost/bench/rig"
)

func init() {
	register(10, "throughput", throughput)
	register(11, "fsync-always", fsyncAlways)
}

// raceMessages keeps the fastest contender that has a store busy for several seconds.
const raceMessages = 60_000

func throughput(ctx context.Context, b *bench) error {
	race, err := b.race(ctx, "fsync each second", rig.EverySecond, rig.Everyone, nil)
	if err != nil {
		return err
	}
	b.timesAsFast(race, rig.Asynq, 2)
	b.timesAsFast(race, rig.BullMQ, 2)
	b.timesAsFast(race, rig.Relay, 0.65)
	b.reportCPU(race)
	share := race.redisCPU.ratio(rig.Duepost, rig.Asynq)
	b.table.Check("Redis CPU per message, against asynq", fmt.Sprintf("%.2fx", share), "at most 0.3x", share <= 0.3)
	return nil
}

func fsyncAlways(ctx context.Context, b *bench) error {
	race, err := b.race(ctx, "fsync always", rig.Always, rig.Durable, nil)
	if err != nil {
		return err
	}
	b.timesAsFast(race, rig.Asynq, 4)
	b.reportCPU(race)
	return nil
}

// raceResult holds messages a second, and microseconds of CPU per message.
type raceResult struct {
	setting                string
	contenders             []rig.Contender
	rate, redisCPU, ownCPU samples[rig.Contender]
}

// race gives each contender the same load, and reports their rates. The clock stops at
// the last arrival, but CPU is counted until the history has been copied. setUp may be nil.
func (b *bench) race(ctx context.Context, setting string, fsync rig.Fsync, contenders []rig.Contender, setUp func(rig.Contender, *rig.Rig) error) (raceResult, error) {
	messages := b.scaled(raceMessages)
	race := raceResult{setting, contenders, samples[rig.Contender]{}, samples[rig.Contender]{}, samples[rig.Contender]{}}
	err := alternate(b, contenders, func(c rig.Contender) error {
		return b.with(ctx, c, fsync, func(r *rig.Rig) error {
			if setUp != nil {
				if err := setUp(c, r); err != nil {
					return err
				}
			}
			var timing rig.Timing
			used, err := r.CPUDuring(ctx, func() (err error) {
				if timing, err = r.Deliver(ctx, rig.Load{Messages: messages}); err != nil {
					return err
				}
				return r.CatchUp(ctx)
			})
			if err != nil {
				return err
			}
			race.rate.add(c, timing.Rate())
			race.redisCPU.add(c, used.Redis*1e6/float64(messages))
			race.ownCPU.add(c, used.Contender*1e6/float64(messages))
			return nil
		})
	})
	if err != nil {
		return race, err
	}

	panel := report.Panel{Title: "Messages a second, " + setting}
	for _, c := range contenders {
		b.table.Add(fmt.Sprintf("Messages/s, %s: %s", setting, c), race.rate[c].Format(""))
		panel.Bars = append(panel.Bars, report.Bar{Label: string(c), Value: race.rate[c].Median(), Ours: c == rig.Duepost})
	}
	b.chart = append(b.chart, panel)
	return race, nil
}

func (b *bench) timesAsFast(race raceResult, peer rig.Contender, target float64) {
	ratio := race.rate.ratio(rig.Duepost, peer)
	b.table.Check(fmt.Sprintf("Messages/s, %s, against %s", race.setting, peer),
		fmt.Sprintf("%.2fx", ratio), fmt.Sprintf("at least %gx", target), ratio >= target)
}

func (b *bench) reportCPU(race raceResult) {
	for _, c := range race.contenders {
		b.table.Add(fmt.Sprintf("CPU per message, %s: %s", race.setting, c),
			fmt.Sprintf("Redis %s, itself %s", race.redisCPU[c].Format("µs"), race.ownCPU[c].Format("µs")))
	}
}
