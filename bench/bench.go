package main

import (
	"context"
	"errors"
	"fmt"
	"log"
	"time"

	"github.com/duepost/duepost/bench/report"
	"github.com/duepost/duepost/bench/rig"
)

const (
	warmUpMessages = 1000
	scriptLimit    = 10 * time.Millisecond
)

// bench holds the flags and what has been measured so far.
type bench struct {
	runs  int
	scale float64
	dir   string

	table   report.Table
	chart   []report.Panel
	scripts []slowScript
	current string // the scenario that is running
}

type slowScript struct {
	rig.SlowScript
	scenario string
}

// runAll carries on past a scenario that fails, so that the rest is not lost.
func (b *bench) runAll(ctx context.Context, chosen []scenario) error {
	var failures error
	for _, s := range chosen {
		b.current = s.name
		start := time.Now()
		if err := s.run(ctx, b); err != nil {
			b.table.Check(s.name, "failed", "runs to its end", false)
			failures = errors.Join(failures, fmt.Errorf("%s: %w", s.name, err))
		}
		log.Printf("%s took %s", s.name, time.Since(start).Round(time.Second))
		if ctx.Err() != nil {
			break
		}
	}
	b.reportScripts()
	return failures
}

func (b *bench) scaled(n int) int {
	return max(1, int(float64(n)*b.scale))
}

// alternate measures each variant once, and then starts over, so that a change
// in the machine's speed falls on them all.
func alternate[V any](b *bench, variants []V, measure func(V) error) error {
	for run := range b.runs {
		for _, v := range variants {
			log.Printf("%s: %v, run %d of %d", b.current, v, run+1, b.runs)
			if err := measure(v); err != nil {
				return fmt.Errorf("%v: %w", v, err)
			}
		}
	}
	return nil
}

// with hands measure a fresh Redis and a contender that has been warmed up.
func (b *bench) with(ctx context.Context, c rig.Contender, fsync rig.Fsync, measure func(*rig.Rig) error) (err error) {
	r, err := rig.Start(ctx, b.dir, c, fsync)
	if err != nil {
		return err
	}
	defer func() { err = r.Close(err) }()

	if _, err := r.Deliver(ctx, rig.Load{Messages: b.scaled(warmUpMessages)}); err != nil {
		return fmt.Errorf("warm up: %w", err)
	}
	if err := r.CatchUp(ctx); err != nil {
		return fmt.Errorf("warm up: %w", err)
	}
	if err := measure(r); err != nil || c != rig.Duepost {
		return err
	}
	scripts, err := r.Redis.SlowScripts(ctx)
	for _, s := range scripts {
		b.scripts = append(b.scripts, slowScript{s, b.current})
	}
	if len(scripts) > 0 {
		log.Printf("  slowest of %d in the slow log: %s, %.130q", len(scripts), scripts[0].Took, scripts[0].Command)
	}
	return err
}

// withDuepost is [bench.with] for the scenarios that have no peers.
func (b *bench) withDuepost(ctx context.Context, measure func(*rig.Rig) error) error {
	return b.with(ctx, rig.Duepost, rig.EverySecond, measure)
}

func (b *bench) reportScripts() {
	var slowest slowScript
	over := 0
	for _, s := range b.scripts {
		if s.Took > slowest.Took {
			slowest = s
		}
		if s.Took > scriptLimit {
			over++
		}
	}
	result := fmt.Sprintf("none reached %s", rig.SlowLogThreshold)
	if slowest.Took > 0 {
		result = fmt.Sprintf("%.1f ms, in %s; %d passed 10 ms", milliseconds(slowest.Took), slowest.scenario, over)
	}
	b.table.Check("Slowest script, by the wall clock", result, "at most 10 ms", over == 0)
}

// samples holds a figure from each run, by variant.
type samples[V comparable] map[V]report.Sample

func (s samples[V]) add(variant V, figure float64) {
	s[variant] = append(s[variant], figure)
}

// ratio divides one variant's median by another's.
func (s samples[V]) ratio(a, b V) float64 {
	return s[a].Median() / s[b].Median()
}

func milliseconds(d time.Duration) float64 {
	return d.Seconds() * 1000
}
