package main

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/duepost/duepost/internal/apps"
	"github.com/duepost/duepost/internal/config"
	"github.com/duepost/duepost/internal/node"
)

// standardStream is the FILE that stands for standard input or output.
const standardStream = "-"

// loadBackupSettings returns the settings of serve, or else those of dev.
func loadBackupSettings() (config.Settings, error) {
	settings, err := config.Load()
	if err != nil {
		return settings, err
	}
	return config.OrDev(settings)
}

// chooseApps applies --app to the apps that source has.
func chooseApps(available, only []string, source string) ([]string, error) {
	if len(only) == 0 {
		return available, nil
	}
	var chosen []string
	for _, name := range only {
		if name = strings.TrimSpace(name); !slices.Contains(available, name) {
			return nil, fmt.Errorf("--app: %s has no app %q, only %q", source, name, available)
		}
		chosen = append(chosen, name)
	}
	slices.Sort(chosen)
	return slices.Compact(chosen), nil
}

// withStore keeps the store open, and running, for the length of work.
func withStore(ctx context.Context, settings config.Settings, everyApp bool, work func(*apps.Store) error) error {
	storage, err := node.BorrowStorage(ctx, settings, everyApp, newLogger(settings))
	if err != nil {
		return err
	}
	return errors.Join(work(storage.Store), storage.Close())
}
