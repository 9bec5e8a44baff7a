package store

import (
	"context"
	"errors"
	"fmt"
	"time"
)

// lockLifetime is how long a lock outlives a holder that has died.
const lockLifetime = 30 * time.Second

var errLockLost = errors.New("lost its lock on the store")

func (a *App) lock(ctx context.Context, action, name, token string, lifetime time.Duration) (held bool, err error) {
	input := map[string]any{"action": action, "name": name, "token": token, "lifetime": lifetime.Milliseconds()}
	err = a.run(ctx, lockScript, input, &held)
	return held, err
}

// whileLocked runs work under a lock, and fails unless it was held throughout.
func (a *App) whileLocked(ctx context.Context, name, token string, work func(context.Context) error) error {
	if held, err := a.lock(ctx, "acquire", name, token, lockLifetime); err != nil {
		return err
	} else if !held {
		return fmt.Errorf("another %s of app %s is running, or was cut off in the last %s", name, a.name, lockLifetime)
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
				_, _ = a.lock(renewing, "extend", name, token, lockLifetime) // a lapse shows at the release
			}
		}
	}()
	err := work(ctx)
	stop()
	<-stopped

	held, releaseErr := a.lock(context.WithoutCancel(ctx), "extend", name, token, 0)
	if err == nil && releaseErr == nil && !held {
		return fmt.Errorf("the %s %w", name, errLockLost)
	}
	return errors.Join(err, releaseErr)
}
