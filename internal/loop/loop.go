// Package loop runs rounds of background work: it sleeps between them, wakes
// early on a signal, and knows whether they are making progress.
package loop

import (
	"context"
	"errors"
	"sync/atomic"
	"time"
)

const (
	// Poll is the longest sleep. It is the net under a lost signal.
	Poll = time.Second

	retryPause = 100 * time.Millisecond
	stalledAt  = 10 * Poll
)

// Round does a bounded amount of work and returns how long to sleep after it.
// It logs its own failure if that is worth a line.
type Round func(context.Context) (time.Duration, error)

// Contained is an error that concerns only what a round was working on. The loop
// backs off, but has not stalled: another process would do no better.
type Contained string

func (c Contained) Error() string {
	return string(c)
}

// Loop repeats a Round.
type Loop struct {
	round    Round
	wake     <-chan struct{}
	progress atomic.Pointer[time.Time]
}

// New returns a loop that also wakes on a signal from wake, which may be nil.
func New(round Round, wake <-chan struct{}) *Loop {
	l := &Loop{round: round, wake: wake}
	l.progress.Store(new(time.Now()))
	return l
}

// Run repeats the round until ctx ends. A round that has begun is left to
// finish, since abandoning a call would lose its reply.
func (l *Loop) Run(ctx context.Context) {
	roundCtx := context.WithoutCancel(ctx)
	timer := time.NewTimer(0)
	defer timer.Stop()

	for pause := retryPause; ctx.Err() == nil; {
		sleep, err := l.round(roundCtx)
		wake := l.wake
		if err != nil {
			sleep, wake, pause = pause, nil, min(2*pause, Poll)
		} else {
			pause = retryPause
		}
		if _, contained := errors.AsType[Contained](err); err == nil || contained {
			l.progress.Store(new(time.Now()))
		}
		if sleep <= 0 {
			continue
		}

		timer.Reset(min(sleep, Poll))
		select {
		case <-ctx.Done():
		case <-wake:
		case <-timer.C:
		}
	}
}

// Stalled reports whether no round has succeeded for a while.
func (l *Loop) Stalled() bool {
	return time.Since(*l.progress.Load()) > stalledAt
}

// Wake sends a signal, unless one is already waiting. signal must have room for one.
func Wake(signal chan<- struct{}) {
	select {
	case signal <- struct{}{}:
	default:
	}
}
