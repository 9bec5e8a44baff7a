package admin

import (
	"context"
	"time"

	"github.com/duepost/duepost/internal/apps"
	"github.com/duepost/duepost/internal/loop"
)

// deletionRetry is the wait after a step of a deletion has failed.
const deletionRetry = 2 * time.Second

// deletionStep is safe to repeat, and to run on several nodes at once. So a deletion
// needs no record but the app's state: after a crash it begins again, with less to do.
type deletionStep struct {
	name string
	run  func(context.Context) error
}

func (r *Registry) deletionSteps(app App) []deletionStep {
	remains := r.store.Remains(app.Name, app.Incarnation)
	return []deletionStep{
		{"stop its scripts", remains.Seal},
		{"erase its keys in the store", remains.EraseKeys},
		{"erase its keys in the cache", remains.EraseCache},
		{"erase its documents in the database", remains.EraseDatabase},
		{"remove its seal", remains.Unseal},
		{"free its name", func(ctx context.Context) error { return r.FinishDeletion(ctx, app) }},
	}
}

// runDeletions removes the data of every app that is being deleted, until ctx ends.
func (r *Registry) runDeletions(ctx context.Context) {
	deletions := loop.NewJob(func(ctx context.Context, app App) (time.Duration, error) {
		return loop.Never, r.erase(ctx, app)
	})
	r.Watch(func(app App, _ *apps.App) {
		if app.State == Deleting {
			deletions.After(app, 0)
		}
	})
	deletions.Run(ctx)
}

func (r *Registry) erase(ctx context.Context, app App) error {
	var reported string // the step whose failure has been logged
	for steps := r.deletionSteps(app); len(steps) > 0; {
		current, err := r.latest(ctx, app.Name)
		if err != nil || current.State != Deleting || current.Incarnation != app.Incarnation {
			return err // with none, another node has finished it
		}
		if err := steps[0].run(ctx); err == nil {
			steps = steps[1:]
		} else if ctx.Err() == nil {
			if reported != steps[0].name {
				reported = steps[0].name
				r.options.Log.Warn("cannot go on deleting an app; trying again", "app", app.Name, "step", reported, "error", err)
			}
			loop.Sleep(ctx, deletionRetry)
		}
	}
	r.options.Log.Info("deleted an app", "app", app.Name)
	return nil
}

// latest returns an app as the store has it now, or zero if it has none.
func (r *Registry) latest(ctx context.Context, name string) (App, error) {
	if err := ctx.Err(); err != nil {
		return App{}, err
	}
	err := r.refreshing.do(ctx)
	app, _ := r.App(name)
	return app, err
}

// exists reports whether an incarnation is in the store's registry, and is not being deleted.
func (r *Registry) exists(ctx context.Context, name, incarnation string) (bool, error) {
	app, err := r.latest(ctx, name)
	return app.Incarnation == incarnation && app.State != Deleting, err
}
