package native

import (
	"crypto/rand"
	"encoding/json"
	"errors"
	"time"

	"github.com/duepost/duepost/api/route"
	"github.com/duepost/duepost/internal/kv"
	"github.com/duepost/duepost/internal/limits"
	"github.com/duepost/duepost/internal/message"
)

// The guarded cache keeps values on the evicting instance. The right to compute
// one is a lock, and so lives on the durable one.

const (
	defaultCacheTTL    = 300 * time.Second
	maxCacheTTL        = 366 * message.Day
	defaultComputeTime = 10 * time.Second
	maxComputeTime     = time.Hour
	maxReplyBytes      = kv.MaxReplyBytes
)

func guardName(key string) string {
	return "cache:" + key
}

// A round is a lock that lasts from a miss until a value is stored or the key is
// invalidated. Everyone told to compute in it gets its token, so the first to
// finish wins even if it was slow enough to lose the guard.
func roundName(key string) string {
	return "cache-round:" + key
}

// endRound voids the computations under way, and lets the next caller start one.
func endRound(c *route.Call, key string) error {
	if err := limits.Break(c.Ctx(), c.App, roundName(key)); err != nil {
		return err
	}
	return limits.Break(c.Ctx(), c.App, guardName(key))
}

type getInput struct {
	Key         string `json:"key"`
	Wait        string `json:"wait"`
	ComputeTime string `json:"computeTime"`
}

type cachedAnswer struct {
	// Status is hit, stale, compute, or pending if the wait ran out.
	Status string          `json:"status"`
	Value  json.RawMessage `json:"value,omitempty"`
	Token  string          `json:"token,omitempty"`
}

func (t *tools) getCached(check *checker, in *getInput) action {
	key := check.text("key", in.Key)
	wait := check.duration("wait", in.Wait, maxWait, maxWait)
	computeTime := check.lifetime("computeTime", in.ComputeTime, defaultComputeTime, maxComputeTime)

	return func(c *route.Call) (any, error) {
		var answer cachedAnswer
		err := t.waiters.Try(c.WaitCtx(), c.App.Name()+":"+guardName(key), allowedWait(c, wait), func() (done bool, err error) {
			answer, err = lookUp(c, key, computeTime)
			return answer.Status != "pending", err
		})
		return answer, err
	}
}

func lookUp(c *route.Call, key string, computeTime time.Duration) (cachedAnswer, error) {
	cached, err := kv.ReadCached(c.Ctx(), c.App, key)
	if err != nil || isFresh(cached) {
		return answerWith("hit", cached), err
	}

	if err := c.App.ValuesBlocked(); err != nil {
		return cachedAnswer{}, err
	}
	guard := limits.Lock{Name: guardName(key), Token: rand.Text()}
	switch fence, err := limits.Acquire(c.Ctx(), c.App, guard, computeTime); {
	case err != nil:
		return cachedAnswer{}, err
	case fence == 0 && cached != nil:
		return answerWith("stale", cached), nil
	case fence == 0:
		return answerWith("pending", nil), nil
	}

	// The guard may be free because its last holder has just finished.
	if cached, err = kv.ReadCached(c.Ctx(), c.App, key); err != nil || isFresh(cached) {
		_, releaseErr := limits.Release(c.Ctx(), c.App, guard)
		return answerWith("hit", cached), errors.Join(err, releaseErr)
	}
	answer := answerWith("compute", cached)
	answer.Token, err = limits.Share(c.Ctx(), c.App, limits.Lock{Name: roundName(key), Token: guard.Token}, maxComputeTime)
	return answer, err
}

func isFresh(cached *kv.Cached) bool {
	return cached != nil && !cached.Stale
}

func answerWith(status string, cached *kv.Cached) cachedAnswer {
	if cached == nil {
		return cachedAnswer{Status: status}
	}
	return cachedAnswer{Status: status, Value: cached.Value}
}

type setInput struct {
	Key      string          `json:"key"`
	Value    json.RawMessage `json:"value"`
	Token    string          `json:"token"`
	TTL      string          `json:"ttl"`
	StaleFor string          `json:"staleFor"`
}

func setCached(check *checker, in *setInput) action {
	key := check.text("key", in.Key)
	ttl, staleFor := check.lifetime("ttl", in.TTL, defaultCacheTTL, maxCacheTTL), check.duration("staleFor", in.StaleFor, 0, maxCacheTTL)
	check.require(len(in.Value) > 0 && len(in.Value) <= kv.MaxValueBytes, "value must be JSON of at most %d bytes", kv.MaxValueBytes)

	return func(c *route.Call) (any, error) {
		write := func() error { return kv.WriteCached(c.Ctx(), c.App, key, in.Value, ttl, staleFor) }
		if in.Token == "" {
			// Whatever is being computed began before this value, and must not replace it.
			if err := endRound(c, key); err != nil {
				return nil, err
			}
			return map[string]bool{"stored": true}, write()
		}
		stored, err := writeGuarded(c, key, in.Token, write)
		return map[string]bool{"stored": stored}, err
	}
}

// writeGuarded stores a computed value only if its round is still on. The two
// are on different instances, so it looks both before and after.
func writeGuarded(c *route.Call, key, token string, write func() error) (stored bool, err error) {
	round := limits.Lock{Name: roundName(key), Token: token}
	if held, err := limits.Extend(c.Ctx(), c.App, round, maxComputeTime); !held || err != nil {
		return false, err
	}
	if err := write(); err != nil {
		return false, err
	}
	switch held, err := limits.Release(c.Ctx(), c.App, round); {
	case err != nil:
		return false, err
	case !held:
		return false, kv.DeleteCached(c.Ctx(), c.App, key)
	}
	return true, limits.Break(c.Ctx(), c.App, guardName(key))
}

type deleteInput struct {
	Key string `json:"key"`
}

// deleteCached also voids a computation under way, whose value is out of date.
func deleteCached(check *checker, in *deleteInput) action {
	key := check.text("key", in.Key)
	return func(c *route.Call) (any, error) {
		if err := endRound(c, key); err != nil {
			return nil, err
		}
		return struct{}{}, kv.DeleteCached(c.Ctx(), c.App, key)
	}
}
