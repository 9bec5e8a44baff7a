package store

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/duepost/duepost/internal/redisx"
)

// lockLifetime is how long a lock outlives a holder that has died.
const lockLifetime = 30 * time.Second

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

func (a *App) lock(ctx context.Context, s redisx.Script, action string, l Lock, lifetime time.Duration) (result lockResult, err error) {
	input := map[string]any{"action": action, "name": l.Name, "token": l.Token, "lifetime": redisx.CeilMilliseconds(lifetime)}
	err = a.RunScript(ctx, s, input, &result)
	return result, err
}

// Acquire takes a lock if it is free. It returns a fencing number, higher than
// that of any earlier holder, or zero if someone else holds the lock.
func (a *App) Acquire(ctx context.Context, l Lock, lifetime time.Duration) (fence int64, err error) {
	result, err := a.lock(ctx, confirmedLockScript, "acquire", l, lifetime)
	return result.Fence, err
}

// Share takes a lock if it is free, and returns the token of whoever now holds it.
func (a *App) Share(ctx context.Context, l Lock, lifetime time.Duration) (token string, err error) {
	result, err := a.lock(ctx, lockScript, "acquire", l, lifetime)
	return result.Holder, err
}

// Extend gives a lock's holder lifetime from now, and reports whether it still held it.
func (a *App) Extend(ctx context.Context, l Lock, lifetime time.Duration) (held bool, err error) {
	result, err := a.lock(ctx, confirmedLockScript, "extend", l, lifetime)
	return result.Held, err
}

// Release frees a lock, and reports whether the caller still held it.
func (a *App) Release(ctx context.Context, l Lock) (held bool, err error) {
	result, err := a.lock(ctx, lockScript, "extend", l, 0)
	return result.Held, err
}

// Break frees a lock, whoever holds it.
func (a *App) Break(ctx context.Context, name string) error {
	_, err := a.lock(ctx, lockScript, "break", Lock{Name: name}, 0)
	return err
}

// whileLocked runs work under a lock, and fails unless it was held throughout.
func (a *App) whileLocked(ctx context.Context, name, token string, work func(context.Context) error) error {
	// Unconfirmed, so that a backup can be made while the replicas are down.
	l := Lock{name, token}
	if result, err := a.lock(ctx, lockScript, "acquire", l, lockLifetime); err != nil {
		return err
	} else if !result.Held {
		return fmt.Errorf("another %s of app %s is running, or was cut off in the last %s", name, a.Name(), lockLifetime)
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
				_, _ = a.lock(renewing, lockScript, "extend", l, lockLifetime) // a lapse shows at the release
			}
		}
	}()
	err := work(ctx)
	stop()
	<-stopped

	held, releaseErr := a.Release(context.WithoutCancel(ctx), l)
	if err == nil && releaseErr == nil && !held {
		return fmt.Errorf("the %s %w", name, errLockLost)
	}
	return errors.Join(err, releaseErr)
}
