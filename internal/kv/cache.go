package kv

import (
	"context"
	"strings"
	"time"

	"github.com/duepost/duepost/internal/apps"
	"github.com/duepost/duepost/internal/redisx"
)

// Cache returns the app's keys on the evicting instance.
func Cache(app *apps.App) Space {
	return cacheSpace{app}
}

type cacheSpace struct{ app *apps.App }

func (c cacheSpace) Prefix() string { return c.app.CacheKey("kv:") }

func (cacheSpace) Evicts() bool { return true }

func (cacheSpace) Blocked() error { return nil }

func (cacheSpace) Admit(context.Context, *Operation) (func(), error) { return func() {}, nil }

func (c cacheSpace) Run(ctx context.Context, operations []Operation) (results []any, err error) {
	err = c.app.OnCache(ctx, func(ctx context.Context, client *redisx.Conn) error {
		input := redisx.Encode(operationsInput{Operations: operations, ReplyLimit: MaxReplyBytes})
		reply, err := client.RunUnrepeated(ctx, c.app.Source(runOnCacheScript), c.app.CacheKey("slot"), input)
		if err != nil {
			return err
		}
		return redisx.Decode(reply, &results)
	})
	return results, err
}

// Scan walks the instance's own keys, as an index there could be evicted. The
// prefix holds nothing that a pattern would read as a wildcard.
func (c cacheSpace) Scan(ctx context.Context, cursor, pattern string, count int) (next string, names []string, err error) {
	err = c.app.OnCache(ctx, func(ctx context.Context, client *redisx.Conn) error {
		primary, err := client.Primary(ctx, c.Prefix())
		if err != nil {
			return err
		}
		reply, err := primary.Do(ctx, "SCAN", cursor, "MATCH", c.Prefix()+pattern, "COUNT", count).Strings()
		if err != nil {
			return err
		}
		next = reply[0]
		for _, key := range reply[1:] {
			names = append(names, strings.TrimPrefix(key, c.Prefix()))
		}
		return nil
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
func ReadCached(ctx context.Context, app *apps.App, key string) (cached *Cached, err error) {
	err = app.OnCache(ctx, func(ctx context.Context, client *redisx.Conn) error {
		key := app.CacheKey("guarded:" + key)
		replies, err := client.Transaction(ctx, redisx.Command{"GET", key}, redisx.Command{"PTTL", key})
		if err != nil {
			return err
		}
		packed, missing := replies[0].Text()
		if missing != nil {
			return nil
		}
		left, _ := replies[1].Int()
		var staleFor time.Duration
		cached = &Cached{}
		err = redisx.Decode(packed, &staleFor, &cached.Value)
		cached.Stale = left < staleFor.Milliseconds()
		return err
	})
	return cached, err
}

// WriteCached stores a value that is fresh for ttl, and then stale for staleFor.
func WriteCached(ctx context.Context, app *apps.App, key string, value []byte, ttl, staleFor time.Duration) error {
	return app.OnCache(ctx, func(ctx context.Context, client *redisx.Conn) error {
		return client.Do(ctx, "SET", app.CacheKey("guarded:"+key), redisx.Encode(staleFor, value), "PX", redisx.CeilMilliseconds(ttl+staleFor)).Err()
	})
}

// DeleteCached removes a value of the guarded cache.
func DeleteCached(ctx context.Context, app *apps.App, key string) error {
	return app.OnCache(ctx, func(ctx context.Context, client *redisx.Conn) error {
		return client.Do(ctx, "DEL", app.CacheKey("guarded:"+key)).Err()
	})
}
