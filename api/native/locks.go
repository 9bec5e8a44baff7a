package native

import (
	"crypto/rand"
	"time"

	"github.com/duepost/duepost/api/route"
	"github.com/duepost/duepost/internal/limits"
	"github.com/duepost/duepost/internal/message"
)

const (
	defaultLockTTL = 30 * time.Second
	maxLockTTL     = 30 * message.Day
)

// userLock keeps callers' locks apart from duepost's own.
func userLock(check *checker, key, token string) limits.Lock {
	return limits.Lock{Name: "user:" + check.text("key", key), Token: check.text("token", token)}
}

type acquireInput struct {
	Key  string `json:"key"`
	TTL  string `json:"ttl"`
	Wait string `json:"wait"`
}

type acquireAnswer struct {
	Acquired bool   `json:"acquired"`
	Token    string `json:"token,omitempty"`
	Fence    int64  `json:"fence,omitempty"`
}

func (t *tools) acquireLock(check *checker, in *acquireInput) action {
	lock := userLock(check, in.Key, rand.Text())
	ttl, wait := check.lifetime("ttl", in.TTL, defaultLockTTL, maxLockTTL), check.duration("wait", in.Wait, 0, maxWait)

	return func(c *route.Call) (any, error) {
		if err := c.App.ValuesBlocked(); err != nil {
			return nil, err
		}
		var fence int64
		err := t.waiters.Try(c.WaitCtx(), c.App.Name()+":"+lock.Name, allowedWait(c, wait), func() (done bool, err error) {
			fence, err = limits.Acquire(c.Ctx(), c.App, lock, ttl)
			return fence != 0, err
		})
		if fence == 0 {
			return acquireAnswer{}, err
		}
		return acquireAnswer{true, lock.Token, fence}, err
	}
}

type extendInput struct {
	Key   string `json:"key"`
	Token string `json:"token"`
	TTL   string `json:"ttl"`
}

func extendLock(check *checker, in *extendInput) action {
	lock, ttl := userLock(check, in.Key, in.Token), check.lifetime("ttl", in.TTL, defaultLockTTL, maxLockTTL)
	return func(c *route.Call) (any, error) {
		held, err := limits.Extend(c.Ctx(), c.App, lock, ttl)
		return map[string]bool{"extended": held}, err
	}
}

type releaseInput struct {
	Key   string `json:"key"`
	Token string `json:"token"`
}

func releaseLock(check *checker, in *releaseInput) action {
	lock := userLock(check, in.Key, in.Token)
	return func(c *route.Call) (any, error) {
		held, err := limits.Release(c.Ctx(), c.App, lock)
		return map[string]bool{"released": held}, err
	}
}
