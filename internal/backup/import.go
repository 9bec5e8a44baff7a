package backup

import (
	"context"
	"errors"
	"fmt"
	"io"
	"iter"
	"slices"
	"time"

	"github.com/duepost/duepost/internal/admin"
	"github.com/duepost/duepost/internal/apps"
)

const toResume = "What was stored so far stays; to resume, import again with --merge"

// Archive is an export that has been read to its end and found whole.
type Archive struct {
	Time     time.Time // when the export began
	Contents Summary
	// AuditEntries is zero unless it is a backup.
	AuditEntries int
	// Revoked are ids of tokens that Restore must leave out, besides those that the server knows of.
	Revoked []string

	file          io.ReadSeeker
	registrations map[string]admin.Item
}

// Verify reads all of file. It copies the bytes of its main pass to progress.
func Verify(ctx context.Context, file io.ReadSeeker, progress io.Writer) (*Archive, error) {
	// The checksum goes first, so that a damaged length or version is never believed.
	r, err := newReader(file, io.Discard)
	if err != nil {
		return nil, err
	}
	if err := r.checkSum(); err != nil {
		return nil, err
	}

	if r, err = newReader(file, progress); err != nil {
		return nil, err
	}
	contents, registrations := Summary{}, map[string]admin.Item{}
	audits := 0
	r.onAudit = func(*apps.AuditItem) error { audits++; return ctx.Err() }
	err = r.eachApp(func(name string, items iter.Seq2[*Item, error]) error {
		contents[name] = map[string]int{}
		for item, err := range items {
			if err := errors.Join(err, ctx.Err()); err != nil {
				return err
			}
			item.countIn(contents[name])
			if item.App != nil {
				registrations[name] = *item.App
			}
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	return &Archive{Time: time.UnixMilli(r.header.Time), Contents: contents, AuditEntries: audits, file: file, registrations: registrations}, nil
}

// Import restores each of apps from the archive's app of the same name. Unless
// merge is set, it stores nothing if any of them is not empty. It copies the
// file's bytes to progress.
func (a *Archive) Import(ctx context.Context, all []*apps.App, merge bool, progress io.Writer) (Summary, error) {
	for _, app := range all {
		if err := a.checkVectors(ctx, app.Store(), app.Name()); err != nil {
			return nil, err
		}
	}
	if !merge {
		if err := requireEmpty(ctx, all); err != nil {
			return nil, err
		}
	}
	r, err := newReader(a.file, progress)
	if err != nil {
		return nil, err
	}

	imported := Summary{}
	err = r.eachApp(func(name string, items iter.Seq2[*Item, error]) error {
		i := slices.IndexFunc(all, func(app *apps.App) bool { return app.Name() == name })
		if i < 0 {
			return nil
		}
		if err := ImportApp(ctx, all[i], items); err != nil {
			return fmt.Errorf("importing app %q: %w\n%s", name, err, toResume)
		}
		imported[name] = a.Contents[name]
		return nil
	})
	return imported, err
}

// checkVectors refuses an app whose vectors the store would have nowhere to keep.
func (a *Archive) checkVectors(ctx context.Context, store *apps.Store, name string) error {
	if a.Contents[name][vectorIndexesKind] == 0 {
		return nil
	} else if store.Database() == nil {
		return fmt.Errorf("app %q has vectors, which are kept in the database, and this server has none: set DATABASE_URL to give it one", name)
	} else if err := store.Database().Vectors(name).Prepare(ctx); err != nil {
		return fmt.Errorf("app %q has vectors: %w", name, err)
	}
	return nil
}

func requireEmpty(ctx context.Context, apps []*apps.App) error {
	var refusals []error
	for _, app := range apps {
		empty, err := IsEmpty(ctx, app)
		if err != nil {
			return err
		}
		if !empty {
			refusals = append(refusals, fmt.Errorf("app %q is not empty: pass --merge to add to it, or to resume an import", app.Name()))
		}
	}
	return errors.Join(refusals...)
}
