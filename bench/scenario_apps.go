package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"sync"
	"time"

	"github.com/duepost/duepost/bench/report"
	"github.com/duepost/duepost/bench/rig"
)

func init() {
	register(71, "idle-apps", idleApps)
	register(72, "busy-apps", busyApps)
}

func idleApps(ctx context.Context, b *bench) error {
	apps, window := min(b.scaled(10_000), 10_000), 10*time.Second
	return b.withDuepost(ctx, func(r *rig.Rig) error {
		ready, err := r.RestartWithApps(ctx, apps)
		if err != nil {
			return err
		}
		watching, stop := context.WithCancel(ctx)
		defer stop()
		peak := r.WatchRSS(watching)
		busyFor, err := awaitQuiet(ctx, r)
		if err != nil {
			return err
		}
		used, err := r.CPUDuring(ctx, func() error { return rig.Sleep(ctx, window) })
		if err != nil {
			return err
		}

		name := report.Count(apps) + " idle apps"
		own, redis, megabytes := 100*used.Contender/window.Seconds(), 100*used.Redis/window.Seconds(), float64(peak())/1e6
		b.table.Check(name+", first start", fmt.Sprintf("%.2f s", ready.Seconds()), "at most 2 s", ready <= 2*time.Second)
		b.table.Add(name+", then busy setting them up", fmt.Sprintf("%.0f s", busyFor.Seconds()))
		b.table.Check(name+", share of a core", fmt.Sprintf("%.2f%%: duepost %.2f%%, Redis %.2f%%", own+redis, own, redis), "under 5%", own+redis < 5)
		b.table.Check(name+", duepost's memory", fmt.Sprintf("%.0f MB", megabytes), "under 200 MB", megabytes < 200)
		return nil
	})
}

// awaitQuiet returns how long it was until a second in which duepost and Redis used under
// a tenth of a core, or a minute if there was none.
func awaitQuiet(ctx context.Context, r *rig.Rig) (busyFor time.Duration, err error) {
	for ; busyFor < time.Minute; busyFor += time.Second {
		used, err := r.CPUDuring(ctx, func() error { return rig.Sleep(ctx, time.Second) })
		if err != nil || used.Contender+used.Redis < 0.1 {
			return busyFor, err
		}
	}
	return busyFor, nil
}

// busyApps has each app publish once a second, and times each message from when its
// publish should have begun. The first second warms up, and is not counted.
func busyApps(ctx context.Context, b *bench) error {
	const seconds = 10
	apps := b.scaled(1000)
	arrivals := make(chan time.Duration, apps*seconds)
	receiver := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, request *http.Request) {
		body, _ := io.ReadAll(request.Body)
		if due, err := time.Parse(time.RFC3339Nano, string(body)); err == nil {
			arrivals <- time.Since(due)
		}
	}))
	defer receiver.Close()

	return b.withDuepost(ctx, func(r *rig.Rig) (err error) {
		if _, err := r.RestartWithApps(ctx, apps); err != nil {
			return err
		}
		callers := make([]*rig.Caller, apps)
		for app := range callers {
			if callers[app], err = r.NewCallerOf(app); err != nil {
				return err
			}
		}
		start, failures := time.Now(), make([]error, apps)
		var publishing sync.WaitGroup
		for app, caller := range callers {
			publishing.Go(func() {
				for second := 0; second <= seconds && failures[app] == nil; second++ {
					due, body := start.Add(time.Duration(second*apps+app)*time.Second/time.Duration(apps)), "warm-up"
					if time.Sleep(time.Until(due)); second > 0 {
						body = due.Format(time.RFC3339Nano)
					}
					_, failures[app] = caller.Request(http.MethodPost, "/v2/publish/"+receiver.URL, body)
				}
			})
		}
		publishing.Wait()
		if err := cmp.Or(failures...); err != nil {
			return err
		}

		var late report.Sample
		for range apps * seconds {
			select {
			case took := <-arrivals:
				late = append(late, milliseconds(took))
			case <-time.After(time.Minute):
				return errors.New("some messages never arrived")
			}
		}
		p99 := late.Percentile(99)
		b.table.Check(report.Count(apps)+" apps sending a message a second each, publish to arrival",
			fmt.Sprintf("p50 %.1f ms, p99 %.1f ms", late.Median(), p99), "p99 under 25 ms", p99 < 25)
		return nil
	})
}
