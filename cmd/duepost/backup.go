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

// withApps keeps the store open, and running, for the length of work. With no
// names, work gets every app.
func withApps(ctx context.Context, settings config.Settings, only []string, work func([]*apps.App) error) (err error) {
	storage, err := node.BorrowStorage(ctx, settings, newLogger(settings))
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, storage.Close()) }()

	var available []string
	for _, app := range storage.Store.Apps() {
		available = append(available, app.Name())
	}
	names, err := chooseApps(available, only, "the store")
	if err != nil {
		return err
	}
	apps := make([]*apps.App, len(names))
	for i, name := range names {
		apps[i] = storage.Store.App(name)
	}
	return work(apps)
}
