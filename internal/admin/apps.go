package admin

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"strings"

	"github.com/duepost/duepost/internal/apps"
	"github.com/duepost/duepost/internal/auth"
	"github.com/duepost/duepost/internal/redisx"
)

// Limits on apps.
const (
	MaxApps              = 10_000
	MaxMessagesPerSecond = 1_000_000_000
	MaxStoreBytes        = 16 << 40
)

// AppChanges are what UpdateApp sets. Nil leaves a value as it is, and a quota of zero is removed.
type AppChanges struct {
	MessagesPerSecond, StoreBytes, VectorBytes *int64
	Suspended                                  *bool
}

func (q Quotas) check() error {
	inRange := func(field string, value, most int64) error {
		if value < 0 || value > most {
			return apps.InvalidField(field, fmt.Errorf("must be between 1 and %d, or 0 to remove it", most))
		}
		return nil
	}
	return cmp.Or(
		inRange("quotas.messagesPerSecond", q.MessagesPerSecond, MaxMessagesPerSecond),
		inRange("quotas.storeBytes", q.StoreBytes, MaxStoreBytes),
		inRange("quotas.vectorBytes", q.VectorBytes, MaxStoreBytes),
	)
}

func checkAppName(name string) error {
	if name == "." || name == ".." {
		return errors.New("an app's name cannot be . or .., which a URL's path cannot hold")
	}
	return auth.CheckApp(name)
}

// registryFor refuses anyone but the admin.
func registryFor(caller *apps.Caller) (*Registry, error) {
	if err := caller.Require(auth.Admin); err != nil {
		return nil, err
	}
	return Of(caller.Store), nil
}

// latestFor is registryFor for a read, which must show what other nodes have just done.
func latestFor(ctx context.Context, caller *apps.Caller) (*Registry, error) {
	r, err := registryFor(caller)
	if err != nil {
		return nil, err
	}
	if err := r.refreshing.do(ctx); err != nil {
		return nil, err
	}
	if r.hasUnserved() {
		_ = r.serving.do(ctx) // an app whose primary is down is still listed
	}
	return r, nil
}

// find takes a name as a person types it: in any case, if that leaves no doubt.
func (r *Registry) find(name string) (App, error) {
	name = strings.TrimSpace(name)
	if app, found := r.App(name); found {
		return app, nil
	}
	if alike := r.appsLike(name); len(alike) == 1 {
		return alike[0], nil
	}
	return App{}, &apps.NotFoundError{Kind: "app", Name: name}
}

func (r *Registry) appsLike(name string) (alike []App) {
	r.mu.RLock()
	defer r.mu.RUnlock()
	for other, app := range r.apps {
		if strings.EqualFold(other, name) {
			alike = append(alike, app)
		}
	}
	return alike
}

// findToChange is find for an app that is not being deleted.
func (r *Registry) findToChange(name string) (App, error) {
	app, err := r.find(name)
	if app.State == Deleting {
		return App{}, apps.Errorf(apps.Conflict, "the app %s is being deleted", app.Name)
	}
	return app, err
}

func (r *Registry) counts() (apps, tokens int) {
	r.mu.RLock()
	defer r.mu.RUnlock()
	return len(r.apps), len(r.byID)
}

// CreateApp makes an app that has no tokens yet.
func CreateApp(ctx context.Context, caller *apps.Caller, name string, quotas Quotas) (_ App, err error) {
	name = strings.TrimSpace(name)
	r, err := registryFor(caller)
	if err = cmp.Or(err, apps.InvalidField("name", checkAppName(name)), quotas.check()); err != nil {
		return App{}, err
	}
	given := AppChanges{MessagesPerSecond: &quotas.MessagesPerSecond, StoreBytes: &quotas.StoreBytes}
	if quotas.VectorBytes != 0 {
		given.VectorBytes = &quotas.VectorBytes
	}
	defer audit(ctx, caller, name, apps.AuditAppCreate, given.auditTarget(name), &err)
	app := App{Name: name, CreatedAt: now(), State: Active, Quotas: quotas, Incarnation: rand.Text(), Registered: true}
	return app, r.change(ctx, func(changed records) error {
		if alike := r.appsLike(name); len(alike) > 0 && alike[0].State == Deleting {
			return apps.Errorf(apps.Conflict, "the app %s is still being deleted: try again when it is gone", alike[0].Name)
		} else if len(alike) > 0 {
			return apps.Errorf(apps.Conflict, "the app %s exists already", alike[0].Name)
		}
		if count, _ := r.counts(); count >= MaxApps {
			return fmt.Errorf("%w: a server may have %d apps", redisx.ErrLimit, MaxApps)
		}
		changed.putApp(app)
		return nil
	})
}

// GetApp returns one app.
func GetApp(ctx context.Context, caller *apps.Caller, name string) (App, error) {
	r, err := latestFor(ctx, caller)
	if err != nil {
		return App{}, err
	}
	return r.find(name)
}

// ListApps returns every app, ordered by name.
func ListApps(ctx context.Context, caller *apps.Caller) ([]App, error) {
	r, err := latestFor(ctx, caller)
	if err != nil {
		return nil, err
	}
	return r.Apps(), nil
}

// UpdateApp sets an app's quotas, and suspends or resumes it.
func UpdateApp(ctx context.Context, caller *apps.Caller, name string, changes AppChanges) (app App, err error) {
	defer func() { audit(ctx, caller, app.Name, "app.update", changes.auditTarget(app.Name), &err) }()
	r, err := registryFor(caller)
	if err != nil {
		return App{}, err
	}
	err = r.change(ctx, func(changed records) (err error) {
		if app, err = r.findToChange(name); err != nil {
			return err
		}
		app.Quotas = Quotas{
			MessagesPerSecond: *cmp.Or(changes.MessagesPerSecond, &app.Quotas.MessagesPerSecond),
			StoreBytes:        *cmp.Or(changes.StoreBytes, &app.Quotas.StoreBytes),
			VectorBytes:       *cmp.Or(changes.VectorBytes, &app.Quotas.VectorBytes),
		}
		if changes.Suspended != nil {
			if app.State = Active; *changes.Suspended {
				app.State = Suspended
			}
		}
		changed.putApp(app)
		return app.Quotas.check()
	})
	return app, err
}

// DeleteApp revokes an app's tokens and marks it as being deleted, so that no node
// serves it. Its data is removed in the background, and then FinishDeletion frees its name.
func DeleteApp(ctx context.Context, caller *apps.Caller, name string) (app App, err error) {
	defer func() { audit(ctx, caller, app.Name, apps.AuditAppDelete, app.Name, &err) }()
	r, err := registryFor(caller)
	if err != nil {
		return App{}, err
	}
	err = r.change(ctx, func(changed records) (err error) {
		if app, err = r.find(name); err != nil || app.State == Deleting {
			return err
		}
		if app.FromEnvironment {
			return apps.Errorf(apps.Conflict, "the app %s is set by the environment: take it out of HTTP_TOKENS and restart every node first", app.Name)
		}
		app.State = Deleting
		changed.putApp(app)
		for _, token := range r.Tokens(app.Name) {
			changed.removeToken(token.ID)
		}
		return nil
	})
	return app, err
}

// FinishDeletion forgets an app whose data is gone. It leaves a later app of that name alone.
func (r *Registry) FinishDeletion(ctx context.Context, deleted App) error {
	return r.change(ctx, func(changed records) error {
		if app, _ := r.App(deleted.Name); app.State == Deleting && app.Incarnation == deleted.Incarnation {
			changed.removeApp(app.Name)
		}
		return nil
	})
}
