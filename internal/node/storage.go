package node

import (
	"context"
	"errors"
	"log/slog"

	"github.com/duepost/duepost/internal/config"
	"github.com/duepost/duepost/internal/embedded"
	"github.com/duepost/duepost/internal/store"
	"github.com/duepost/duepost/signing"
)

// Storage is the open store and, without REDIS_URL, the server behind it.
type Storage struct {
	Store    *store.Store
	embedded *embedded.Server
}

// OpenStorage opens the store that settings describe.
func OpenStorage(ctx context.Context, settings config.Settings, log *slog.Logger) (_ *Storage, err error) {
	s := &Storage{}
	options := store.Options{
		URL: settings.RedisURL, AllowNoAOF: settings.RedisAllowNoAOF, MinReplicas: settings.RedisMinReplicas,
		Apps: map[string]store.Keys{}, Log: log,
	}
	for _, app := range settings.Tokens.Apps() {
		options.Apps[app] = store.Keys{JWT: signing.Keys(settings.SigningKeys[app]), Webhook: signing.Keys(settings.WebhookKeys[app])}
	}

	if options.URL == "" {
		s.embedded, err = embedded.Start(ctx, embedded.Options{Dir: settings.DataDir, MaxMemory: int64(settings.StoreMaxMemory), Log: log})
		if err != nil {
			return nil, err
		}
		options.URL = s.embedded.URL()
	}
	if s.Store, err = store.Open(ctx, options); err != nil {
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

// Close closes the store, then stops the embedded server.
func (s *Storage) Close() (err error) {
	if s.Store != nil {
		err = s.Store.Close()
	}
	if s.embedded != nil {
		err = errors.Join(err, s.embedded.Stop())
	}
	return err
}
