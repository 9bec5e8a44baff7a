package limits

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/duepost/duepost/internal/apps"
	"github.com/duepost/duepost/internal/redisx"
)

// lockLifetime is how long a lock outlives a holder that has died.
const lockLifetime = 30 * time.Second

// ErrLocked is what WhileLocked fails with if someone else holds the lock.
var ErrLocked = errors.New("locked")

type lockedError struct{ error }

func (lockedError) Is(target error) bool { return target == ErrLocked }

var errLockLost = errors.New("lost its lock on the store")

// Lock names one holder's lock. Only that holder knows the token.
type Lock struct {
	Name, Token string
}

type lockResult struct {
	Held   bool   `msgpack:"held"`
	Fence  int64  `msgpack:"fence"`
	Holder string `msgpack:"holder"`
}

func runLock(ctx context.Context, app *apps.App, s redisx.Script, action string, l Lock, lifetime time.Duration) (result lockResult, err error) {
	input := map[string]any{"action": action, "name": l.Name, "token": l.Token, "lifetime": redisx.CeilMilliseconds(lifetime)}
	err = app.RunScript(ctx, s, input, &result)
	return result, err
}

// Acquire takes a lock if it is free. It returns a fencing number, higher than
// that of any earlier holder, or zero if someone else holds the lock.
func Acquire(ctx context.Context, app *apps.App, l Lock, lifetime time.Duration) (fence int64, err error) {
	result, err := runLock(ctx, app, confirmedLockScript, "acquire", l, lifetime)
	return result.Fence, err
}

// Share takes a lock if it is free, and returns the token of whoever now holds it.
func Share(ctx context.Context, app *apps.App, l Lock, lifetime time.Duration) (token string, err error) {
	result, err := runLock(ctx, app, lockScript, "acquire", l, lifetime)
	return result.Holder, err
}

// Extend gives a lock's holder lifetime from now, and reports whether it still held it.
func Extend(ctx context.Context, app *apps.App, l Lock, lifetime time.Duration) (held bool, err error) {
	result, err := runLock(ctx, app, confirmedLockScript, "extend", l, lifetime)
	return result.Held, err
}

// Release frees a lock, and reports whether the caller still held it.
func Release(ctx context.Context, app *apps.App, l Lock) (held bool, err error) {
	result, err := runLock(ctx, app, lockScript, "extend", l, 0)
	return result.Held, err
}

// Break frees a lock, whoever holds it.
func Break(ctx context.Context, app *apps.App, name string) error {
	_, err := runLock(ctx, app, lockScript, "break", Lock{Name: name}, 0)
	return err
}

// WhileLocked runs work under a lock, and fails unless it was held throughout.
func WhileLocked(ctx context.Context, app *apps.App, name, token string, work func(context.Context) error) error {
	// Unconfirmed, so that a backup can be made while the replicas are down.
	l := Lock{name, token}
	if result, err := runLock(ctx, app, lockScript, "acquire", l, lockLifetime); err != nil {
		return err
	} else if !result.Held {
		return lockedError{fmt.Errorf("another %s of app %s is running, or was cut off in the last %s", name, app.Name(), lockLifetime)}
	}

	renewing, stop := context.WithCancel(ctx)
	stopped := make(chan struct{})
	go func() {
		defer close(stopped)
		for {
			select {
			case <-renewing.Done():
				return
			case <-time.After(lockLifetime / 6):
				_, _ = runLock(renewing, app, lockScript, "extend", l, lockLifetime) // a lapse shows at the release
			}
		}
	}()
	err := work(ctx)
	stop()
	<-stopped

	held, releaseErr := Release(context.WithoutCancel(ctx), app, l)
	if err == nil && releaseErr == nil && !held {
		return fmt.Errorf("the %s %w", name, errLockLost)
	}
	return errors.Join(err, releaseErr)
}
