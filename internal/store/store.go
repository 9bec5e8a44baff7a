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
	"sync"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/duepost/duepost/internal/store/conn"
)

// Options say where the store is and whose data it holds.
type Options struct {
	URL        string
	AllowNoAOF bool
	// Apps maps each app to the keys it gets if the store has none for it. Those
	// left out are made at random.
	Apps map[string]Keys
	Log  *slog.Logger
}

// Store is a connection to Redis, shared by the apps it holds.
type Store struct {
	redis   *conn.Conn
	log     *slog.Logger
	apps    map[string]*App
	callers callerPool
	outage  outageLog

	notices    *redis.PubSub
	background sync.WaitGroup
}

// Open connects, refuses a server that could lose messages, and sets up each app.
func Open(ctx context.Context, options Options) (*Store, error) {
	client, err := conn.Dial(options.URL)
	if err != nil {
		return nil, fmt.Errorf("REDIS_URL: %w", err)
	}
	s := &Store{redis: client, log: options.Log, apps: map[string]*App{}, outage: outageLog{log: options.Log}}
	for name, keys := range options.Apps {
		s.apps[name] = newApp(s, name, keys)
	}
	if err := s.start(ctx, options); err != nil {
		return nil, errors.Join(err, client.Close())
	}
	return s, nil
}

func (s *Store) start(ctx context.Context, options Options) error {
	info, err := s.awaitLoaded(ctx)
	if err != nil {
		return fmt.Errorf("REDIS_URL: cannot reach the store: %w", err)
	}
	if err := info.CheckDurable(options.AllowNoAOF); err != nil {
		return err
	}
	for _, app := range s.apps {
		if err := app.setUp(ctx); err != nil {
			return fmt.Errorf("setting up app %s (the store must be Valkey, or Redis 7.0 or later): %w", app.name, err)
		}
	}
	s.listen(ctx)
	return nil
}

// awaitLoaded waits while the server reads its data from disk.
func (s *Store) awaitLoaded(ctx context.Context) (conn.Info, error) {
	announce := sync.OnceFunc(func() { s.log.Info("waiting for the store to load its data") })
	for {
		info, err := s.redis.Info(ctx)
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
	err := errors.Join(s.notices.Close(), s.redis.Close())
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
