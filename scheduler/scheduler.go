// Package scheduler does what happens because time has passed: timers run out,
// schedules tick, leases expire and history ages. Every node runs one; the
// store's scripts keep them from doing anything twice.
package scheduler

import (
	"context"
	"log/slog"
	"slices"
	"sync"

	"github.com/duepost/duepost/internal/loop"
	"github.com/duepost/duepost/internal/store"
)

// Scheduler runs the time-driven loops of every app.
type Scheduler struct {
	loops []*loop.Loop
}

// New returns a scheduler for the apps in s.
func New(s *store.Store, retention Retention, log *slog.Logger) *Scheduler {
	apps := s.Apps()
	var loops []*loop.Loop
	for _, app := range apps {
		log := log.With("app", app.Name())
		loops = append(loops,
			loop.New(app.PromoteTimers, app.Signals.Timer),
			loop.New((&ticker{app: app, log: log}).round, app.Signals.Tick),
			loop.New((&reaper{app: app, log: log}).round, nil),
			loop.New((&trimmer{app: app, retention: retention, sharers: len(apps)}).round, nil),
		)
	}
	return &Scheduler{loops: loops}
}

// Run blocks until ctx ends.
func (s *Scheduler) Run(ctx context.Context) {
	var running sync.WaitGroup
	for _, l := range s.loops {
		running.Go(func() { l.Run(ctx) })
	}
	running.Wait()
}

// Stalled reports whether any loop has stopped making progress.
func (s *Scheduler) Stalled() bool {
	return slices.ContainsFunc(s.loops, (*loop.Loop).Stalled)
}
