package store

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/duepost/duepost/internal/store/conn"
	"github.com/duepost/duepost/internal/store/kv"
)

var (
	// ErrNoCache means that there is no evicting instance, or none that is fit for use.
	ErrNoCache = errors.New("there is no cache")

	errUnfitCache = errors.New("CACHE_REDIS_URL")
)

// cache is the instance that may evict. It is connected on first use.
type cache struct {
	url    func(context.Context) (string, error)
	stated conn.Stated

	needed     atomic.Bool
	connecting sync.Mutex
	conn       atomic.Pointer[conn.Conn]
	outage     outageLog
}

// CheckCache fails if the cache answers and is unfit. One that is down does not
// hold up messages, and is checked when it is back.
func (s *Store) CheckCache(ctx context.Context) error {
	if _, err := s.cacheConn(ctx); errors.Is(err, errUnfitCache) {
		return err
	}
	return nil
}

func (s *Store) cacheConn(ctx context.Context) (*conn.Conn, error) {
	if s.cache.url == nil {
		return nil, fmt.Errorf("%w: set CACHE_REDIS_URL", ErrNoCache)
	}
	if client := s.cache.conn.Load(); client != nil {
		return client, nil
	}
	s.cache.needed.Store(true)
	s.cache.connecting.Lock()
	defer s.cache.connecting.Unlock()
	if client := s.cache.conn.Load(); client != nil {
		return client, nil
	}

	url, err := s.cache.url(ctx)
	if err != nil {
		return nil, s.cache.classify(err)
	}
	client, err := conn.Dial(ctx, url)
	if errors.Is(err, conn.ErrBadURL) {
		return nil, fmt.Errorf("%w: %w: %w", ErrNoCache, errUnfitCache, err)
	} else if err != nil {
		return nil, s.cache.classify(err)
	}
	if err := s.checkFitForCache(ctx, client); err != nil {
		return nil, errors.Join(err, client.Close())
	}
	s.cache.conn.Store(client)
	return client, nil
}

// checkFitForCache compares servers, not URLs: eviction is per instance, whatever
// its address or database number.
func (s *Store) checkFitForCache(ctx context.Context, client *conn.Conn) error {
	for _, app := range s.apps {
		primary, err := client.Primary(ctx, app.cacheKey(""))
		if err != nil {
			return s.cache.classify(err)
		}
		info, err := conn.ReadInfo(ctx, primary)
		if err != nil {
			return s.cache.classify(err)
		}
		info = info.Or(s.cache.stated)
		refusals, err := tryCacheCommands(ctx, primary, app.name)
		if err != nil {
			return s.cache.classify(err)
		}
		switch queue, err := app.serverRun(ctx); {
		case err != nil:
			return err
		case queue != "" && info["run_id"] == queue:
			return fmt.Errorf("%w: %w is the instance that holds the messages; give the cache one of its own", ErrNoCache, errUnfitCache)
		case len(refusals.Needed) > 0:
			return fmt.Errorf("%w: %w: %w", ErrNoCache, errUnfitCache, refusals.Check(0))
		case info["maxmemory_policy"] == "":
			return fmt.Errorf("%w: %w does not say whether it evicts: state its policy, as in CACHE_EVICTION_POLICY=allkeys-lru", ErrNoCache, errUnfitCache)
		case !info.WouldEvict():
			return fmt.Errorf("%w: %w would not evict: set `maxmemory` and `maxmemory-policy allkeys-lru` there", ErrNoCache, errUnfitCache)
		}
	}
	return nil
}

func (c *cache) classify(err error) error {
	switch {
	case err == nil:
		c.outage.end()
		return nil
	case errors.Is(err, context.Canceled):
		return err
	}
	c.outage.note(err)
	if client := c.conn.Load(); client != nil {
		client.Rediscover()
	}
	return fmt.Errorf("%w: its instance does not answer", ErrNoCache)
}

func (c *cache) close() error {
	if client := c.conn.Load(); client != nil {
		return client.Close()
	}
	return nil
}

func cachePrefix(app string) string {
	return "duepost-cache:{" + app + "}:"
}

func (a *App) cacheKey(name string) string {
	return cachePrefix(a.name) + name
}

// onCache runs work on the evicting instance, within the usual time.
func (a *App) onCache(ctx context.Context, work func(context.Context, *conn.Conn) error) error {
	client, err := a.store.cacheConn(ctx)
	if err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	return a.store.cache.classify(work(ctx, client))
}

// Cache returns the app's keys on the evicting instance.
func (a *App) Cache() kv.Space {
	return cacheSpace{a}
}

type cacheSpace struct{ app *App }

func (c cacheSpace) Prefix() string { return c.app.cacheKey("kv:") }

func (cacheSpace) Evicts() bool { return true }

func (cacheSpace) Refusal() error { return nil }

func (c cacheSpace) Run(ctx context.Context, operations []kv.Operation) (results []any, err error) {
	err = c.app.onCache(ctx, func(ctx context.Context, client *conn.Conn) error {
		input := encode(operationsInput{operations, kv.MaxReplyBytes})
		reply, err := client.RunUnrepeated(ctx, runOnCacheScript.Script, c.app.cacheKey("slot"), input)
		if err != nil {
			return err
		}
		return decode(reply, &results)
	})
	return results, err
}

// Scan walks the instance's own keys, as an index there could be evicted. The
// prefix holds nothing that a pattern would read as a wildcard.
func (c cacheSpace) Scan(ctx context.Context, cursor, pattern string, count int) (next string, names []string, err error) {
	err = c.app.onCache(ctx, func(ctx context.Context, client *conn.Conn) error {
		primary, err := client.Primary(ctx, c.Prefix())
		if err != nil {
			return err
		}
		position, _ := strconv.ParseUint(cursor, 10, 64) // which kv has checked
		keys, position, err := conn.Direct(primary).Scan(ctx, position, c.Prefix()+pattern, int64(count)).Result()
		for _, key := range keys {
			names = append(names, strings.TrimPrefix(key, c.Prefix()))
		}
		next = strconv.FormatUint(position, 10)
		return err
	})
	return next, names, err
}

// Cached is a value in the guarded cache.
type Cached struct {
	Value []byte
	// Stale means that it is past its time, but may be used while it is recomputed.
	Stale bool
}

// ReadCached returns a value of the guarded cache, or nil if there is none.
func (a *App) ReadCached(ctx context.Context, key string) (cached *Cached, err error) {
	err = a.onCache(ctx, func(ctx context.Context, client *conn.Conn) error {
		pipe := conn.Client(client).TxPipeline()
		packed, left := pipe.Get(ctx, a.cacheKey("guarded:"+key)), pipe.PTTL(ctx, a.cacheKey("guarded:"+key))
		if _, err := pipe.Exec(ctx); errors.Is(err, redis.Nil) {
			return nil
		} else if err != nil {
			return err
		}
		var staleFor time.Duration
		cached = &Cached{}
		err := decode(packed.Val(), &staleFor, &cached.Value)
		cached.Stale = left.Val() < staleFor
		return err
	})
	return cached, err
}

// WriteCached stores a value that is fresh for ttl, and then stale for staleFor.
func (a *App) WriteCached(ctx context.Context, key string, value []byte, ttl, staleFor time.Duration) error {
	return a.onCache(ctx, func(ctx context.Context, client *conn.Conn) error {
		return conn.Client(client).Do(ctx, "set", a.cacheKey("guarded:"+key), encode(staleFor, value), "px", ceilMilliseconds(ttl+staleFor)).Err()
	})
}

// DeleteCached removes a value of the guarded cache.
func (a *App) DeleteCached(ctx context.Context, key string) error {
	return a.onCache(ctx, func(ctx context.Context, client *conn.Conn) error {
		return conn.Client(client).Del(ctx, a.cacheKey("guarded:"+key)).Err()
	})
}
