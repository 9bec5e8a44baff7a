package apps

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/duepost/duepost/internal/database"
	"github.com/duepost/duepost/internal/redisx"
)

// auditCollection is the server's own, so it outlasts any app. It has a document for each entry.
const auditCollection = "audit"

var trimAuditScript = redisx.Script{Name: "trim_audit"}

// MoveAudit moves the oldest entries of the audit log from the store to the database.
// An entry's id is its key there, so one that is copied again is still there once.
func (s *Store) MoveAudit(ctx context.Context) (more bool, err error) {
	if err := s.server.RunScript(ctx, settleAuditScript, map[string]any{"limits": auditLimits}, nil); err != nil {
		return false, err
	}
	entries, err := s.server.Do(ctx, "XRANGE", s.server.Key("audit"), "-", "+", "COUNT", auditsPerRead).Entries()
	if err != nil || len(entries) == 0 {
		return false, err
	}
	var documents []database.Document
	names := []string{}
	for _, entry := range entries {
		var e AuditEntry
		if packed := entry.Field("entry"); s.server.Readable("audit entry", entry.ID, packed, &e) {
			documents = append(documents, auditDocument(entry.ID, &e, packed))
			names = append(names, e.App)
		}
	}

	log, last := s.Collection(auditCollection), entries[len(entries)-1].ID
	usage, err := log.Usage(ctx)
	if err == nil {
		err = log.Write(ctx, usage.Position, last, func(tx *database.Tx) error { return tx.Put(log, documents...) })
	}
	if errors.Is(err, database.ErrMoved) {
		return false, nil // another node is at it
	} else if err != nil {
		return false, err
	}
	slices.Sort(names)
	err = s.server.RunScript(ctx, trimAuditScript, map[string]any{"last": last, "apps": slices.Compact(names)}, nil)
	return len(entries) == auditsPerRead, err
}

func auditDocument(id string, e *AuditEntry, packed string) database.Document {
	subject, _, _ := strings.Cut(e.Action, ".")
	terms := []string{"app:" + e.App, "action:" + e.Action, "action:" + subject}
	return database.Document{Key: auditKey(id), Time: redisx.EntryTime(id), Terms: terms, Data: []byte(packed), Items: 1}
}

// ExpireAudit drops some of the database's entries that are past their retention. None goes for room.
func (s *Store) ExpireAudit(ctx context.Context) (more bool, err error) {
	now, err := s.server.Now(ctx)
	if err != nil {
		return false, err
	}
	return s.Collection(auditCollection).Expire(ctx, now.Add(-AuditRetention), 0)
}

// readDatabase is read for the entries that have left the store.
func (q *AuditQuery) readDatabase(ctx context.Context, log *database.Collection) (entries []redisx.Entry, next string, err error) {
	search := database.Search{From: auditKey(strconv.FormatInt(q.From.UnixMilli(), 10)), Descending: true}
	if q.Cursor != "" {
		search.To = auditKey(q.Cursor)
	} else if !q.To.IsZero() {
		search.To = auditKey(strconv.FormatInt(q.newest()+1, 10))
	}
	if q.App != "" {
		search.Terms = append(search.Terms, []string{"app:" + q.App})
	}
	if len(q.Actions) > 0 {
		terms := make([]string, len(q.Actions))
		for i, action := range q.Actions {
			terms[i] = "action:" + action
		}
		search.Terms = append(search.Terms, terms)
	}
	for document, err := range log.Find(ctx, search) {
		if err != nil {
			return nil, "", err
		} else if document.Key == search.To {
			continue
		}
		id := auditID(document.Key)
		if entries = append(entries, redisx.Entry{ID: id, Fields: []string{"entry", string(document.Data)}}); len(entries) == auditsPerRead {
			return entries, id, nil
		}
	}
	return entries, "", nil
}

// auditKey makes an entry's id, or a time in milliseconds, sort as it does in the stream.
func auditKey(id string) string {
	var milli, sequence uint64
	_, _ = fmt.Sscanf(id, "%d-%d", &milli, &sequence) // a time has no sequence
	return string(binary.BigEndian.AppendUint64(binary.BigEndian.AppendUint64(nil, milli), sequence))
}

func auditID(key string) string {
	return fmt.Sprintf("%d-%d", binary.BigEndian.Uint64([]byte(key)), binary.BigEndian.Uint64([]byte(key[8:])))
}
