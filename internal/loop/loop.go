// Package loop runs background work when it falls due, tries it again when it
// fails, and knows whether it is making progress.
package loop

import (
	"context"
	"errors"
	"math"
	"sync"
	"time"
)

const (
	// Poll is how often to look for work whose notice was lost.
	Poll = time.Second
	// Never is the wait of a job that has nothing more to do.
	Never = time.Duration(math.MaxInt64)

	retryPause = 100 * time.Millisecond
	stalledAt  = 10 * Poll
)

// Contained is an error that concerns only what a round was working on. The job
// backs off, but has not stalled: another process would do no better.
type Contained string

func (c Contained) Error() string {
	return string(c)
}

// Job is one kind of work, done for each key when it falls due, and never twice at
// once for one key. A key with nothing due costs nothing.
type Job[K comparable] struct {
	round  func(context.Context, K) (time.Duration, error)
	atOnce int
	rounds sync.WaitGroup

	mu      sync.Mutex
	ctx     context.Context // nil until Run
	pending map[K]*pending
	working map[K]time.Time // since when, without progress
	running int
	queued  []K // working, but waiting for their turn
}

type pending struct {
	due   time.Time
	timer *time.Timer
}

// NewJob returns a job whose round does a bounded amount of work, and returns the
// wait until the next.
func NewJob[K comparable](round func(context.Context, K) (time.Duration, error)) *Job[K] {
	return NewLimitedJob(math.MaxInt, round)
}

// NewLimitedJob returns a job that works for so many keys at once. The others wait their turn, with no goroutine.
func NewLimitedJob[K comparable](atOnce int, round func(context.Context, K) (time.Duration, error)) *Job[K] {
	return &Job[K]{round: round, atOnce: atOnce, pending: map[K]*pending{}, working: map[K]time.Time{}}
}

// After asks for a round for key to begin within wait.
func (j *Job[K]) After(key K, wait time.Duration) {
	if wait == Never {
		return
	}
	due := time.Now().Add(wait)
	j.mu.Lock()
	defer j.mu.Unlock()
	if p := j.pending[key]; p == nil {
		j.pending[key] = &pending{due, time.AfterFunc(wait, func() { j.work(key) })}
	} else if due.Before(p.due) {
		p.due = due
		p.timer.Reset(wait)
	}
}

// Run does the rounds until ctx ends, and waits for those that have begun.
func (j *Job[K]) Run(ctx context.Context) {
	j.mu.Lock()
	j.ctx = ctx
	for _, p := range j.pending {
		p.timer.Reset(time.Until(p.due))
	}
	j.mu.Unlock()

	<-ctx.Done()
	j.mu.Lock()
	for _, p := range j.pending {
		p.timer.Stop()
	}
	j.mu.Unlock()
	j.rounds.Wait()
}

func (j *Job[K]) work(key K) {
	for hasTurn := j.begin(key); hasTurn; key, hasTurn = j.end(key) {
		j.tryUntilDone(key)
	}
}

func (j *Job[K]) tryUntilDone(key K) {
	for pause := retryPause; ; pause = min(2*pause, Poll) {
		wait, err := j.round(j.ctx, key)
		if err == nil {
			j.After(key, wait)
			return
		}
		if _, contained := errors.AsType[Contained](err); contained {
			j.mu.Lock()
			j.working[key] = time.Now()
			j.mu.Unlock()
		}
		if !Sleep(j.ctx, pause) {
			return
		}
	}
}

func (j *Job[K]) begin(key K) bool {
	j.mu.Lock()
	defer j.mu.Unlock()
	if _, isWorking := j.working[key]; isWorking || j.pending[key] == nil || j.ctx == nil || j.ctx.Err() != nil {
		return false
	}
	j.pending[key].timer.Stop()
	delete(j.pending, key)
	j.working[key] = time.Now()
	if j.running == j.atOnce {
		j.queued = append(j.queued, key)
		return false
	}
	j.running++
	j.rounds.Add(1)
	return true
}

// end passes the turn on to the key that has waited longest, if there is one.
func (j *Job[K]) end(key K) (next K, hasTurn bool) {
	j.mu.Lock()
	defer j.mu.Unlock()
	delete(j.working, key)
	if p := j.pending[key]; p != nil {
		p.timer.Reset(time.Until(p.due)) // it may have fired during the round
	}
	if len(j.queued) > 0 && j.ctx.Err() == nil {
		next, j.queued = j.queued[0], j.queued[1:]
		return next, true
	}
	j.running--
	j.rounds.Done()
	return next, false
}

// BusyFor returns how long the key's round has been waiting or working, or zero if it has none.
func (j *Job[K]) BusyFor(key K) time.Duration {
	j.mu.Lock()
	defer j.mu.Unlock()
	if since, isWorking := j.working[key]; isWorking {
		return time.Since(since)
	}
	return 0
}

// Stalled reports whether some key's rounds have not succeeded for a while.
func (j *Job[K]) Stalled() bool {
	j.mu.Lock()
	defer j.mu.Unlock()
	for _, since := range j.working {
		if time.Since(since) > stalledAt {
			return true
		}
	}
	return false
}

// Sleep waits for d, and reports false if ctx ended first.
func Sleep(ctx context.Context, d time.Duration) bool {
	select {
	case <-ctx.Done():
		return false
	case <-time.After(d):
		return true
	}
}

// Wake sends a signal, unless one is already waiting. signal must have room for one.
func Wake(signal chan<- struct{}) {
	select {
	case signal <- struct{}{}:
	default:
	}
}
