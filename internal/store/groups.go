package store

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/duepost/duepost/internal/message"
	"github.com/duepost/duepost/internal/redisx"
)

// maxGroupBytes bounds what every publish to a group has to read.
const maxGroupBytes = 1 << 20

// Group returns one URL group.
func (a *App) Group(ctx context.Context, name string) (*message.Group, error) {
	group, _, err := a.group(ctx, name)
	return group, err
}

func (a *App) group(ctx context.Context, name string) (group *message.Group, packed string, err error) {
	if packed, err = a.Do(ctx, "HGET", a.Key("groups"), name).Text(); err != nil {
		return nil, "", err
	}
	group = &message.Group{}
	if err := redisx.Decode(packed, group); err != nil {
		return nil, packed, fmt.Errorf("URL group %s: %w", name, err)
	}
	return group, packed, nil
}

// Groups returns every URL group that can be read, ordered by name.
func (a *App) Groups(ctx context.Context) ([]*message.Group, error) {
	packed, err := a.ReadHash(ctx, "groups")
	groups := make([]*message.Group, 0, len(packed))
	for _, name := range slices.Sorted(maps.Keys(packed)) {
		if group := new(message.Group); a.Readable("URL group", name, packed[name], group) {
			groups = append(groups, group)
		}
	}
	return groups, err
}

// UpdateGroup applies change to a group, afresh if someone else changes it
// meanwhile. A group exists for as long as it has endpoints or defaults, and one
// that is damaged starts empty.
func (a *App) UpdateGroup(ctx context.Context, name string, change func(*message.Group) error) error {
	for {
		if err := a.swapGroup(ctx, name, change); !errors.Is(err, redisx.ErrChanged) {
			return err
		}
	}
}

func (a *App) swapGroup(ctx context.Context, name string, change func(*message.Group) error) error {
	now, err := a.Now(ctx)
	if err != nil {
		return err
	}
	group, old, err := a.group(ctx, name)
	if errors.Is(err, redisx.ErrNotFound) || errors.Is(err, redisx.ErrDamaged) {
		group = &message.Group{Name: name, CreatedAt: now}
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
	if len(group.Endpoints) > message.MaxEndpoints || len(packed) > maxGroupBytes {
		return fmt.Errorf("%w: a URL group may have %d endpoints, in %d bytes", redisx.ErrLimit, message.MaxEndpoints, maxGroupBytes)
	}
	return a.RunRejectable(ctx, swapGroupScript, map[string]any{"name": name, "old": old, "new": packed, "limit": message.MaxGroups}, groupReasons)
}
