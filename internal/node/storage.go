package node

import (
	"context"
	"errors"
	"log/slog"
	"path/filepath"

	"github.com/duepost/duepost/internal/admin"
	"github.com/duepost/duepost/internal/apps"
	"github.com/duepost/duepost/internal/config"
	"github.com/duepost/duepost/internal/embedded"
	"github.com/duepost/duepost/internal/subjects"
	"github.com/duepost/duepost/signing"
)

// Storage is the open store and, without REDIS_URL, the server behind it.
type Storage struct {
	Store    *apps.Store
	Registry *admin.Registry
	// everyApp opens all that the store holds, with a token or not.
	everyApp bool
	// isCommand leaves it to a server to give a store with data its database.
	isCommand bool
	isAlone   bool
	embedded  *embedded.Server
	release   func() error
	cache     embeddedCache
}

// OpenStorage opens the store that settings describe.
func OpenStorage(ctx context.Context, settings config.Settings, log *slog.Logger) (*Storage, error) {
	s, err := startStorage(ctx, settings, log)
	if err != nil {
		return nil, err
	}
	if err := s.Registry.ReserveEnvironment(ctx); err != nil {
		log.Warn("the tokens in HTTP_TOKENS could not be recorded, so until the next start an import could bring back one that is taken out", "error", err)
	}
	return s, nil
}

func startStorage(ctx context.Context, settings config.Settings, log *slog.Logger) (*Storage, error) {
	if settings.RedisURL != "" {
		return new(Storage).open(ctx, settings.RedisURL, settings, log)
	}
	server, err := embedded.Start(ctx, embeddedOptions(settings, log))
	if err != nil {
		return nil, err
	}
	return (&Storage{embedded: server, release: server.Stop}).open(ctx, server.URL(), settings, log)
}

// BorrowStorage is OpenStorage for a command that may run beside a server: it
// shares an embedded store that is already running. With everyApp it also opens
// the apps that have data but are not served.
func BorrowStorage(ctx context.Context, settings config.Settings, everyApp bool, log *slog.Logger) (*Storage, error) {
	return (&Storage{everyApp: everyApp, isCommand: true}).borrow(ctx, settings, log)
}

// BorrowStoreAlone is BorrowStorage with no apps, registry or database, for a command
// that changes which database the store has.
func BorrowStoreAlone(ctx context.Context, settings config.Settings, log *slog.Logger) (*Storage, error) {
	return (&Storage{isAlone: true}).borrow(ctx, settings, log)
}

func (s *Storage) borrow(ctx context.Context, settings config.Settings, log *slog.Logger) (*Storage, error) {
	if settings.RedisURL != "" {
		return s.open(ctx, settings.RedisURL, settings, log)
	}
	loan, err := embedded.Borrow(ctx, embeddedOptions(settings, log))
	if err != nil {
		return nil, err
	}
	s.release = loan.Return
	return s.open(ctx, loan.URL, settings, log)
}

func embeddedOptions(settings config.Settings, log *slog.Logger) embedded.Options {
	return embedded.Options{Dir: settings.DataDir, MaxMemory: int64(settings.StoreMaxMemory), Log: log}
}

func (s *Storage) open(ctx context.Context, url string, settings config.Settings, log *slog.Logger) (_ *Storage, err error) {
	options := apps.Options{
		URL: url, AllowNoAOF: settings.RedisAllowNoAOF, MinReplicas: settings.MinReplicas(),
		Stated: settings.StatedOfStore(), CacheStated: settings.StatedOfCache(),
		Database: apps.DatabaseOptions{URL: settings.Database(), IsPrivate: settings.HasDefaultDatabase(), KeepFormat: s.isCommand, Unchecked: s.isAlone},
		Apps:     map[string]apps.Keys{}, Log: log,
	}
	for _, app := range settings.Tokens.Apps() {
		options.Apps[app] = apps.Keys{JWT: signing.Keys(settings.SigningKeys[app])}
	}
	seeds := options.Apps
	if s.everyApp {
		options.Apps = nil
	}
	switch {
	case settings.CacheRedisURL != "":
		options.CacheURL = func(context.Context) (string, error) { return settings.CacheRedisURL, nil }
	case s.embedded != nil:
		s.cache.options = embedded.Options{
			Dir: filepath.Join(settings.DataDir, "cache"), MaxMemory: int64(settings.CacheMaxMemory), Cache: true, Log: log.With("instance", "cache"),
		}
		options.CacheURL = s.cache.url
	}

	s.Store, err = subjects.Open(ctx, options)
	if err == nil && !s.isAlone {
		s.Registry, err = admin.Open(ctx, s.Store, admin.Options{Tokens: settings.Tokens, Seeds: seeds, AdminToken: settings.AdminToken.Token, Log: log})
	}
	if err == nil && settings.CacheRedisURL != "" {
		err = s.Store.CheckCache(ctx)
	}
	if err != nil {
		return nil, errors.Join(err, s.Close())
	}
	return s, nil
}

// freeDisk is nil for a server that is not ours, whose disk we cannot see.
func (s *Storage) freeDisk() func() (int64, error) {
	if s.embedded == nil {
		return nil
	}
	return s.embedded.FreeDisk
}

// Close closes the store, then stops the embedded server if this process started it.
func (s *Storage) Close() (err error) {
	if s.Store != nil {
		err = s.Store.Close()
	}
	err = errors.Join(err, s.cache.stop())
	if s.release != nil {
		err = errors.Join(err, s.release())
	}
	return err
}
