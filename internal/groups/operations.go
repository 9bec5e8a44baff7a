package groups

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"

	"github.com/duepost/duepost/internal/apps"
	"github.com/duepost/duepost/internal/auth"
	"github.com/duepost/duepost/internal/destination"
	"github.com/duepost/duepost/internal/message"
	"github.com/duepost/duepost/internal/redisx"
)

// Kind is what errors call a group.
const Kind = "URL group"

// NamedError is a refusal that names a group as a Kind. An API may put its own word there.
type NamedError struct{ error }

func (e NamedError) Unwrap() error { return e.error }

func checkName(name string) error {
	if err := apps.CheckName(Kind, name); err != nil {
		return NamedError{err}
	}
	return nil
}

func missing(err error, name string) error {
	if errors.Is(err, redisx.ErrNotFound) {
		return NamedError{apps.Missing(err, Kind, name)}
	}
	return err
}

// Find is Get for a name that a caller gave.
func Find(ctx context.Context, app *apps.App, name string) (*Group, error) {
	if err := checkName(name); err != nil {
		return nil, err
	}
	group, err := Get(ctx, app, name)
	return group, missing(err, name)
}

// NameIn returns the group that a destination names, without what webhook senders add
// to the URL they were given. It is "" for a destination that is meant as a URL.
func NameIn(destination string) string {
	name, _, _ := strings.Cut(destination, "?")
	if name = strings.TrimSuffix(name, "/"); strings.ContainsAny(name, ":/") {
		return ""
	}
	return name
}

// Address gives d its destination: a URL, or a group, which it then returns.
func Address(ctx context.Context, caller *apps.Caller, d *message.Draft, destination string) (*Group, error) {
	return address(caller, d, destination, func(name string) (*Group, error) { return Find(ctx, caller.App, name) })
}

func address(caller *apps.Caller, d *message.Draft, destination string, find func(name string) (*Group, error)) (group *Group, err error) {
	d.URL, d.Group = "", NameIn(destination)
	switch err = caller.RefuseTokenIn(destination); {
	case err != nil:
	case destination == "":
		err = apps.Errorf(apps.Invalid, "a non-empty destination must be provided")
	case strings.HasPrefix(destination, "api/"):
		err = apps.Errorf(apps.Invalid, "duepost does not serve QStash's api/ destinations: publish to the provider's URL")
	case d.Group == "":
		err = caller.SetURL(d, destination)
	default:
		group, err = find(d.Group)
	}
	return group, err
}

// Messages returns what publishing d makes: one for each endpoint of the group that Address returned, or else d itself.
func Messages(group *Group, d *message.Draft) ([]*message.Draft, error) {
	if group == nil {
		return []*message.Draft{d}, nil
	}
	if len(group.Endpoints) == 0 {
		return nil, NamedError{apps.Errorf(apps.Invalid, "%s %s has no endpoints: add one before publishing to it", Kind, group.Name)}
	}
	return group.FanOut(d), nil
}

func update(ctx context.Context, caller *apps.Caller, name string, change func(*Group) error) error {
	if err := cmp.Or(caller.Require(auth.Manage), checkName(name)); err != nil {
		return err
	}
	return missing(apply(ctx, caller.App, name, change, true), name)
}

func auditTarget(group string, endpoints ...Endpoint) string {
	named := make([]string, len(endpoints))
	for i, e := range endpoints {
		named[i] = cmp.Or(message.BareURL(e.URL), e.Name)
	}
	return message.Selection{group}.With("endpoints", named...).String()
}

// Delete removes a group if it exists.
func Delete(ctx context.Context, caller *apps.Caller, name string) (err error) {
	defer caller.Audit(ctx, "group.delete", name, &err)
	return update(ctx, caller, name, func(g *Group) error {
		g.Endpoints, g.Defaults = nil, nil
		return nil
	})
}

// SetDefaults replaces the options that every publish to a group starts from. The API,
// in whose form they are stored, has checked them.
func SetDefaults(ctx context.Context, caller *apps.Caller, name string, defaults http.Header, create bool) (err error) {
	defer caller.Audit(ctx, "group.set-defaults", name, &err)
	return update(ctx, caller, name, func(g *Group) error {
		if !g.Exists() && !create {
			return redisx.ErrNotFound
		}
		g.Defaults = defaults
		return nil
	})
}

// AddEndpoints adds all the endpoints or none, creating the group if need be.
func AddEndpoints(ctx context.Context, caller *apps.Caller, name string, endpoints ...Endpoint) (err error) {
	defer caller.Audit(ctx, "group.add-endpoints", auditTarget(name, endpoints...), &err)
	return changeEndpoints(ctx, caller, name, endpoints, func(g *Group, e Endpoint) error {
		err := e.check(caller)
		g.Add(e)
		return err
	})
}

// check also puts the URL in its stored form.
func (e *Endpoint) check(caller *apps.Caller) (err error) {
	if err = message.CheckKey(e.Name); err == nil {
		e.URL, err = caller.ParseURL(e.URL)
	}
	return err
}

// Create makes a group whose name must not be in use.
func Create(ctx context.Context, caller *apps.Caller, name string, first Endpoint) (err error) {
	defer caller.Audit(ctx, "group.add-endpoints", auditTarget(name, first), &err)
	return update(ctx, caller, name, func(g *Group) error {
		if g.Exists() {
			return apps.Errorf(apps.Conflict, "there is a %s %s already", Kind, name)
		}
		return g.addNew(caller, first)
	})
}

// AddNewEndpoint adds an endpoint to a group that must exist, and replaces none.
func AddNewEndpoint(ctx context.Context, caller *apps.Caller, name string, endpoint Endpoint) (err error) {
	defer caller.Audit(ctx, "group.add-endpoints", auditTarget(name, endpoint), &err)
	return update(ctx, caller, name, func(g *Group) error {
		if !g.Exists() {
			return redisx.ErrNotFound
		}
		return g.addNew(caller, endpoint)
	})
}

func (g *Group) addNew(caller *apps.Caller, e Endpoint) error {
	if err := e.check(caller); err != nil {
		return apps.InvalidField("endpoint", err)
	}
	switch other := slices.IndexFunc(g.Endpoints, e.isSame); {
	case other < 0:
		g.Add(e)
		return nil
	case g.Endpoints[other].URL == e.URL:
		return apps.Errorf(apps.Conflict, "the group has an endpoint with this URL already")
	}
	return apps.Errorf(apps.Conflict, "the group has an endpoint named %.60q already: remove it, or choose another name", e.Name)
}

// RemoveEndpoints removes endpoints by URL or by name. It also takes a redacted URL,
// if that tells the endpoint from the others.
func RemoveEndpoints(ctx context.Context, caller *apps.Caller, name string, endpoints ...Endpoint) (err error) {
	defer caller.Audit(ctx, "group.remove-endpoints", auditTarget(name, endpoints...), &err)
	return changeEndpoints(ctx, caller, name, endpoints, func(g *Group, e Endpoint) error {
		if e == (Endpoint{}) {
			return errors.New("give its url or its name")
		} else if e.URL != "" {
			url, err := destination.Parse(e.URL)
			if e.URL = url.Text; err != nil {
				return err
			}
		}
		if urls := g.unmask(e.URL); len(urls) == 1 {
			e.URL = urls[0]
		} else if len(urls) > 1 && e.Name == "" {
			return ambiguous{fmt.Errorf("%d endpoints are shown as %s: give the name or the real URL of the one to remove", len(urls), e.URL)}
		}
		g.Remove(e)
		return nil
	})
}

// ambiguous names its endpoint itself.
type ambiguous struct{ error }

func changeEndpoints(ctx context.Context, caller *apps.Caller, name string, endpoints []Endpoint, change func(*Group, Endpoint) error) error {
	if len(endpoints) == 0 || len(endpoints) > message.MaxEndpoints {
		return apps.Errorf(apps.Invalid, "endpoints must list 1 to %d endpoints", message.MaxEndpoints)
	}
	return update(ctx, caller, name, func(g *Group) error {
		for i, endpoint := range endpoints {
			if err := change(g, endpoint); errors.As(err, new(ambiguous)) {
				return apps.InvalidField("", err)
			} else if err != nil && len(endpoints) == 1 {
				return apps.InvalidField("endpoint", err)
			} else if err != nil {
				return apps.InvalidField(fmt.Sprint("endpoint ", i), err)
			}
		}
		return nil
	})
}
