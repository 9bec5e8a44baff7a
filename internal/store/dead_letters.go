package store

import (
	"context"
	"slices"

	"github.com/duepost/duepost/internal/message"
	"github.com/duepost/duepost/internal/redisx"
)

// DeadLetters returns a page of dead letters. The filter's dates apply to when
// they failed.
func (a *App) DeadLetters(ctx context.Context, query Query) (Page[*message.DeadLetter], error) {
	return readPage(ctx, a, "dead", query, func(entries []redisx.Entry) ([]listed[*message.DeadLetter], error) {
		letters, err := a.deadLetters(ctx, entries)
		items := make([]listed[*message.DeadLetter], len(letters))
		for i, letter := range letters {
			items[i] = listed[*message.DeadLetter]{
				item: letter, entry: letter.ID, bytes: letter.Message.BodySize(), matches: query.Filter.MatchesDeadLetter(letter),
			}
		}
		return items, err
	})
}

// DeadLetter returns one dead letter.
func (a *App) DeadLetter(ctx context.Context, id string) (*message.DeadLetter, error) {
	letters, err := a.DeadLettersByID(ctx, id)
	if err != nil {
		return nil, err
	}
	if len(letters) == 0 {
		return nil, redisx.ErrNotFound
	}
	return letters[0], nil
}

// DeadLettersByID returns those of the dead letters that exist, in the order asked for.
func (a *App) DeadLettersByID(ctx context.Context, ids ...string) ([]*message.DeadLetter, error) {
	var all []*message.DeadLetter
	for page := range slices.Chunk(ids, redisx.ScriptLimit.Count) {
		entries, err := a.ReadEntries(ctx, "dead", page...)
		if err != nil {
			return nil, err
		}
		letters, err := a.deadLetters(ctx, entries)
		if err != nil {
			return nil, err
		}
		all = append(all, letters...)
	}
	return all, nil
}

// deadLetters joins entries with their messages, leaving out any removed meanwhile.
func (a *App) deadLetters(ctx context.Context, entries []redisx.Entry) ([]*message.DeadLetter, error) {
	ids := make([]string, len(entries))
	for i, entry := range entries {
		ids[i] = entry.Field("id")
	}
	found, err := a.messages(ctx, ids)
	if err != nil {
		return nil, err
	}

	var letters []*message.DeadLetter
	for i, entry := range entries {
		letter := &message.DeadLetter{ID: entry.ID, Message: found[ids[i]]}
		letter.Response = responseOf(entry.Field("response"))
		if letter.Message != nil {
			letters = append(letters, letter)
		}
	}
	return letters, nil
}

// DeleteDeadLetters removes dead letters, and returns how many existed.
func (a *App) DeleteDeadLetters(ctx context.Context, ids ...string) (int, error) {
	wellFormed := slices.DeleteFunc(slices.Clone(ids), func(id string) bool { return !redisx.IsEntryID(id) })
	return a.CountInPages(ctx, deleteDeadLettersScript, wellFormed)
}

// PurgeDeadLetters removes one page of dead letters, and returns the next page's cursor.
func (a *App) PurgeDeadLetters(ctx context.Context, query Query) (deleted int, cursor string, err error) {
	page, err := a.DeadLetters(ctx, query)
	if err != nil {
		return 0, "", err
	}
	ids := make([]string, len(page.Items))
	for i, letter := range page.Items {
		ids[i] = letter.ID
	}
	deleted, err = a.DeleteDeadLetters(ctx, ids...)
	return deleted, page.Cursor, err
}
