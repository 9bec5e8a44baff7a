package admin

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"sync"
	"time"

	"github.com/duepost/duepost/internal/apps"
	"github.com/duepost/duepost/internal/loop"
	"github.com/duepost/duepost/internal/redisx"
)

const (
	// pollInterval lets a revocation take effect within a second even if its notice is lost.
	pollInterval   = 500 * time.Millisecond
	changesPerPage = 128
)

// Run follows the registry, records when tokens are used and carries out deletions, until ctx ends.
func (r *Registry) Run(ctx context.Context) {
	var background sync.WaitGroup
	background.Go(func() { r.recordUse(ctx) })
	background.Go(func() { r.runDeletions(ctx) })
	r.Follow(ctx)
	background.Wait()
}

// Follow keeps the node's copy up to date until ctx ends. While the registry cannot be
// read the node goes on with the copy that it has.
func (r *Registry) Follow(ctx context.Context) {
	noticed := make(chan struct{}, 1)
	r.store.OnServerNotice(ctx, func(string) { loop.Wake(noticed) })
	for ticks := time.Tick(pollInterval); ; {
		select {
		case <-ticks:
		case <-noticed:
		case <-ctx.Done():
			return
		}
		_ = r.refreshing.do(ctx) // the store has logged why
		if r.hasUnserved() {
			r.serving.start() // a new app's primary may hang, and revocations must not wait for it
		}
	}
}

// Refresh returns once this node has every change that was made before the call.
func (r *Registry) Refresh(ctx context.Context) error {
	if err := r.refreshing.do(ctx); err != nil || !r.hasUnserved() {
		return err
	}
	return r.serving.do(ctx)
}

// refresh reads the changes since the copy's version. A store that lacks that version
// has been flushed or restored, or has had too many since, and is read whole.
func (r *Registry) refresh(ctx context.Context) error {
	known := r.currentVersion()
	latest, err := r.latestVersion(ctx)
	if err != nil || latest == known {
		return err
	}
	changed := records{}
	version, err := r.readChanges(ctx, known, changed)
	isWhole := errors.Is(err, redisx.ErrChanged)
	if isWhole {
		version = latest
		if changed, err = r.store.Server().ReadHash(ctx, recordsKey); err == nil && latest != "" {
			version, err = r.readChanges(ctx, latest, changed) // those made during the scan
		}
	}
	if err != nil {
		return err
	}
	if version == "" {
		r.options.Log.Error("the store has lost the registry: only the apps and tokens in HTTP_TOKENS are left")
	}
	r.apply(version, changed, isWhole)
	return nil
}

func (r *Registry) latestVersion(ctx context.Context) (string, error) {
	server := r.store.Server()
	latest, err := server.Do(ctx, "XREVRANGE", server.Key(changesKey), "+", "-", "COUNT", 1).Strings()
	if len(latest) == 0 {
		return "", err
	}
	return latest[0], err
}

// readChanges adds those after a version, and returns the last one's. It fails with
// redisx.ErrChanged if the store does not have that version.
func (r *Registry) readChanges(ctx context.Context, version string, into records) (string, error) {
	const width = 3 // id, field, record
	for server := r.store.Server(); version != ""; {
		page, err := server.Do(ctx, "XRANGE", server.Key(changesKey), version, "+", "COUNT", changesPerPage).Strings()
		if err != nil {
			return "", err
		} else if len(page) == 0 || page[0] != version {
			break
		}
		for i := width; i+width <= len(page); i += width {
			version, into[page[i+1]] = page[i], page[i+2]
		}
		if len(page) < width*changesPerPage {
			return version, nil
		}
	}
	return "", redisx.ErrChanged
}

// Watch calls watch with every app now, and with each again whenever it changes. served
// is nil for an app that is being deleted. Calls do not overlap, and must not block.
func (r *Registry) Watch(watch func(app App, served *apps.App)) {
	r.servingMu.Lock()
	defer r.servingMu.Unlock()
	r.watchers = append(r.watchers, watch)
	for _, app := range r.Apps() {
		if served := r.store.App(app.Name); served != nil || app.State == Deleting {
			watch(app, served)
		}
	}
}

func (r *Registry) hasUnserved() bool {
	r.mu.RLock()
	defer r.mu.RUnlock()
	return len(r.unserved) > 0
}

// serve has the store add and remove the apps that have changed. Those that it cannot
// set up are left for the next call.
func (r *Registry) serve(ctx context.Context) error {
	r.servingMu.Lock()
	defer r.servingMu.Unlock()
	changed := map[string]App{} // zero for one that is gone
	r.mu.RLock()
	for name := range r.unserved {
		changed[name] = r.apps[name]
	}
	r.mu.RUnlock()

	seeds := map[string]apps.Keys{}
	for name, app := range changed {
		incarnation, wasServed := r.served[name]
		if app.State == Deleting || wasServed && (app == App{} || app.Incarnation != incarnation && !app.FromEnvironment) {
			r.store.Remove(ctx, name)
			delete(r.served, name)
		}
		if app.State == Active || app.State == Suspended {
			seeds[name] = r.options.Seeds[name]
			r.store.SetStanding(name, apps.Standing{Incarnation: app.Incarnation, Suspended: app.State == Suspended, Quotas: apps.Quotas(app.Quotas)})
		}
	}
	err := r.store.Add(ctx, seeds)

	for name, app := range changed {
		served := r.store.App(name)
		if _, wanted := seeds[name]; wanted && served == nil {
			delete(changed, name)
			continue
		} else if wanted {
			r.served[name] = app.Incarnation
		} else if app.State != Deleting {
			continue
		}
		for _, watch := range r.watchers {
			watch(app, served)
		}
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	maps.DeleteFunc(r.unserved, func(name string, _ bool) bool {
		app, done := changed[name]
		return done && app == r.apps[name]
	})
	return err
}

// Served returns an app's part of the store, and waits if this node is still setting that up.
func (r *Registry) Served(ctx context.Context, name string) (*apps.App, error) {
	if app := r.store.App(name); app != nil {
		return app, nil
	}
	err := r.serving.do(ctx)
	if app := r.store.App(name); app != nil {
		return app, nil
	} else if err != nil {
		return nil, fmt.Errorf("%w: %w", redisx.ErrUnavailable, err)
	}
	return nil, apps.Errorf(apps.Forbidden, "the app %s has been deleted", name)
}
