package node

import (
	"context"
	"errors"
	"fmt"
	"log/slog"

	"github.com/duepost/duepost/internal/apps"
	"github.com/duepost/duepost/internal/backup/location"
	"github.com/duepost/duepost/internal/backup/periodic"
	"github.com/duepost/duepost/internal/config"
)

// newBackups returns nil if there is no BACKUP_URL.
func (s *Storage) newBackups(settings config.Settings, log *slog.Logger) (*periodic.Runner, error) {
	if settings.BackupURL == "" {
		return nil, nil
	}
	place, err := location.Parse(settings.BackupURL, settings.Proxy())
	if err == nil {
		err = place.Prepare()
	}
	if err != nil {
		return nil, fmt.Errorf("BACKUP_URL: %w", err)
	}
	options := periodic.Options{Store: s.Store, Location: place, Keep: settings.BackupKeep, Log: log}
	if options.Cron, err = settings.BackupSchedule(); err != nil {
		return nil, err
	}
	if options.Recipients, err = settings.BackupRecipients(); err != nil {
		return nil, err
	}

	settings.CacheRedisURL = "" // a backup does not need the cache
	options.WithEveryApp = func(ctx context.Context, work func(*apps.Store) error) error {
		url := settings.RedisURL
		if s.embedded != nil {
			url = s.embedded.URL()
		}
		whole, err := (&Storage{everyApp: true, isCommand: true}).open(ctx, url, settings, log)
		if err != nil {
			return err
		}
		return errors.Join(work(whole.Store), whole.Close())
	}
	return periodic.New(options), nil
}
