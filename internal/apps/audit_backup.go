package apps

import (
	"context"
	"strconv"

	"github.com/duepost/duepost/internal/database"
	"github.com/duepost/duepost/internal/redisx"
)

var importAuditScript = redisx.Script{Name: "import_audit"}

// AuditItem is an entry of the audit log in a backup.
type AuditItem struct {
	ID    string     `msgpack:"id"`
	Entry AuditEntry `msgpack:"entry"`
}

// ExportAudit passes the audit log to emit, oldest first.
func (s *Store) ExportAudit(ctx context.Context, emit func(*AuditItem) error) error {
	now, err := s.server.Now(ctx)
	if err != nil {
		return err
	}
	last := strconv.FormatInt(now.Add(-AuditRetention).UnixMilli(), 10) + "-0"
	pass := func(id, packed string) error {
		if redisx.CompareEntryIDs(id, last) <= 0 {
			return nil
		}
		last = id
		if item := (AuditItem{ID: id}); s.server.Readable("audit entry", id, packed, &item.Entry) {
			return emit(&item)
		}
		return nil
	}
	for {
		// The store is read first, so that an entry that moves meanwhile is found in the database.
		entries, err := s.server.Do(ctx, "XRANGE", s.server.Key("audit"), "("+last, "+", "COUNT", auditsPerRead).Entries()
		if err != nil {
			return err
		}
		if log := s.Collection(auditCollection); log != nil {
			search := database.Search{From: auditKey(last)}
			if len(entries) > 0 {
				search.To = auditKey(entries[0].ID)
			}
			for document, err := range log.Find(ctx, search) {
				if err == nil {
					err = pass(auditID(document.Key), string(document.Data))
				}
				if err != nil {
					return err
				}
			}
		}
		for _, entry := range entries {
			if err := pass(entry.ID, entry.Field("entry")); err != nil {
				return err
			}
		}
		if len(entries) < auditsPerRead {
			return nil
		}
	}
}

// ImportAudit restores entries, given oldest first. One that the log has is not added again.
func (s *Store) ImportAudit(ctx context.Context, items []*AuditItem) error {
	if len(items) == 0 {
		return nil
	}
	log := s.Collection(auditCollection)
	input := map[string]any{
		"items": items, "limits": auditLimits, "append": log == nil,
		"hide_earlier": map[string]int{AuditAppCreate: 0, AuditAppDelete: 1},
	}
	if err := s.server.RunScript(ctx, importAuditScript, input, nil); err != nil || log == nil {
		return err
	}
	documents := make([]database.Document, len(items))
	for i, item := range items {
		documents[i] = auditDocument(item.ID, &item.Entry, redisx.Encode(item.Entry))
	}
	return log.Update(ctx, func(tx *database.Tx) error { return tx.Put(log, documents...) })
}
