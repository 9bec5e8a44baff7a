package groups

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/duepost/duepost/internal/apps"
	"github.com/duepost/duepost/internal/message"
	"github.com/duepost/duepost/internal/redisx"
)

// Planned are all of an app's groups as they are going to be, by name.
type Planned map[string]*Group

// Address is the package's Address, with these groups in place of the store's.
func (p Planned) Address(caller *apps.Caller, d *message.Draft, destination string) (*Group, error) {
	return address(caller, d, destination, func(name string) (*Group, error) {
		if p[name] == nil {
			return nil, cmp.Or(checkName(name), missing(redisx.ErrNotFound, name))
		}
		return p[name], nil
	})
}

// CheckSize refuses a group that is too large to store.
func (g *Group) CheckSize() error {
	if len(g.Endpoints) > message.MaxEndpoints || len(redisx.Encode(g)) > maxGroupBytes {
		return fmt.Errorf("%w: a URL group may have %d endpoints, in %d bytes", redisx.ErrLimit, message.MaxEndpoints, maxGroupBytes)
	}
	return nil
}

// Replace gives a group all its endpoints and defaults in one step. The caller has checked them.
func Replace(ctx context.Context, caller *apps.Caller, next *Group) error {
	var old Group
	err := update(ctx, caller, next.Name, func(g *Group) error {
		old = *g
		g.Endpoints, g.Defaults = next.Endpoints, next.Defaults
		return nil
	})
	// The entries name no URL, as any part of one may be a secret.
	if slices.ContainsFunc(old.Endpoints, func(e Endpoint) bool { return !slices.Contains(next.Endpoints, e) }) {
		caller.Audit(ctx, "group.remove-endpoints", next.Name, &err)
	}
	if slices.ContainsFunc(next.Endpoints, func(e Endpoint) bool { return !slices.Contains(old.Endpoints, e) }) {
		caller.Audit(ctx, "group.add-endpoints", next.Name, &err)
	}
	if !maps.EqualFunc(old.Defaults, next.Defaults, slices.Equal) {
		caller.Audit(ctx, "group.set-defaults", next.Name, &err)
	}
	return err
}
