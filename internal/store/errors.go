package store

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
	"github.com/duepost/duepost/internal/message"
)

var (
	// ErrNotFound means that the thing named does not exist, or no longer does.
	ErrNotFound = errors.New("not found")
	// ErrUnavailable means that the store did not answer. A write may or may not
	// have happened. The store has logged the cause.
	ErrUnavailable = errors.New("the store is unavailable")
	// ErrDamaged means that the store answered, but some of an app's data is not
	// what it should be, or a script failed on it. Other apps are not affected.
	ErrDamaged error = loop.Contained("the app's data in the store is damaged")
	// ErrFull means that a write was refused for want of room.
	ErrFull = errors.New("the store is full")
	// ErrUnsafe means that a write was refused because it could have been lost.
	ErrUnsafe = errors.New("the store cannot keep a message safe")
	// ErrBadCursor means that a cursor did not come from an earlier page.
	ErrBadCursor = errors.New("the cursor is not one that this list returned")
	// ErrNotWaiting means that a message is in flight or has ended.
	ErrNotWaiting = errors.New("the message is not waiting")
	// ErrOutOfRange means that a topic does not hold an offset.
	ErrOutOfRange = errors.New("offset out of range")
	// ErrConflict means that a consumer is in no position to do what it asked.
	ErrConflict = errors.New("the consumer cannot do this")
	// ErrTooLarge means that one request would store too much.
	ErrTooLarge = errors.New("too large")
	// ErrRunEnded means that no live workflow run has the id.
	ErrRunEnded = errors.New("the workflow run has ended, or never began")
	// ErrLimit means that an app has as many of something as it may.
	ErrLimit = errors.New("limit reached")

	errChanged = errors.New("changed since it was read")
)

// refusal is a script's reason for doing nothing; empty if it did its work.
type refusal string

func (r refusal) err() error {
	switch r {
	case "":
		return nil
	case "not-found":
		return ErrNotFound
	case "not-waiting":
		return ErrNotWaiting
	case "changed":
		return errChanged
	case "run-ended":
		return ErrRunEnded
	case "run-id-in-use":
		return fmt.Errorf("%w: the run to invoke has the id of one that is still running", ErrLimit)
	case "history-full":
		return fmt.Errorf("%w: a workflow run's history may hold %d bytes", ErrLimit, message.MaxRunBytes)
	case "no-room-for-events":
		return fmt.Errorf("%w: an event is kept only while the run's history is under half of its %d bytes", ErrLimit, message.MaxRunBytes)
	case "too-many-events":
		return fmt.Errorf("%w: a workflow run may have %d events kept for it", ErrLimit, message.MaxKeptEvents)
	case "too-many-queues":
		return fmt.Errorf("%w: an app may have 100000 queues, and as many pull queues", ErrLimit)
	case "too-many-topics":
		return fmt.Errorf("%w: an app may have 1000 topics", ErrLimit)
	case "too-many-consumers":
		return fmt.Errorf("%w: an app may have 10000 consumer instances, and 100000 committed offsets", ErrLimit)
	case "too-many-groups":
		return fmt.Errorf("%w: an app may have %d URL groups", ErrLimit, message.MaxGroups)
	case "too-many-schedules":
		return fmt.Errorf("%w: an app may have %d schedules", ErrLimit, message.MaxSchedules)
	default:
		return fmt.Errorf("%w: %s", ErrUnavailable, string(r))
	}
}

// classify turns the client's error into one of ours, and logs an outage.
func (s *Store) classify(err error) error {
	switch {
	case err == nil:
		s.outage.end()
		return nil
	case errors.Is(err, redis.Nil):
		return ErrNotFound
	case errors.Is(err, context.Canceled):
		return err
	case errors.Is(err, ErrDamaged):
		return err
	case isDamage(err):
		return fmt.Errorf("%w: %w", ErrDamaged, err)
	case redis.HasErrorPrefix(err, "OOM"):
		loop.Wake(s.Filling)
		return fmt.Errorf("%w: it is at its memory limit", ErrFull)
	default:
		s.outage.note(err)
		s.redis.Rediscover()
		return fmt.Errorf("%w: %w", ErrUnavailable, err)
	}
}

// outageLog reports failures at a bounded rate, however many calls fail.
type outageLog struct {
	log      *slog.Logger
	reported atomic.Bool

	mu         sync.Mutex
	lastReport time.Time
	failures   int
	lastDamage map[string]time.Time // reports, by app
}

const outageReportInterval = 10 * time.Second

func (o *outageLog) note(err error) {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.failures++
	if time.Since(o.lastReport) >= outageReportInterval {
		o.log.Error("calls to the store are failing", "error", err, "failed_calls", o.failures)
		o.lastReport, o.failures = time.Now(), 0
		o.reported.Store(true)
	}
}

// isDamageDue reports whether an app's damage may be logged now.
func (o *outageLog) isDamageDue(app string) bool {
	o.mu.Lock()
	defer o.mu.Unlock()
	if time.Since(o.lastDamage[app]) < outageReportInterval {
		return false
	}
	if o.lastDamage == nil {
		o.lastDamage = map[string]time.Time{}
	}
	o.lastDamage[app] = time.Now()
	return true
}

func (o *outageLog) end() {
	if o.reported.CompareAndSwap(true, false) {
		o.log.Info("the store is answering again")
	}
}

// timeoutAsOutage classifies the error of a call that waited in a batch.
func timeoutAsOutage(err error) error {
	if errors.Is(err, context.DeadlineExceeded) && !errors.Is(err, ErrUnavailable) {
		return fmt.Errorf("%w: %w", ErrUnavailable, err)
	}
	return err
}
