package deadletters

import (
	"context"
	"slices"

	"github.com/duepost/duepost/internal/apps"
	"github.com/duepost/duepost/internal/auth"
	"github.com/duepost/duepost/internal/message"
	"github.com/duepost/duepost/internal/queue"
	"github.com/duepost/duepost/internal/redisx"
)

// List returns a page of dead letters. The filter's dates apply to when
// they failed.
func List(ctx context.Context, app *apps.App, query queue.Query) (queue.Page[*message.DeadLetter], error) {
	return queue.ReadPage(ctx, app, "dead", query, func(entries []redisx.Entry) ([]queue.Listed[*message.DeadLetter], error) {
		letters, err := withMessages(ctx, app, entries)
		items := make([]queue.Listed[*message.DeadLetter], len(letters))
		for i, letter := range letters {
			items[i] = queue.Listed[*message.DeadLetter]{
				Item: letter, Entry: letter.ID, Bytes: letter.Message.BodySize(), Matches: query.Filter.MatchesDeadLetter(letter),
			}
		}
		return items, err
	})
}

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
	var all []*message.DeadLetter
	for page := range slices.Chunk(ids, redisx.ScriptLimit.Count) {
		entries, err := app.ReadEntries(ctx, "dead", page...)
		if err != nil {
			return nil, err
		}
		letters, err := withMessages(ctx, app, entries)
		if err != nil {
			return nil, err
		}
		all = append(all, letters...)
	}
	return all, nil
}

// withMessages joins entries with their messages, leaving out any removed meanwhile.
func withMessages(ctx context.Context, app *apps.App, entries []redisx.Entry) ([]*message.DeadLetter, error) {
	ids := make([]string, len(entries))
	for i, entry := range entries {
		ids[i] = entry.Field("id")
	}
	found, err := queue.GetAll(ctx, app, ids)
	if err != nil {
		return nil, err
	}

	var letters []*message.DeadLetter
	for i, entry := range entries {
		letter := &message.DeadLetter{ID: entry.ID, Message: found[ids[i]]}
		letter.Response = queue.ResponseOf(entry.Field("response"))
		if letter.Message != nil {
			letters = append(letters, letter)
		}
	}
	return letters, nil
}

// Delete removes dead letters, and returns how many existed.
func Delete(ctx context.Context, caller *apps.Caller, ids ...string) (int, error) {
	return DeleteSelected(ctx, caller, message.SelectionOf(ids), ids)
}

// DeleteSelected is Delete for ids that a selection has led to.
func DeleteSelected(ctx context.Context, caller *apps.Caller, selection message.Selection, ids []string) (int, error) {
	return caller.AuditBulk(ctx, "dead-letter.delete", selection, func() (int, error) { return remove(ctx, caller, ids...) })
}

func remove(ctx context.Context, caller *apps.Caller, ids ...string) (int, error) {
	if err := caller.Require(auth.Manage); err != nil {
		return 0, err
	}
	wellFormed := slices.DeleteFunc(slices.Clone(ids), func(id string) bool { return !redisx.IsEntryID(id) })
	return caller.App.CountInPages(ctx, deleteDeadLettersScript, wellFormed)
}

// DeleteOne removes a dead letter that must exist.
func DeleteOne(ctx context.Context, caller *apps.Caller, id string) (err error) {
	defer caller.Audit(ctx, "dead-letter.delete", id, &err)
	deleted, err := remove(ctx, caller, id)
	if err == nil && deleted == 0 {
		return &apps.NotFoundError{Kind: "dead letter", Name: id}
	}
	return err
}

// IDs returns the ids of letters.
func IDs(letters []*message.DeadLetter) []string {
	ids := make([]string, len(letters))
	for i, letter := range letters {
		ids[i] = letter.ID
	}
	return ids
}

// Purge removes one page of dead letters for retention, and returns the next page's cursor.
func Purge(ctx context.Context, app *apps.App, query queue.Query) (deleted int, cursor string, err error) {
	page, err := List(ctx, app, query)
	if err != nil {
		return 0, "", err
	}
	deleted, err = app.CountInPages(ctx, deleteDeadLettersScript, IDs(page.Items))
	return deleted, page.Cursor, err
}
