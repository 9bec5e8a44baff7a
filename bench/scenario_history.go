package main

import (
	"context"
	"fmt"
	"log"
	"net/url"
	"time"

	"github.com/duepost/duepost/bench/orders"
	"github.com/duepost/duepost/bench/report"
	"github.com/duepost/duepost/bench/rig"
)

func init() {
	register(100, "database-throughput", databaseThroughput)
	register(101, "history", historyFootprint)
	register(102, "dead-letters", manyDeadLetters)
}

const (
	ordersPerBatch = 25
	smallStore     = 64 << 20
	progressEvery  = 100_000
)

func databaseThroughput(ctx context.Context, b *bench) error {
	load := rig.Load{Messages: b.scaled(100_000), Orders: true}
	contenders := []rig.Contender{rig.DuepostWithoutDatabase, rig.Duepost}
	arrived, caughtUp, redisCPU, ownCPU := samples[rig.Contender]{}, samples[rig.Contender]{}, samples[rig.Contender]{}, samples[rig.Contender]{}
	err := alternate(b, contenders, func(c rig.Contender) error {
		return b.with(ctx, c, rig.EverySecond, func(r *rig.Rig) error {
			count := float64(load.Messages)
			used, err := r.CPUDuring(ctx, func() error {
				timing, err := r.Deliver(ctx, load)
				if err != nil {
					return err
				}
				if err := r.CatchUp(ctx); err != nil {
					return err
				}
				caughtUp.add(c, count/time.Since(timing.Start).Seconds())
				arrived.add(c, timing.Rate())
				log.Printf("  %s messages/s, and caught up %s later", report.Number(timing.Rate()), time.Since(timing.Last()).Round(time.Millisecond))
				return nil
			})
			redisCPU.add(c, used.Redis*1e6/count)
			ownCPU.add(c, used.Contender*1e6/count)
			return err
		})
	})
	if err != nil {
		return err
	}

	const setting = "1 KB of JSON"
	b.table.Add("Messages/s, "+setting+": no database", arrived[rig.DuepostWithoutDatabase].Format(""))
	b.table.Add("Messages/s, "+setting+": SQLite, to the last arrival", arrived[rig.Duepost].Format(""))
	b.table.Add("Messages/s, "+setting+": SQLite, until caught up", caughtUp[rig.Duepost].Format(""))
	ratio := caughtUp[rig.Duepost].Median() / arrived[rig.DuepostWithoutDatabase].Median()
	b.table.Check("Messages/s, SQLite until caught up, against no database", fmt.Sprintf("%.2fx", ratio), "at least 0.85x", ratio >= 0.85)
	b.reportCPU(raceResult{setting, contenders, arrived, redisCPU, ownCPU})
	return nil
}

// historyFootprint delivers once whatever -runs says, and repeats only its search.
func historyFootprint(ctx context.Context, b *bench) error {
	total := b.scaled(1_000_000)
	return b.withDuepost(ctx, func(r *rig.Rig) error {
		empty, err := r.Database.Size(ctx)
		if err != nil {
			return err
		}
		grown, err := r.Redis.GrowthDuring(ctx, func() error {
			return b.deliverOrders(ctx, r, "", total, 20_000, func() error { return nil })
		})
		if err != nil {
			return err
		}
		after := " after " + report.Count(total) + " deliveries"
		b.table.Check("Store memory above empty"+after, report.Number(grown/1e6)+" MB", "under 20 MB", grown < 20e6)

		size, err := r.Database.Size(ctx)
		if err != nil {
			return err
		}
		each := float64(size-empty) / float64(total)
		b.table.Check("Disk for each finished message"+after, report.Number(each)+" bytes", "under "+report.Count(orders.Size)+", its body", each < orders.Size)
		if err := r.Redis.AwaitRewrite(ctx); err != nil {
			return err
		}
		return b.searchBodies(r, total)
	})
}

// deliverOrders publishes a round when the one before has arrived and pause has
// returned, so that no backlog forms. It returns once the database has caught up.
func (b *bench) deliverOrders(ctx context.Context, r *rig.Rig, path string, total, round int, pause func() error) error {
	start := time.Now()
	for done := 0; done < total; {
		load := rig.Load{Messages: min(round, total-done), Orders: true, Batch: ordersPerBatch, Path: path}
		if err := pause(); err != nil {
			return err
		}
		if _, err := r.Deliver(ctx, load); err != nil {
			return fmt.Errorf("after %s messages: %w", report.Count(done), err)
		}
		if done += load.Messages; done%progressEvery < load.Messages || done == total {
			log.Printf("%s: %s arrived after %s", b.current, report.Count(done), time.Since(start).Round(time.Second))
		}
	}
	return r.CatchUp(ctx)
}

// searchBodies looks for the oldest orders, one a run, and follows cursors to the history's end.
func (b *bench) searchBodies(r *rig.Rig, total int) error {
	var seconds, pages report.Sample
	for run := range b.runs {
		text, found := orders.ID(b.scaled(warmUpMessages)+run%total), map[string]bool{}
		seconds, pages = append(seconds, 0), append(pages, 0)
		for cursor := ""; cursor != "" || pages[run] == 0; pages[run]++ {
			l, took, err := readList(r, "/v2/logs?"+url.Values{"bodyText": {text}, "cursor": {cursor}}.Encode())
			if err != nil {
				return err
			}
			for _, event := range l.Logs {
				found[event.MessageID] = true
			}
			cursor, seconds[run] = l.Cursor, seconds[run]+took/1000
		}
		if len(found) != 1 {
			return fmt.Errorf("%d messages were found by %s, which one has", len(found), text)
		}
	}
	b.table.Check("Body text, through "+report.Count(total)+" messages",
		fmt.Sprintf("%s, in %g requests", seconds.Format("s"), pages.Median()), "under 2 s", seconds.Median() < 2)
	return nil
}

func manyDeadLetters(ctx context.Context, b *bench) error {
	total := b.scaled(1_000_000)
	return b.withDuepost(ctx, func(r *rig.Rig) error {
		if err := r.Redis.LimitMemory(ctx, smallStore); err != nil {
			return err
		}
		var paused time.Duration
		grown, err := r.Redis.GrowthDuring(ctx, func() error {
			return b.deliverOrders(ctx, r, rig.FailingPath, total, 4000, func() error {
				defer func(start time.Time) { paused += time.Since(start) }(time.Now())
				return r.Redis.AwaitMemoryUnder(ctx, smallStore/3)
			})
		})
		if err != nil {
			return err
		}
		peak, err := r.Redis.PeakMemory(ctx)
		if err != nil {
			return err
		}
		title := report.Count(total) + " dead letters: "
		b.table.Check(title+"the store's peak", report.Number(peak/(1<<20))+" MiB", "within 64 MiB", peak <= smallStore)
		b.table.Add(title+"store memory above empty, once caught up", report.Number(grown/1e6)+" MB")
		b.table.Add(title+"publishing waited for the database", report.Number(paused.Seconds())+" s")
		if err := r.Redis.AwaitRewrite(ctx); err != nil {
			return err
		}

		var times report.Sample
		for range b.runs * visitsPerRun {
			took, err := timeFirstPage(r, "/v2/dlq?order=latestFirst", total)
			if err != nil {
				return err
			}
			times = append(times, took)
		}
		b.table.Check(title+"first page", times.Format("ms"), "under 50 ms", times.Median() < pageLimit)
		return nil
	})
}
