package backup

import (
	"bufio"
	"compress/gzip"
	"context"
	"fmt"
	"io"
	"time"

	"github.com/vmihailenco/msgpack/v5"

	"github.com/duepost/duepost/internal/admin"
	"github.com/duepost/duepost/internal/apps"
)

// Export writes the apps to out. It copies what it writes, uncompressed, to
// progress. After an error out has no end marker, so it cannot be imported.
func Export(ctx context.Context, out io.Writer, apps []*apps.App, progress io.Writer) (Summary, error) {
	return export(ctx, out, nil, apps, progress)
}

// Write writes a backup, which is an export of all of the store's apps and its audit log.
func Write(ctx context.Context, out io.Writer, store *apps.Store, progress io.Writer) error {
	_, err := export(ctx, out, store, store.Apps(), progress)
	return err
}

func export(ctx context.Context, out io.Writer, auditOf *apps.Store, apps []*apps.App, progress io.Writer) (Summary, error) {
	zipped := gzip.NewWriter(out)
	buffer := bufio.NewWriter(io.MultiWriter(zipped, progress))
	summary, err := writeEntries(ctx, buffer, auditOf, apps)
	if err != nil {
		return nil, err
	}
	if err := buffer.Flush(); err != nil {
		return nil, err
	}
	return summary, zipped.Close()
}

func writeEntries(ctx context.Context, out io.Writer, auditOf *apps.Store, all []*apps.App) (Summary, error) {
	if _, err := io.WriteString(out, magic); err != nil {
		return nil, err
	}
	encoder := msgpack.NewEncoder(out)
	encoder.UseCompactInts(true)
	if err := encoder.Encode(header{Version: version, Time: time.Now().UnixMilli()}); err != nil {
		return nil, err
	}

	if auditOf != nil {
		if err := auditOf.ExportAudit(ctx, func(item *apps.AuditItem) error { return encoder.Encode(entry{Audit: item}) }); err != nil {
			return nil, fmt.Errorf("exporting the audit log: %w", err)
		}
	}

	summary := Summary{}
	for _, app := range all {
		if err := encoder.Encode(entry{App: app.Name()}); err != nil {
			return nil, err
		}
		counts := map[string]int{}
		emit := func(item *Item) error {
			item.countIn(counts)
			return encoder.Encode(entry{Item: item})
		}
		if registration := admin.Of(app.Store()).Export(app.Name()); registration != nil {
			if err := emit(&Item{App: registration}); err != nil {
				return nil, err
			}
		}
		if err := ExportApp(ctx, app, emit); err != nil {
			return nil, fmt.Errorf("exporting app %q: %w", app.Name(), err)
		}
		summary[app.Name()] = counts
	}
	return summary, encoder.Encode(entry{End: true})
}
