package apps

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

	"github.com/duepost/duepost/internal/loop"
	"github.com/duepost/duepost/internal/redisx"
	"github.com/duepost/duepost/internal/redisx/bundle"
)

// Options say where the store is and whose data it holds.
type Options struct {
	URL        string
	AllowNoAOF bool
	// MinReplicas must confirm a publish. Nil means one if the app's primary has
	// or has had replicas, and none otherwise. Zero makes the store forget them.
	MinReplicas *int
	// Stated and CacheStated stand in for what the servers hide.
	Stated, CacheStated redisx.Stated
	// Apps maps each app to the keys it gets if the store has none for it. Those
	// left out are made at random. With no apps, all that the store holds are opened.
	Apps map[string]Keys
	// CacheURL, if set, locates the instance that may evict. It is called on first use.
	CacheURL func(context.Context) (string, error)
	Log      *slog.Logger
}

// Store is a connection to Redis, shared by the apps it holds.
type Store struct {
	pool        *redisx.Pool
	allowNoAOF  bool
	minReplicas *int
	stated      redisx.Stated
	log         *slog.Logger
	apps        map[string]*App
	cache       cache

	// Filling signals that much has been published since the last Survey.
	Filling        chan struct{}
	writeAllowance atomic.Int64
}

// Open connects, refuses a server that could lose messages, and sets up each app.
func Open(ctx context.Context, options Options, libraries ...bundle.Library) (*Store, error) {
	client, err := redisx.Dial(ctx, options.URL)
	if err != nil {
		return nil, fmt.Errorf("REDIS_URL: %w", err)
	}
	pool, err := redisx.NewPool(client, options.Log, append(libraries, Library)...)
	if err != nil {
		return nil, errors.Join(err, client.Close())
	}
	s := &Store{
		pool: pool, allowNoAOF: options.AllowNoAOF, log: options.Log, apps: map[string]*App{},
		minReplicas: options.MinReplicas, stated: options.Stated,
		Filling: make(chan struct{}, 1),
		cache:   cache{url: options.CacheURL, stated: options.CacheStated, outage: redisx.OutageLog{Log: options.Log.With("instance", "cache")}},
	}
	pool.OnFull = func() { loop.Wake(s.Filling) }
	for name, keys := range options.Apps {
		s.apps[name] = newApp(s, name, keys)
	}
	if err := s.start(ctx); err != nil {
		return nil, errors.Join(err, client.Close())
	}
	return s, nil
}

func (s *Store) start(ctx context.Context) error {
	if len(s.apps) == 0 {
		if err := s.discoverApps(ctx); err != nil {
			return err
		}
	}
	for _, app := range s.apps {
		if err := app.start(ctx); err != nil {
			return err
		}
	}
	s.listen(ctx)
	return nil
}

func (a *App) start(ctx context.Context) error {
	info, refusals, err := a.examine(ctx)
	if err != nil {
		return fmt.Errorf("REDIS_URL: cannot reach the store: %w", err)
	}
	checkCommands := func(minReplicas int) error {
		if err := refusals.Check(minReplicas); err != nil {
			return fmt.Errorf("REDIS_URL: %w", err)
		}
		return nil
	}
	err = errors.Join(checkCommands(MinReplicas(a.store.minReplicas, info.HasReplicas())), info.CheckDurable(a.store.allowNoAOF), info.CheckSized())
	if err != nil {
		return err
	}
	if len(refusals.Notices) > 0 {
		a.store.log.Warn("the store refuses notices, so work may wait up to a second", "app", a.Name(), "commands", refusals.Notices)
	}
	if err := a.setUp(ctx); errors.Is(err, redisx.ErrDamaged) {
		return nil // the other apps start
	} else if err != nil {
		return fmt.Errorf("setting up app %s (the store must be Valkey, or Redis 7.0 or later): %w", a.Name(), err)
	}
	if err := a.settleReplicas(ctx, info); err != nil {
		return fmt.Errorf("setting up app %s: %w", a.Name(), err)
	}
	return checkCommands(a.MinReplicas) // which now counts replicas that are down
}

func (a *App) examine(ctx context.Context) (redisx.Info, DeniedCommands, error) {
	primary, err := a.Primary(ctx)
	if err != nil {
		return nil, DeniedCommands{}, err
	}
	info, err := a.store.awaitLoaded(ctx, primary)
	if err != nil {
		return nil, DeniedCommands{}, err
	}
	refusals, err := TryCommands(ctx, primary, a.Name())
	return info.Or(a.store.stated), refusals, err
}

func (s *Store) discoverApps(ctx context.Context) error {
	keys, err := s.pool.FindKeys(ctx, appPrefix("*")+"meta")
	for _, key := range keys {
		name := key[strings.Index(key, "{")+1 : strings.Index(key, "}")]
		s.apps[name] = newApp(s, name, Keys{})
	}
	if err == nil && len(keys) == 0 {
		return errors.New("the store holds no duepost data: check REDIS_URL or DATA_DIR")
	}
	return err
}

// awaitLoaded waits while primary reads its data from disk.
func (s *Store) awaitLoaded(ctx context.Context, primary redisx.Server) (redisx.Info, error) {
	announce := sync.OnceFunc(func() { s.log.Info("waiting for the store to load its data") })
	for {
		info, err := redisx.ReadInfo(ctx, primary)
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

// EndPolls makes long polls answer now, so that a node can stop. Call it once.
func (s *Store) EndPolls() {
	s.pool.EndPolls()
}

// Close drops the connections. Calls still open fail.
func (s *Store) Close() error {
	return errors.Join(s.pool.Close(), s.cache.close())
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
		if err := app.RunScript(ctx, probeScript, nil, &ok); err != nil {
			return err
		} else if !ok {
			return errors.New("the store did not return what was written to it")
		}
	}
	return nil
}
