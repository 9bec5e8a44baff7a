package backup

import (
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"

	"github.com/duepost/duepost/internal/admin"
	"github.com/duepost/duepost/internal/apps"
)

// Restore is Import for apps that the store need not have yet: it registers them, and
// gives them their tokens last, so that no client sees half of an app.
func (a *Archive) Restore(ctx context.Context, store *apps.Store, names []string, merge bool, progress io.Writer) (Summary, error) {
	registry, items := admin.Of(store), map[string]admin.Item{}
	var refusals []error
	for _, name := range names {
		items[name], refusals = a.registrations[name], append(refusals, registry.CheckImport(name), a.checkVectors(ctx, store, name))
	}
	if err := errors.Join(refusals...); err != nil {
		return nil, err
	}
	if !merge {
		if err := requireEmptyNamed(ctx, store, names); err != nil {
			return nil, err
		}
	}

	if err := a.keepRevoked(ctx, store); err != nil {
		return nil, fmt.Errorf("looking for revoked tokens: %w", err)
	}
	// Before this import's own entries, which are later.
	if err := a.importAudit(ctx, store, names); err != nil {
		return nil, fmt.Errorf("importing the audit log: %w", err)
	}
	caller := store.CommandCaller()
	for _, name := range names {
		store.Audit(ctx, caller, name, "app.import", name, new(error)) // first, since one that fails keeps what it stored
	}

	// Before the data, so that a running node never sends a suspended app's messages.
	if err := errors.Join(registry.ReserveEnvironment(ctx), registry.ImportApps(ctx, items)); err != nil {
		return nil, err
	}
	all := make([]*apps.App, len(names))
	for i, name := range names {
		var err error
		if all[i], err = registry.Served(ctx, name); err != nil {
			return nil, err
		}
	}
	summary, err := a.Import(ctx, all, true, progress)
	if err != nil {
		return nil, err
	}

	leftOut, err := registry.ImportTokens(ctx, items)
	if err != nil {
		return nil, fmt.Errorf("importing tokens: %w\n%s", err, toResume)
	}
	for name, count := range leftOut {
		summary[name] = maps.Clone(summary[name])
		summary[name][tokensKind] -= count
		summary[name]["tokens left out"] = count
	}
	return summary, nil
}

// keepRevoked tells the registry of the tokens that have ended since the export. A
// store that is new knows of none, but its database may have the old one's audit log.
func (a *Archive) keepRevoked(ctx context.Context, store *apps.Store) error {
	ids := slices.Clone(a.Revoked)
	err := store.ExportAudit(ctx, func(item *apps.AuditItem) error {
		if id, isRevocation := admin.RevokedBy(item.Entry); isRevocation {
			ids = append(ids, id)
		} else if item.Entry.Action == apps.AuditAppDelete && item.Entry.Time().After(a.Time) {
			for _, token := range a.registrations[item.Entry.App].Tokens {
				ids = append(ids, token.Hash.ID())
			}
		}
		return nil
	})
	if err != nil {
		return err
	}
	return admin.Of(store).Reserve(ctx, ids)
}

// requireEmptyNamed also looks into apps that have data but are not served.
func requireEmptyNamed(ctx context.Context, store *apps.Store, names []string) error {
	unserved := map[string]apps.Keys{}
	for _, name := range names {
		if store.App(name) == nil {
			unserved[name] = apps.Keys{}
			defer store.Remove(ctx, name) // the registry opens it again, with its incarnation
		}
	}
	if err := store.Add(ctx, unserved); err != nil {
		return err
	}
	all := make([]*apps.App, len(names))
	for i, name := range names {
		all[i] = store.App(name)
	}
	return requireEmpty(ctx, all)
}
