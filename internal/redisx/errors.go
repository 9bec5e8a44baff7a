package redisx

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/duepost/duepost/internal/loop"
)

var (
	// ErrNotFound means that the thing named does not exist, or no longer does.
	ErrNotFound = errors.New("not found")
	// ErrChanged means that a compare-and-set found something newer than what was read.
	ErrChanged = errors.New("changed since it was read")
	// ErrUnavailable means that the store did not answer. A write may or may not
	// have happened. The cause has been logged.
	ErrUnavailable = errors.New("the store is unavailable")
	// ErrDamaged means that the store answered, but some of a keyspace's data is not
	// what it should be, or a script failed on it. Other keyspaces are not affected.
	ErrDamaged error = loop.Contained("the app's data in the store is damaged")
	// ErrFull means that a write was refused for want of memory or disk.
	ErrFull = errors.New("the store is full")
	// ErrTooLarge means that one request would store too much.
	ErrTooLarge = errors.New("too large")
	// ErrLimit means that there are as many of something as there may be.
	ErrLimit = errors.New("limit reached")
)

// Rejection is a script's word for why it did nothing; empty if it did its work.
type Rejection string

// Reasons are the errors that some scripts' rejections stand for.
type Reasons map[Rejection]error

// Err returns the error for a rejection, or nil for none.
func (reasons Reasons) Err(r Rejection) error {
	switch {
	case r == "":
		return nil
	case r == "not-found":
		return ErrNotFound
	case r == "changed":
		return ErrChanged
	case reasons[r] != nil:
		return reasons[r]
	}
	return fmt.Errorf("%w: %s", ErrUnavailable, string(r))
}

// Classify turns the client's error into one of ours, and logs an outage.
func (p *Pool) Classify(err error) error {
	switch {
	case err == nil:
		p.outage.End()
		return nil
	case errors.Is(err, redis.Nil):
		return ErrNotFound
	case errors.Is(err, context.Canceled), errors.Is(err, ErrDamaged), errors.Is(err, ErrUnavailable):
		return err
	case isDamage(err):
		return fmt.Errorf("%w: %w", ErrDamaged, undone{err})
	case redis.HasErrorPrefix(err, "OOM"):
		if p.OnFull != nil {
			p.OnFull()
		}
		return fmt.Errorf("%w: it is at its memory limit", ErrFull)
	default:
		p.outage.Note(err)
		p.Rediscover()
		return fmt.Errorf("%w: %w", ErrUnavailable, err)
	}
}

// OutageLog reports failures at a bounded rate, however many calls fail.
type OutageLog struct {
	Log      *slog.Logger
	reported atomic.Bool

	mu         sync.Mutex
	lastReport time.Time
	failures   int
}

const reportInterval = 10 * time.Second

// Note counts a call that failed.
func (o *OutageLog) Note(err error) {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.failures++
	if time.Since(o.lastReport) >= reportInterval {
		o.Log.Error("calls to the store are failing", "error", err, "failed_calls", o.failures)
		o.lastReport, o.failures = time.Now(), 0
		o.reported.Store(true)
	}
}

// End counts a call that was answered.
func (o *OutageLog) End() {
	if o.reported.CompareAndSwap(true, false) {
		o.Log.Info("the store is answering again")
	}
}

// TimeoutAsOutage classifies the error of a call that ran out of time while it waited its turn.
func TimeoutAsOutage(err error) error {
	if errors.Is(err, context.DeadlineExceeded) && !errors.Is(err, ErrUnavailable) {
		return fmt.Errorf("%w: %w", ErrUnavailable, err)
	}
	return err
}
