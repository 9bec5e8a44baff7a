// Package scheduler does what happens because time has passed: timers run out,
// schedules tick, leases expire, history ages and the store fills. Every node
// runs one; the store's scripts keep them from doing anything twice.
//
// Each kind of work is a job, which is done for an app when that app has some due.
// Jobs learn their times from their own results, from notices, and from the sweep.
package scheduler

import (
	"cmp"
	"context"
	"log/slog"
	"math"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/duepost/duepost/internal/alerts"
	"github.com/duepost/duepost/internal/apps"
	"github.com/duepost/duepost/internal/database"
	"github.com/duepost/duepost/internal/loop"
	"github.com/duepost/duepost/internal/queue"
	"github.com/duepost/duepost/internal/redisx"
)

// Options are what a Scheduler needs.
type Options struct {
	Store     *apps.Store
	Retention Retention
	// CopyDelay is the longest that history waits to be copied to the database. Zero means DefaultCopyDelay.
	CopyDelay time.Duration
	// FreeDisk, if set, reads the bytes left on the store's disk.
	FreeDisk func() (int64, error)
	// DatabaseDisk is set if the database is a file.
	DatabaseDisk *DatabaseDisk
	Alerts       alerts.Options
	Log          *slog.Logger
}

// Scheduler does the time-driven work of every app.
type Scheduler struct {
	Options
	states apps.Local[*appState]
	sweeps *loop.Job[*shard]
	alerts *alerts.Watcher

	// These jobs need only the store. The node has stalled if one of them has.
	jobs                                                                []*apps.Job
	reaping, abandoned, history, reachLog, topics, lanes, expiredValues *apps.Job

	// These wait for the database, and may do so for as long as it is down.
	copying, movingRuns, deadLetters, tasks, erasures *apps.Job
	room                                              databaseRoom
	outage                                            databaseOutage

	mu     sync.Mutex
	shards map[redisx.Server]*shard
}

// appState is what the scheduler last knew of an app.
type appState struct {
	usage        atomic.Pointer[apps.Usage]
	historyLimit atomic.Int64
	// reapAsOf is a time of the store's by which every live worker had renewed.
	reapAsOf     atomic.Int64
	valuesCursor string
	loggedReach  loggedReach
	copy         copyState
	letters      letterState
}

func newAppState(*apps.App) *appState {
	state := &appState{valuesCursor: "0"}
	state.usage.Store(new(apps.Usage))
	state.historyLimit.Store(math.MaxInt64)
	return state
}

// New returns a scheduler for the apps that are in the store, now or later.
func New(options Options) *Scheduler {
	s := &Scheduler{Options: options, states: apps.Local[*appState]{New: newAppState}}
	s.CopyDelay = cmp.Or(s.CopyDelay, DefaultCopyDelay)
	s.sweeps = loop.NewJob(s.sweep)
	s.alerts = alerts.NewWatcher(s.Store, s.Alerts, s.Log)

	s.Store.OnNotice(apps.Timer, s.addJob(queue.PromoteTimers))
	s.Store.OnNotice(apps.Tick, s.addJob(s.fireSchedules))
	s.reaping = s.addJob(inPages(s.reapLeases))
	s.abandoned = s.addJob(inPages(queue.SettleAbandoned))
	s.history = apps.NewJobEvenIfSuspended(inPages(s.trimHistory))
	s.jobs = append(s.jobs, s.history)
	s.reachLog = s.addJob(s.logReach)
	s.topics = s.addJob(inPages(s.trimTopics))
	s.lanes = s.addJob(inPages(s.forgetLanes))
	s.expiredValues = s.addJob(inPages(s.forgetExpiredValues))

	s.copying = newDatabaseJob(s.copyHistory)
	s.movingRuns = newDatabaseJob(s.moveRuns)
	s.deadLetters = newDatabaseJob(s.tendLetters)
	s.Store.OnNotice(apps.Dead, s.deadLetters)
	s.tasks = newDatabaseJob(s.stepTasks)
	s.Store.OnNotice(apps.Task, s.tasks)
	s.erasures = newDatabaseJob(s.eraseWebhooks)
	s.outage.log, s.outage.failing = s.Log, map[any]bool{}
	if s.DatabaseDisk != nil {
		s.Store.Database().GrowOnlyIf(s.databaseHasRoom)
	}
	return s
}

func (s *Scheduler) addJob(round func(context.Context, *apps.App) (time.Duration, error)) *apps.Job {
	job := apps.NewJob(round)
	s.jobs = append(s.jobs, job)
	return job
}

// inPages makes a job's round of work that does a page and reports whether there is more.
func inPages(page func(context.Context, *apps.App) (more bool, err error)) func(context.Context, *apps.App) (time.Duration, error) {
	return func(ctx context.Context, app *apps.App) (time.Duration, error) {
		more, err := page(ctx, app)
		if !more {
			return loop.Never, err
		}
		return 0, err
	}
}

// Run blocks until ctx ends.
func (s *Scheduler) Run(ctx context.Context) {
	var running sync.WaitGroup
	defer running.Wait()
	running.Go(func() { s.sweeps.Run(ctx) })
	running.Go(func() { s.runAudit(ctx) })
	running.Go(func() { s.alerts.Run(ctx) })
	running.Go(func() { s.runExpiry(ctx) })
	running.Go(func() { s.tendVectors(ctx, "remove deleted vectors", (*database.DB).SweepVectors) })
	running.Go(func() { s.tendVectors(ctx, "build HNSW indexes", (*database.DB).IndexVectors) })
	for _, job := range append([]*apps.Job{s.copying, s.movingRuns, s.deadLetters, s.tasks, s.erasures}, s.jobs...) {
		running.Go(func() { job.Run(ctx) })
	}
	for ticks := time.Tick(loop.Poll); ctx.Err() == nil; {
		s.startSweeps(ctx)
		select {
		case <-ctx.Done():
		case <-ticks:
		case <-s.Store.Filling:
		}
	}
}

// Stalled reports whether any job has stopped making progress.
func (s *Scheduler) Stalled() bool {
	return s.sweeps.Stalled() || slices.ContainsFunc(s.jobs, (*apps.Job).Stalled)
}

// reapLeases takes messages back from workers that have gone silent.
func (s *Scheduler) reapLeases(ctx context.Context, app *apps.App) (more bool, err error) {
	reaped, err := queue.ReapLeases(ctx, app, time.UnixMilli(s.states.Of(app).reapAsOf.Load()))
	if reaped > 0 {
		s.Log.Warn("took back messages from a worker that went silent", "app", app.Name(), "messages", reaped)
	}
	return reaped > 0, err
}
