package alerts

import (
	"context"
	"errors"
	"maps"
	"slices"

	"github.com/duepost/duepost/internal/apps"
	"github.com/duepost/duepost/internal/redisx"
)

const hash = "alerts"

func read(ctx context.Context, app *apps.App, name string) (alert *Alert, packed string, err error) {
	if packed, err = app.Do(ctx, "HGET", app.Key(hash), name).Text(); err != nil {
		return nil, "", err
	}
	alert = new(Alert)
	if err := redisx.Decode(packed, alert); err != nil {
		return nil, packed, err
	}
	return alert, packed, nil
}

func readAll(ctx context.Context, app *apps.App) (all []*Alert, err error) {
	packed, err := app.ReadHash(ctx, hash)
	for _, name := range slices.Sorted(maps.Keys(packed)) {
		if alert := new(Alert); app.Readable(Kind, name, packed[name], alert) {
			all = append(all, alert)
		}
	}
	return all, err
}

// change calls swap with an alert, or nil if it is missing or damaged, and again if someone else changes it meanwhile.
func change(ctx context.Context, app *apps.App, name string, swap func(old *Alert, packed string) error) error {
	for {
		old, packed, err := read(ctx, app, name)
		if err != nil && !errors.Is(err, redisx.ErrNotFound) && !errors.Is(err, redisx.ErrDamaged) {
			return err
		}
		if err := swap(old, packed); !errors.Is(err, redisx.ErrChanged) {
			return err
		}
	}
}

func swap(ctx context.Context, app *apps.App, name, old, packed string) error {
	return app.RunRejectable(ctx, swapAlertScript, map[string]any{"name": name, "old": old, "new": packed, "limit": MaxAlerts}, reasons)
}

// Export emits every alert, with its address in full.
func Export(ctx context.Context, app *apps.App, emit func(*Alert) error) error {
	all, err := readAll(ctx, app)
	for i := 0; i < len(all) && err == nil; i++ {
		err = emit(all[i])
	}
	return err
}

// Import stores an exported alert, in place of any with its name.
func Import(ctx context.Context, app *apps.App, alert *Alert) error {
	return change(ctx, app, alert.Name, func(_ *Alert, old string) error { return swap(ctx, app, alert.Name, old, redisx.Encode(alert)) })
}
