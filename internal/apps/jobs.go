package apps

import (
	"context"
	"strings"
	"time"

	"github.com/duepost/duepost/internal/loop"
	"github.com/duepost/duepost/internal/redisx"
)

// Notice is a script's word to every node that an app has work. One can be lost,
// so the scheduler also sweeps.
type Notice string

// The notices that jobs wait for.
const (
	Ready  Notice = "ready"  // there are messages to claim
	Timer  Notice = "timer"  // a timer was set that is earlier than all others
	Tick   Notice = "tick"   // a schedule got a new next tick
	Dead   Notice = "dead"   // there is a dead letter to move to the database
	Task   Notice = "task"   // a background task of webhooks was started
	Cancel Notice = "cancel" // a message was cancelled in flight
)

const (
	// jobsPerPrimary leaves connections for the API, however many apps have work.
	jobsPerPrimary = 16
	// activeFor outlasts the call that made an app active.
	activeFor = redisx.CallTimeout
)

// Job is background work that is done for each app when it falls due.
type Job = loop.Job[*App]

// NewJob returns a job that leaves a suspended app alone. Its next check finds the work again.
func NewJob(round func(context.Context, *App) (time.Duration, error)) *Job {
	return NewJobEvenIfSuspended(whileServed(round))
}

// NewJobEvenIfSuspended returns a job whose rounds take turns with others on the app's primary, so
// a primary that hangs holds up only its own apps. A round that has begun is left to
// finish, since abandoning a call would lose its reply.
func NewJobEvenIfSuspended(round func(context.Context, *App) (time.Duration, error)) *Job {
	return loop.NewJob(func(ctx context.Context, a *App) (time.Duration, error) {
		if a.Removed() {
			return loop.Never, nil
		}
		primary, err := a.Primary(ctx)
		if err != nil {
			return 0, err
		}
		value, known := a.store.jobSlots.Load(primary)
		if !known {
			value, _ = a.store.jobSlots.LoadOrStore(primary, make(chan struct{}, jobsPerPrimary))
		}
		slots := value.(chan struct{})
		select {
		case slots <- struct{}{}:
			defer func() { <-slots }()
			return round(context.WithoutCancel(ctx), a)
		case <-ctx.Done():
			return 0, ctx.Err()
		}
	})
}

// OnNotice names the job that a notice is for.
func (s *Store) OnNotice(notice Notice, job *Job) {
	s.jobs.Store(notice, job)
}

// Expect has this node act as if a notice came after wait. It reports whether a job is for it.
func (a *App) Expect(notice Notice, wait time.Duration) bool {
	job, known := a.store.jobs.Load(notice)
	if known {
		job.(*Job).After(a, wait)
	}
	return known
}

// MarkActive has the scheduler check the app every round, for a few seconds.
func (a *App) MarkActive() {
	a.checkUntil.Store(time.Now().Add(activeFor).UnixMilli())
}

// NeedsCheck reports whether the app is active, or has not been checked since it was.
func (a *App) NeedsCheck(now time.Time) bool {
	until := a.checkUntil.Load()
	if until != 0 && until < now.UnixMilli() {
		a.checkUntil.CompareAndSwap(until, 0)
	}
	return until != 0
}

// CheckOnce has the scheduler check the app in its next round.
func (a *App) CheckOnce() {
	a.checkUntil.CompareAndSwap(0, 1)
}

func (a *App) channel() string {
	return a.Key("notices")
}

// receive takes what the node's one subscription brings.
func (s *Store) receive(channel, notice string) {
	switch app := s.App(nameIn(channel)); {
	case nameIn(channel) == serverName:
		(*s.serverNotices.Load())(notice)
	case app == nil:
	case notice == redisx.Subscribed:
		app.CheckOnce() // for the notices that it missed
	default:
		if app.MarkActive(); !app.Expect(Notice(notice), 0) {
			app.WakePolls(notice)
		}
	}
}

// nameIn returns the name of the app that a key or a channel belongs to.
func nameIn(key string) string {
	return key[strings.Index(key, "{")+1 : strings.Index(key, "}")]
}
