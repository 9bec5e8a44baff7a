package apps

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/duepost/duepost/internal/auth"
	"github.com/duepost/duepost/internal/redisx"
)

const (
	// MaxAuditPage is the most entries that one page has, apart from open folds.
	MaxAuditPage = 1000
	// maxAuditExamined bounds a page's search. A rare action can give a short page, with a cursor.
	maxAuditExamined = 10_000
	auditsPerRead    = 250
)

// AuditQuery asks for one page of the audit log, newest first.
type AuditQuery struct {
	// App narrows the admin's view. Any other caller reads only its own app's entries.
	App string
	// Actions are names such as "schedule.delete", or subjects such as "schedule".
	Actions []string
	// From and To are inclusive.
	From, To time.Time
	Cursor   string
	Count    int
}

// AuditPage is part of the audit log. Cursor leads to the next part, and is empty on the last.
type AuditPage struct {
	Entries []AuditEntry
	Cursor  string
}

func (q *AuditQuery) check() error {
	q.Actions = slices.Clone(q.Actions)
	for i, action := range q.Actions {
		if q.Actions[i] = strings.ToLower(strings.TrimSpace(action)); !isAuditAction(q.Actions[i]) && auditActions[q.Actions[i]] == nil {
			return InvalidField("action", unknownAuditAction(action))
		}
	}
	switch {
	case q.Count < 1 || q.Count > MaxAuditPage:
		return InvalidField("count", fmt.Errorf("must be from 1 to %d", MaxAuditPage))
	case q.Cursor != "" && (!redisx.IsEntryID(q.Cursor) || redisx.EntryTime(q.Cursor).IsZero()):
		return InvalidField("cursor", errors.New("it is not one that this list gave"))
	case q.App != "":
		return InvalidField("app", auth.CheckApp(q.App))
	}
	return nil
}

func (q *AuditQuery) wants(action string) bool {
	subject, _, _ := strings.Cut(action, ".")
	return len(q.Actions) == 0 || slices.Contains(q.Actions, action) || slices.Contains(q.Actions, subject)
}

func (q *AuditQuery) matches(e *AuditEntry) bool {
	return q.wants(e.Action) && max(e.At, e.Until) >= q.From.UnixMilli() && (q.To.IsZero() || e.At <= q.To.UnixMilli())
}

// ReadAudit returns a page of the audit log. The first also has the repeats that are still being counted.
func ReadAudit(ctx context.Context, caller *Caller, q AuditQuery) (page AuditPage, err error) {
	scope, store := auth.Admin, caller.Store
	if caller.App != nil {
		scope, store, q.App = auth.Manage, caller.App.store, caller.App.Name()
	}
	if err := cmp.Or(caller.Require(scope), q.check()); err != nil {
		return page, err
	}
	var state struct {
		Now   int64    `msgpack:"now"`
		Since int64    `msgpack:"since"`
		Folds []string `msgpack:"folds"`
	}
	input := map[string]any{"limits": auditLimits}
	if q.App != "" {
		input["app"] = q.App
	}
	if err := store.server.RunScript(ctx, settleAuditScript, input, &state); err != nil {
		return page, err
	}
	if caller.App == nil {
		state.Since = 0 // the admin also sees the earlier apps of a name
	}
	q.From = time.UnixMilli(max(q.From.UnixMilli(), state.Since, state.Now-AuditRetention.Milliseconds()))

	add := func(id, packed string) {
		if e := (AuditEntry{ID: id}); store.server.Readable("audit entry", id, packed, &e) && q.matches(&e) && e.At >= state.Since {
			page.Entries = append(page.Entries, e)
		}
	}
	if q.Cursor == "" {
		for _, packed := range state.Folds {
			add("", packed)
		}
		slices.SortFunc(page.Entries, func(a, b AuditEntry) int { return cmp.Compare(b.Until, a.Until) })
	}
	full := len(page.Entries) + q.Count
	for range maxAuditExamined / auditsPerRead {
		entries, next, err := q.read(ctx, store)
		if err != nil {
			return AuditPage{}, err
		}
		for _, entry := range entries {
			if len(page.Entries) == full {
				return page, nil
			}
			add(entry.ID, entry.Field("entry"))
			page.Cursor = entry.ID
		}
		if page.Cursor, q.Cursor = next, next; next == "" {
			break
		}
	}
	return page, nil
}

// read returns the next entries that may match, and the cursor after them, if there may be more.
// Entries leave the store oldest first, so the database is read once the store has no older one.
func (q *AuditQuery) read(ctx context.Context, store *Store) (entries []redisx.Entry, next string, err error) {
	entries, next, err = q.readStore(ctx, store.server)
	switch log := store.Collection(auditCollection); {
	case err != nil || next != "" || log == nil:
		return entries, next, err
	case len(entries) > 0:
		return entries, entries[len(entries)-1].ID, nil
	default:
		return q.readDatabase(ctx, log)
	}
}

// newest is the time of the last id that may match. A fold is appended when its period ends.
func (q *AuditQuery) newest() int64 {
	return max(q.To.Add(auditFoldPeriod).UnixMilli(), 0)
}

func (q *AuditQuery) readStore(ctx context.Context, server *App) (entries []redisx.Entry, next string, err error) {
	stream, newest := "audit", "+"
	if q.App != "" {
		stream = "audit:of:" + q.App
	}
	if q.Cursor != "" {
		newest = "(" + q.Cursor
	} else if !q.To.IsZero() {
		newest = strconv.FormatInt(q.newest(), 10)
	}
	entries, err = server.Do(ctx, "XREVRANGE", server.Key(stream), newest, q.From.UnixMilli(), "COUNT", auditsPerRead).Entries()
	if len(entries) == auditsPerRead {
		next = entries[auditsPerRead-1].ID
	}
	if err != nil || q.App == "" {
		return entries, next, err
	}
	var ids []string
	for _, entry := range entries {
		if q.wants(entry.Field("action")) {
			ids = append(ids, entry.ID)
		}
	}
	if len(ids) == 0 {
		return nil, next, nil
	}
	if entries, err = server.ReadEntries(ctx, "audit", ids...); len(entries) < len(ids) {
		next = "" // the older ones have been trimmed
	}
	return entries, next, err
}

// Notes says in words what the entry holds besides who did what.
func (e AuditEntry) Notes() string {
	var notes []string
	if e.Repeats > 1 {
		notes = append(notes, fmt.Sprintf("the first of %d calls in %s", e.Repeats, (time.Duration(e.Until-e.At)*time.Millisecond).Round(time.Second)))
	}
	if e.Count != nil {
		notes = append(notes, fmt.Sprintf("%d affected", *e.Count))
	}
	if e.Unconfirmed {
		notes = append(notes, "outcome unknown")
	}
	return strings.Join(notes, ", ")
}
