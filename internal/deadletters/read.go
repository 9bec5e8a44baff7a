package deadletters

import (
	"context"
	"maps"
	"slices"
	"strconv"
	"time"

	"github.com/duepost/duepost/internal/apps"
	"github.com/duepost/duepost/internal/database"
	"github.com/duepost/duepost/internal/message"
	"github.com/duepost/duepost/internal/queue"
	"github.com/duepost/duepost/internal/redisx"
)

// Letters move only from the store to the database, and are in both in between. So
// whoever looks in the store first, then at the marks and then in the database misses none.

// Get returns one dead letter.
func Get(ctx context.Context, app *apps.App, id string) (*message.DeadLetter, error) {
	letters, err := GetAll(ctx, app, id)
	if err != nil {
		return nil, err
	}
	if len(letters) == 0 {
		return nil, redisx.ErrNotFound
	}
	return letters[0], nil
}

// GetAll returns those of the dead letters that exist, in the order asked for.
func GetAll(ctx context.Context, app *apps.App, ids ...string) ([]*message.DeadLetter, error) {
	return Ordinary.GetAll(ctx, app, ids...)
}

// GetAll is the package's GetAll for this list.
func (k Kind) GetAll(ctx context.Context, app *apps.App, ids ...string) ([]*message.DeadLetter, error) {
	var all []*message.DeadLetter
	for page := range slices.Chunk(wellFormed(ids), redisx.ScriptLimit.Count) {
		found, err := k.getPage(ctx, app, page)
		if err != nil {
			return nil, err
		}
		for _, key := range keysOf(page) {
			if letter := found[key]; letter != nil {
				all = append(all, letter)
			}
		}
	}
	return all, nil
}

// getPage returns letters by their keys.
func (k Kind) getPage(ctx context.Context, app *apps.App, ids []string) (map[string]*message.DeadLetter, error) {
	entries, err := app.ReadEntries(ctx, k.Stream(), ids...)
	if err != nil {
		return nil, err
	}
	held, err := withMessages(ctx, app, entries)
	found := byKey(held)
	if err != nil || len(held) == len(ids) || app.Database() == nil {
		return found, err
	}
	marks, err := k.readMarks(ctx, app)
	if err != nil {
		return nil, err
	}
	keys := slices.DeleteFunc(keysOf(ids), func(key string) bool { return found[key] != nil || key > marks.taken })
	moved, err := k.getMoved(ctx, app, keys, marks.spent, time.Time{})
	maps.Copy(found, byKey(moved))
	return found, err
}

// withMessages joins entries with their messages, leaving out any that have left the store meanwhile.
func withMessages(ctx context.Context, app *apps.App, entries []redisx.Entry) ([]*message.DeadLetter, error) {
	ids := make([]string, len(entries))
	for i, entry := range entries {
		ids[i] = entry.Field("id")
	}
	views, err := queue.Views(ctx, app, ids)
	if err != nil {
		return nil, err
	}
	found := make(map[string]*message.Message, len(views))
	for _, v := range views {
		found[v.ID] = v.Message()
	}

	var letters []*message.DeadLetter
	for i, entry := range entries {
		if m := found[ids[i]]; m != nil {
			letters = append(letters, &message.DeadLetter{ID: entry.ID, Message: m, Response: queue.ResponseOf(entry.Field("response"))})
		}
	}
	return letters, nil
}

// marks are what the store knows of the moves. See lua/lib/dead_letters.lua in the engine.
type marks struct {
	// taken is the highest key that the database can have, or "" if it has none.
	taken        string
	moved, spent int64
}

func (k Kind) readMarks(ctx context.Context, app *apps.App) (m marks, err error) {
	fields, err := app.Do(ctx, "HMGET", app.Key("meta"), k.name("dead_taken"), k.name("dead_moved"), k.name("dead_spent")).Strings()
	if err != nil {
		return m, err
	}
	if !redisx.IsEntryID(fields[0]) { // no move has looked at the database yet
		m.taken = queue.LetterKey(lastPlace[1:] + lastPlace)
	} else if fields[0] != "0-0" {
		m.taken = queue.LetterKey(fields[0])
	}
	m.moved, _ = strconv.ParseInt(fields[1], 10, 64) // zero if it is absent
	m.spent, _ = strconv.ParseInt(fields[2], 10, 64)
	m.moved = max(m.moved, 0)
	return m, nil
}

// getMoved reads letters from the database. readAt is a mark of the store's from before the call.
func (k Kind) getMoved(ctx context.Context, app *apps.App, keys []string, readAt int64, asOf time.Time) ([]*message.DeadLetter, error) {
	if len(keys) == 0 {
		return nil, nil
	}
	documents, err := k.Collection(app).Get(ctx, keys...)
	if err != nil {
		return nil, err
	}
	return k.withoutRemoved(ctx, app, lettersIn(documents), readAt, asOf)
}

func lettersIn(documents []database.Document) []*message.DeadLetter {
	letters := make([]*message.DeadLetter, len(documents))
	for i, document := range documents {
		letters[i] = queue.LetterIn(document)
	}
	return letters
}

// withoutRemoved returns, in any order, those of some letters from the database that have
// no tombstone. If asOf is set, a removal since then does not count.
func (k Kind) withoutRemoved(ctx context.Context, app *apps.App, letters []*message.DeadLetter, readAt int64, asOf time.Time) ([]*message.DeadLetter, error) {
	if len(letters) == 0 {
		return nil, nil
	}
	input := map[string]any{"kind": k, "letters": IDs(letters)}
	if !asOf.IsZero() {
		input["as_of"] = asOf.UnixMilli()
	}
	var tombstones struct {
		Removed   []string `msgpack:"removed"`
		Spent     int64    `msgpack:"spent"`
		Forgotten int64    `msgpack:"forgotten"`
	}
	if err := app.RunScript(ctx, readTombstonesScript, input, &tombstones); err != nil {
		return nil, err
	}
	if readAt < tombstones.Forgotten { // one of them may have had a tombstone since
		return k.getMoved(ctx, app, keysOf(IDs(letters)), tombstones.Spent, asOf)
	}
	for _, letter := range letters {
		letter.ReadAt = tombstones.Spent
	}
	return slices.DeleteFunc(letters, func(l *message.DeadLetter) bool { return slices.Contains(tombstones.Removed, l.ID) }), nil
}

func wellFormed(ids []string) []string {
	return slices.DeleteFunc(slices.Clone(ids), func(id string) bool { return !redisx.IsEntryID(id) })
}

func keysOf(ids []string) []string {
	keys := make([]string, len(ids))
	for i, id := range ids {
		keys[i] = queue.LetterKey(id)
	}
	return keys
}

func byKey(letters []*message.DeadLetter) map[string]*message.DeadLetter {
	found := make(map[string]*message.DeadLetter, len(letters))
	for _, letter := range letters {
		found[queue.LetterKey(letter.ID)] = letter
	}
	return found
}

// IDs returns the ids of letters.
func IDs(letters []*message.DeadLetter) []string {
	ids := make([]string, len(letters))
	for i, letter := range letters {
		ids[i] = letter.ID
	}
	return ids
}
