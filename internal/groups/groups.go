package groups

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/duepost/duepost/internal/apps"
	"github.com/duepost/duepost/internal/message"
	"github.com/duepost/duepost/internal/redisx"
)

// maxGroupBytes bounds what every publish to a group has to read.
const maxGroupBytes = 1 << 20

// Get returns one URL group.
func Get(ctx context.Context, app *apps.App, name string) (*Group, error) {
	group, _, err := read(ctx, app, name)
	return group, err
}

func read(ctx context.Context, app *apps.App, name string) (group *Group, packed string, err error) {
	if packed, err = app.Do(ctx, "HGET", app.Key("groups"), name).Text(); err != nil {
		return nil, "", err
	}
	group = &Group{}
	if err := redisx.Decode(packed, group); err != nil {
		return nil, packed, fmt.Errorf("URL group %s: %w", name, err)
	}
	return group, packed, nil
}

// List returns every URL group that can be read, ordered by name.
func List(ctx context.Context, app *apps.App) ([]*Group, error) {
	packed, err := app.ReadHash(ctx, "groups")
	groups := make([]*Group, 0, len(packed))
	for _, name := range slices.Sorted(maps.Keys(packed)) {
		if group := new(Group); app.Readable("URL group", name, packed[name], group) {
			groups = append(groups, group)
		}
	}
	return groups, err
}

// Update applies change to a group, afresh if someone else changes it
// meanwhile. A group exists for as long as it has endpoints or defaults, and one
// that is damaged starts empty. It is for restoring, so the app's quota does not refuse it.
func Update(ctx context.Context, app *apps.App, name string, change func(*Group) error) error {
	return apply(ctx, app, name, change, false)
}

func apply(ctx context.Context, app *apps.App, name string, change func(*Group) error, withinQuota bool) error {
	for {
		if err := swap(ctx, app, name, change, withinQuota); !errors.Is(err, redisx.ErrChanged) {
			return err
		}
	}
}

func swap(ctx context.Context, app *apps.App, name string, change func(*Group) error, withinQuota bool) error {
	now, err := app.Now(ctx)
	if err != nil {
		return err
	}
	group, old, err := read(ctx, app, name)
	if errors.Is(err, redisx.ErrNotFound) || errors.Is(err, redisx.ErrDamaged) {
		group = &Group{Name: name, CreatedAt: now}
	} else if err != nil {
		return err
	}
	group.UpdatedAt = now
	if err := change(group); err != nil {
		return err
	}

	var packed string
	if group.Exists() {
		packed = redisx.Encode(group)
	}
	if err := group.CheckSize(); err != nil {
		return err
	}
	if withinQuota {
		done, err := app.AdmitBytes(ctx, len(packed), func() int64 { return int64(len(old)) })
		if err != nil {
			return err
		}
		defer done()
	}
	return app.RunRejectable(ctx, swapGroupScript, map[string]any{"name": name, "old": old, "new": packed, "limit": message.MaxGroups}, reasons)
}
