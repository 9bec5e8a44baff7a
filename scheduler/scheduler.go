// Package scheduler does what happens because time has passed: timers run out,
// schedules tick, leases expire, history ages and the store fills. Every node
// runs one; the store's scripts keep them from doing anything twice.
package scheduler

import (
	"context"
	"log/slog"
	"slices"
	"sync"
	"time"

	"github.com/duepost/duepost/internal/apps"
	"github.com/duepost/duepost/internal/loop"
	"github.com/duepost/duepost/internal/queue"
)

// Scheduler runs the time-driven loops of every app.
type Scheduler struct {
	loops []*loop.Loop
}

// Options are what a Scheduler needs.
type Options struct {
	Store     *apps.Store
	Retention Retention
	// FreeDisk, if set, reads the bytes left on the store's disk.
	FreeDisk func() (int64, error)
	Log      *slog.Logger
}

// New returns a scheduler for every app in the store.
func New(options Options) *Scheduler {
	room := &steward{store: options.Store, freeDisk: options.FreeDisk, log: options.Log, trimmers: map[*apps.App]*trimmer{}}
	loops := []*loop.Loop{loop.New(room.round, options.Store.Filling)}
	for _, app := range options.Store.Apps() {
		log := options.Log.With("app", app.Name())
		trim := newTrimmer(app, options.Retention)
		room.trimmers[app] = trim
		loops = append(loops,
			loop.New(func(ctx context.Context) (time.Duration, error) { return queue.PromoteTimers(ctx, app) }, app.Signals.Timer),
			loop.New((&ticker{app: app, log: log}).round, app.Signals.Tick),
			loop.New((&reaper{app: app, log: log}).round, nil),
			loop.New(trim.round, trim.wake),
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
