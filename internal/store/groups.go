package store

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/duepost/duepost/internal/message"
)

// maxGroupBytes bounds what every publish to a group has to read.
const maxGroupBytes = 1 << 20

// Group returns one URL group.
func (a *App) Group(ctx context.Context, name string) (*message.Group, error) {
	group, _, err := a.group(ctx, name)
	return group, err
}

func (a *App) group(ctx context.Context, name string) (group *message.Group, packed string, err error) {
	if packed, err = a.store.redis.HGet(ctx, a.key("groups"), name).Result(); err != nil {
		return nil, "", a.store.classify(err)
	}
	err = decode(packed, &group)
	return group, packed, err
}

// Groups returns every URL group, ordered by name.
func (a *App) Groups(ctx context.Context) ([]*message.Group, error) {
	packed, err := a.readHash(ctx, "groups")
	groups := make([]*message.Group, len(packed))
	for i, name := range slices.Sorted(maps.Keys(packed)) {
		if err == nil {
			err = decode(packed[name], &groups[i])
		}
	}
	return groups, err
}

// UpdateGroup applies change to a group, afresh if someone else changes it
// meanwhile. A group exists for as long as it has endpoints.
func (a *App) UpdateGroup(ctx context.Context, name string, change func(*message.Group) error) error {
	for {
		if err := a.swapGroup(ctx, name, change); !errors.Is(err, errChanged) {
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
	if errors.Is(err, ErrNotFound) {
		group = &message.Group{Name: name, CreatedAt: now}
	} else if err != nil {
		return err
	}
	group.UpdatedAt = now
	if err := change(group); err != nil {
		return err
	}

	var packed string
	if len(group.Endpoints) > 0 {
		packed = encode(group)
	}
	if len(group.Endpoints) > message.MaxEndpoints || len(packed) > maxGroupBytes {
		return fmt.Errorf("%w: a URL group may have %d endpoints, in %d bytes", ErrLimit, message.MaxEndpoints, maxGroupBytes)
	}
	return a.runRefusable(ctx, swapGroupScript, map[string]any{"name": name, "old": old, "new": packed, "limit": message.MaxGroups})
}
