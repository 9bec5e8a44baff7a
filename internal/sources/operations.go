package sources

import (
	"cmp"
	"context"
	"time"

	"github.com/duepost/duepost/internal/apps"
	"github.com/duepost/duepost/internal/auth"
	"github.com/duepost/duepost/internal/providers"
	"github.com/duepost/duepost/internal/redisx"
)

// Spec is a source as its manager describes it.
type Spec struct {
	Provider string
	// If Secrets or VerifyToken is nil, the source keeps what it has.
	Secrets     []string
	VerifyToken *string
	HMAC        *providers.HMAC
	// Where a route has a masked value, as a View shows it, the source keeps the real one.
	Routes    []Route
	RateLimit int

	// MustBeNew and MustExist keep a form from replacing a source, or from bringing one back.
	MustBeNew, MustExist bool
}

// Even reading needs manage, as whoever has a source's URL may be able to send events.
func admit(caller *apps.Caller, name string) error {
	return cmp.Or(caller.Require(auth.Manage), apps.CheckName(Kind, name))
}

// Put creates a source, or replaces all of it but its URL.
func Put(ctx context.Context, caller *apps.Caller, name string, spec Spec, options OptionReader) (_ *View, err error) {
	defer caller.Audit(ctx, "source.put", name, &err)
	if err := admit(caller, name); err != nil {
		return nil, err
	}
	source, err := update(ctx, caller.App, name, true, func(old *Source, now time.Time) (*Source, error) {
		switch {
		case old != nil && spec.MustBeNew:
			return nil, apps.Errorf(apps.Conflict, "there is a %s %s already", Kind, name)
		case old == nil && spec.MustExist:
			return nil, apps.Missing(redisx.ErrNotFound, Kind, name)
		case old == nil:
			old = &Source{Name: name, Key: newKey(), CreatedAt: now}
		}
		source := *old
		source.UpdatedAt = now
		if err := source.setProvider(&spec); err != nil {
			return nil, err
		}
		return &source, source.setRoutes(ctx, caller, spec.Routes, options)
	})
	if err != nil {
		return nil, err
	}
	return source.view(), nil
}

// ReplaceURL gives a source a new URL. The old one stops working at once.
func ReplaceURL(ctx context.Context, caller *apps.Caller, name string) (_ *View, err error) {
	defer caller.Audit(ctx, "source.replace-url", name, &err)
	if err := admit(caller, name); err != nil {
		return nil, err
	}
	source, err := update(ctx, caller.App, name, false, func(source *Source, now time.Time) (*Source, error) {
		if source == nil {
			return nil, apps.Missing(redisx.ErrNotFound, Kind, name)
		}
		source.Key, source.UpdatedAt = newKey(), now
		return source, nil
	})
	if err != nil {
		return nil, err
	}
	return source.view(), nil
}

// Delete removes a source if it exists. The messages that it has made are still delivered.
func Delete(ctx context.Context, caller *apps.Caller, name string) (err error) {
	defer caller.Audit(ctx, "source.delete", name, &err)
	if err := admit(caller, name); err != nil {
		return err
	}
	_, err = update(ctx, caller.App, name, false, func(*Source, time.Time) (*Source, error) { return nil, nil })
	return err
}

// Get returns one source.
func Get(ctx context.Context, caller *apps.Caller, name string) (*View, error) {
	if err := admit(caller, name); err != nil {
		return nil, err
	}
	source, _, err := read(ctx, caller.App, name)
	if err != nil {
		return nil, apps.Missing(err, Kind, name)
	}
	return source.view(), nil
}

// List returns every source that can be read, ordered by name.
func List(ctx context.Context, caller *apps.Caller) (views []*View, err error) {
	if err := caller.Require(auth.Manage); err != nil {
		return nil, err
	}
	err = Export(ctx, caller.App, func(source *Source) error {
		views = append(views, source.view())
		return nil
	})
	return views, err
}
