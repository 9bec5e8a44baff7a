package limits

import (
	"cmp"
	"context"
	"sync"
	"time"

	"github.com/duepost/duepost/internal/loop"
)

const (
	firstPause = 5 * time.Millisecond
	lastPause  = 100 * time.Millisecond
)

// WaitLines has a line for each key that anyone is waiting on. The zero value is ready.
type WaitLines struct {
	mu    sync.Mutex
	lines map[string]*line
}

type line struct {
	turn    chan struct{}
	members int
}

// Try calls attempt at once and then, in the caller's turn, again and again until
// it reports that it is done or wait has passed. Running out of time is no error,
// but the end of ctx's loop.Interrupt is.
func (l *WaitLines) Try(ctx context.Context, key string, wait time.Duration, attempt func() (done bool, err error)) error {
	if done, err := attempt(); done || err != nil || wait == 0 {
		return err
	}
	waiting, stop := context.WithTimeout(ctx, wait)
	defer stop()
	interrupt := loop.Interrupt(ctx)
	defer context.AfterFunc(interrupt, stop)()

	turn, leave := l.join(key)
	defer leave()
	select {
	case turn <- struct{}{}:
		defer func() { <-turn }()
	case <-waiting.Done():
		return cmp.Or(context.Cause(interrupt), ctx.Err())
	}

	for pause := firstPause; ; pause = min(2*pause, lastPause) {
		if done, err := attempt(); done || err != nil {
			return err
		}
		select {
		case <-time.After(pause):
		case <-waiting.Done():
			return cmp.Or(context.Cause(interrupt), ctx.Err())
		}
	}
}

func (l *WaitLines) join(key string) (turn chan struct{}, leave func()) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.lines == nil {
		l.lines = map[string]*line{}
	}
	joined := l.lines[key]
	if joined == nil {
		joined = &line{turn: make(chan struct{}, 1)}
		l.lines[key] = joined
	}
	joined.members++

	return joined.turn, func() {
		l.mu.Lock()
		defer l.mu.Unlock()
		if joined.members--; joined.members == 0 {
			delete(l.lines, key)
		}
	}
}
