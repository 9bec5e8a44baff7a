package apps

import (
	"context"
	"errors"
	"maps"
	"slices"
)

// Remains are the data of an app that is being deleted. Each method can be repeated,
// and run by several nodes at once. None touches what a later app of the name has in
// the store, however late it runs.
type Remains struct {
	app *App
}

// Remains returns the data of one incarnation of an app.
func (s *Store) Remains(name, incarnation string) Remains {
	app := &App{Keyspace: s.pool.Keyspace(name, appPrefix(name)), store: s}
	app.Incarnation = incarnation
	return Remains{app}
}

// errErased ends a search that another node has finished.
var errErased = errors.New("the app's data is gone")

// erase runs a step of lua/erase_app.lua, and reports whether the keyspace was still these remains'.
func (r Remains) erase(ctx context.Context, step string, keys []string) (ours bool, err error) {
	err = r.app.RunScript(ctx, eraseAppScript, map[string]any{"step": step, "incarnation": r.app.Incarnation, "keys": keys}, &ours)
	return ours, err
}

// Seal makes every script of the app fail, on nodes that have not heard of the deletion too.
func (r Remains) Seal(ctx context.Context) error {
	_, err := r.erase(ctx, "seal", nil)
	return err
}

// EraseKeys removes a sealed app's keys from the store, a page at a time.
func (r Remains) EraseKeys(ctx context.Context) error {
	err := r.app.ScanKeys(ctx, "*", func(keys []string) error {
		if len(keys) == 0 {
			return nil
		}
		ours, err := r.erase(ctx, "keys", keys)
		if err == nil && !ours {
			return errErased
		}
		return err
	})
	if errors.Is(err, errErased) {
		return nil
	}
	return err
}

// EraseDatabase removes a sealed app's documents and vectors from the database, a step at a time.
func (r Remains) EraseDatabase(ctx context.Context) error {
	db := r.app.Database()
	if db == nil {
		return nil
	}
	totals, err := db.Totals(ctx)
	if err != nil {
		return err
	}
	withVectors, err := db.VectorApps(ctx)
	if err != nil {
		return err
	}
	names := map[string]bool{r.app.DatabaseName(): true} // whose first write may be under way
	for _, usage := range totals {
		names[usage.App] = true
	}
	for _, name := range withVectors {
		names[name] = true
	}
	own, err := r.DatabaseNames(ctx, slices.Collect(maps.Keys(names)))
	for _, name := range own {
		for more := true; more && err == nil; {
			more, err = db.DeleteApp(ctx, name)
		}
	}
	return err
}

// Unseal removes the seal, which is the last key.
func (r Remains) Unseal(ctx context.Context) error {
	_, err := r.erase(ctx, "unseal", nil)
	return err
}

// takeOver makes way for an app that has found another incarnation under its name. If
// the registry has the app now, that one is the earlier of the two. Only what has been
// sealed is erased: the rest is there because the registry was lost, and is kept.
func (a *App) takeOver(ctx context.Context, occupant string) error {
	if a.Incarnation == "" || a.Incarnation == occupant {
		return ErrDeleted
	}
	remains := a.store.Remains(a.Name(), occupant)
	if err := a.confirm(ctx); err != nil {
		return err
	}
	input := map[string]any{"step": "succeed", "incarnation": occupant, "successor": a.Incarnation}
	var sealed bool
	if err := a.RunScript(ctx, eraseAppScript, input, &sealed); err != nil || !sealed {
		return err
	}
	if err := remains.EraseKeys(ctx); err != nil {
		return err
	}
	return remains.Unseal(ctx)
}

// confirmCreation takes back a set-up that has come after the app's deletion.
func (a *App) confirmCreation(ctx context.Context) error {
	err := a.confirm(ctx)
	if errors.Is(err, ErrDeleted) {
		_, _ = Remains{a}.erase(ctx, "withdraw", nil) // or else a later app's set-up does
	}
	return err
}
