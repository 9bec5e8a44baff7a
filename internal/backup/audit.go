package backup

import (
	"context"
	"errors"
	"io"
	"iter"
	"slices"

	"github.com/duepost/duepost/internal/apps"
)

const auditsPerImport = 250

var errPastAudit = errors.New("the audit log has ended")

// importAudit restores the entries of the named apps. A restore of every app also
// brings those of deleted apps, and of the server itself.
func (a *Archive) importAudit(ctx context.Context, store *apps.Store, names []string) error {
	if a.AuditEntries == 0 {
		return nil
	}
	r, err := newReader(a.file, io.Discard)
	if err != nil {
		return err
	}
	var batch []*apps.AuditItem
	r.onAudit = func(item *apps.AuditItem) error {
		if len(names) == len(a.Contents) || slices.Contains(names, item.Entry.App) {
			batch = append(batch, item)
		}
		if len(batch) < auditsPerImport {
			return nil
		}
		defer func() { batch = nil }()
		return store.ImportAudit(ctx, batch)
	}
	err = r.eachApp(func(string, iter.Seq2[*Item, error]) error { return errPastAudit })
	if err != nil && !errors.Is(err, errPastAudit) {
		return err
	}
	return store.ImportAudit(ctx, batch)
}
