// Package store keeps messages and schedules in Redis. It is the only code that
// knows keys and scripts; everything else calls methods named for what happens
// to a message. Each change of state is one script in lua/.
package store

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/duepost/duepost/internal/store/conn"
)

// Options say where the store is and whose data it holds.
type Options struct {
	URL        string
	AllowNoAOF bool
	// MinReplicas must confirm a publish. Nil means one if the app's primary has
	// replicas now, and none otherwise.
	MinReplicas *int
	// Apps maps each app to the keys it gets if the store has none for it. Those
	// left out are made at random. With no apps, all that the store holds are opened.
	Apps map[string]Keys
	// CacheURL, if set, locates the instance that may evict. It is called on first use.
	CacheURL func(context.Context) (string, error)
	Log      *slog.Logger
}

// Store is a connection to Redis, shared by the apps it holds.
type Store struct {
	redis      *conn.Conn
	allowNoAOF bool
	log        *slog.Logger
	apps       map[string]*App
	cache      cache
	callers    callerPool
	outage     outageLog

	// Filling signals that much has been published since the last Survey.
	Filling        chan struct{}
	writeAllowance atomic.Int64

	pollsEnded chan struct{}
	notices    *redis.PubSub
	background sync.WaitGroup
}

// Open connects, refuses a server that could lose messages, and sets up each app.
func Open(ctx context.Context, options Options) (*Store, error) {
	client, err := conn.Dial(ctx, options.URL)
	if err != nil {
		return nil, fmt.Errorf("REDIS_URL: %w", err)
	}
	s := &Store{
		redis: client, allowNoAOF: options.AllowNoAOF, log: options.Log, apps: map[string]*App{},
		outage: outageLog{log: options.Log}, Filling: make(chan struct{}, 1), pollsEnded: make(chan struct{}),
		cache: cache{url: options.CacheURL, outage: outageLog{log: options.Log.With("instance", "cache")}},
	}
	for name, keys := range options.Apps {
		s.apps[name] = newApp(s, name, keys)
	}
	if err := s.start(ctx, options); err != nil {
		return nil, errors.Join(err, client.Close())
	}
	return s, nil
}

func (s *Store) start(ctx context.Context, options Options) error {
	if len(s.apps) == 0 {
		if err := s.discoverApps(ctx); err != nil {
			return err
		}
	}
	for _, app := range s.apps {
		info, err := app.awaitLoaded(ctx)
		if err != nil {
			return fmt.Errorf("REDIS_URL: cannot reach the store: %w", err)
		}
		if err := info.CheckDurable(options.AllowNoAOF); err != nil {
			return err
		}
		app.minReplicas = min(int(info.Number("connected_slaves")), 1)
		if options.MinReplicas != nil {
			app.minReplicas = *options.MinReplicas
		}
		if err := app.setUp(ctx); err != nil {
			return fmt.Errorf("setting up app %s (the store must be Valkey, or Redis 7.0 or later): %w", app.name, err)
		}
	}
	s.listen(ctx)
	return nil
}

func (s *Store) discoverApps(ctx context.Context) error {
	keys, err := s.redis.FindKeys(ctx, appPrefix("*")+"meta")
	for _, key := range keys {
		name := key[strings.Index(key, "{")+1 : strings.Index(key, "}")]
		s.apps[name] = newApp(s, name, Keys{})
	}
	if err == nil && len(keys) == 0 {
		return errors.New("the store holds no duepost data: check REDIS_URL or DATA_DIR")
	}
	return err
}

// awaitLoaded waits while the app's primary reads its data from disk.
func (a *App) awaitLoaded(ctx context.Context) (conn.Info, error) {
	primary, err := a.primary(ctx)
	if err != nil {
		return nil, err
	}
	announce := sync.OnceFunc(func() { a.store.log.Info("waiting for the store to load its data") })
	for {
		info, err := conn.ReadInfo(ctx, primary)
		if err != nil || info["loading"] != "1" {
			return info, err
		}
		announce()
		select {
		case <-ctx.Done():
			return nil, ctx.Err()
		case <-time.After(100 * time.Millisecond):
		}
	}
}

// Close drops the connections. Calls still open fail.
func (s *Store) Close() error {
	err := errors.Join(s.notices.Close(), s.redis.Close(), s.cache.close())
	s.background.Wait()
	return err
}

// App returns one of the apps named in Options.
func (s *Store) App(name string) *App {
	return s.apps[name]
}

// Apps returns every app, ordered by name.
func (s *Store) Apps() []*App {
	apps := make([]*App, 0, len(s.apps))
	for _, name := range slices.Sorted(maps.Keys(s.apps)) {
		apps = append(apps, s.apps[name])
	}
	return apps
}

// Probe proves that a key can be set, read and deleted for every app.
func (s *Store) Probe(ctx context.Context) error {
	for _, app := range s.apps {
		var ok bool
		if err := app.run(ctx, probeScript, nil, &ok); err != nil {
			return err
		} else if !ok {
			return errors.New("the store did not return what was written to it")
		}
	}
	return nil
}
