package apps

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"

	"github.com/duepost/duepost/internal/redisx"
)

var (
	// ErrNoCache means that there is no evicting instance, or none that is fit for use.
	ErrNoCache = errors.New("there is no cache")

	errUnfitCache = errors.New("CACHE_REDIS_URL")
)

// cache is the instance that may evict. It is connected on first use.
type cache struct {
	url    func(context.Context) (string, error)
	stated redisx.Stated

	needed     atomic.Bool
	connecting sync.Mutex
	conn       atomic.Pointer[redisx.Conn]
	outage     redisx.OutageLog
}

// CheckCache fails if the cache answers and is unfit. One that is down does not
// hold up messages, and is checked when it is back.
func (s *Store) CheckCache(ctx context.Context) error {
	if _, err := s.cacheConn(ctx); errors.Is(err, errUnfitCache) {
		return err
	}
	return nil
}

func (s *Store) cacheConn(ctx context.Context) (*redisx.Conn, error) {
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
	client, err := redisx.Dial(ctx, url)
	if errors.Is(err, redisx.ErrBadURL) {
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
func (s *Store) checkFitForCache(ctx context.Context, client *redisx.Conn) error {
	checked := map[[2]redisx.Server]bool{}
	users := s.Apps()
	if len(users) == 0 {
		users = []*App{s.server} // which stands in for the apps to come
	}
	for _, app := range users {
		primary, err := client.Primary(ctx, app.CacheKey(""))
		if err != nil {
			return s.cache.classify(err)
		}
		own, err := app.Primary(ctx)
		if err != nil {
			return err
		}
		pair := [2]redisx.Server{primary, own}
		if checked[pair] {
			continue
		}
		checked[pair] = true
		info, err := redisx.ReadInfo(ctx, primary)
		if err != nil {
			return s.cache.classify(err)
		}
		info = info.Or(s.cache.stated)
		refusals, err := TryCacheCommands(ctx, primary, app.Name())
		if err != nil {
			return s.cache.classify(err)
		}
		switch queue, err := app.ServerRun(ctx); {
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
		c.outage.End()
		return nil
	case errors.Is(err, context.Canceled):
		return err
	}
	c.outage.Note(err)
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

// CacheKey is the whole key on the cache for a name. No script guards the cache, so
// the incarnation keeps a deleted app's late write from a later app.
func (a *App) CacheKey(name string) string {
	if a.Incarnation != "" {
		name = a.Incarnation + ":" + name
	}
	return cachePrefix(a.Name()) + name
}

// OnCache runs work on the evicting instance, within the usual time.
func (a *App) OnCache(ctx context.Context, work func(context.Context, *redisx.Conn) error) error {
	client, err := a.store.cacheConn(ctx)
	if err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, redisx.CallTimeout)
	defer cancel()
	return a.store.cache.classify(work(ctx, client))
}

// EraseCache removes the app's keys from the evicting instance, if there is one.
func (r Remains) EraseCache(ctx context.Context) error {
	if r.app.store.cache.url == nil {
		return nil
	}
	for cursor := "0"; ; {
		err := r.app.OnCache(ctx, func(ctx context.Context, client *redisx.Conn) error {
			primary, err := client.Primary(ctx, r.app.CacheKey(""))
			if err != nil {
				return err
			}
			page, err := primary.Do(ctx, "SCAN", cursor, "MATCH", cachePrefix(r.app.Name())+"*", "COUNT", redisx.ScriptLimit.Count).Strings()
			if err != nil {
				return err
			}
			if cursor = page[0]; len(page) == 1 {
				return nil
			}
			unlink := redisx.Command{"UNLINK"}
			for _, key := range page[1:] {
				unlink = append(unlink, key)
			}
			return client.Do(ctx, unlink...).Err()
		})
		if err != nil || cursor == "0" {
			return err
		}
	}
}
