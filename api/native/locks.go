package native

import (
	"crypto/rand"
	"time"

	"github.com/duepost/duepost/api/route"
	"github.com/duepost/duepost/internal/message"
	"github.com/duepost/duepost/internal/store"
)

const (
	defaultLockTTL = 30 * time.Second
	maxLockTTL     = 30 * message.Day
)

// userLock keeps callers' locks apart from duepost's own.
func userLock(check *checker, key, token string) store.Lock {
	return store.Lock{Name: "user:" + check.text("key", key), Token: check.text("token", token)}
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
		if err := c.App.ValuesRefusal(); err != nil {
			return nil, err
		}
		var fence int64
		err := t.waiters.Try(c.Ctx(), c.App.Name()+":"+lock.Name, allowedWait(c, wait), func() (done bool, err error) {
			fence, err = c.App.Acquire(c.Ctx(), lock, ttl)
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
		held, err := c.App.Extend(c.Ctx(), lock, ttl)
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
		held, err := c.App.Release(c.Ctx(), lock)
		return map[string]bool{"released": held}, err
	}
}
