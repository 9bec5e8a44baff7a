package store

import (
	"context"
	"slices"

	"github.com/duepost/duepost/internal/message"
)

// Message returns a message for as long as the store knows it, in any phase.
func (a *App) Message(ctx context.Context, id string) (*message.Message, error) {
	found, err := a.messages(ctx, []string{id})
	if err != nil {
		return nil, err
	}
	if found[id] == nil {
		return nil, ErrNotFound
	}
	return found[id], nil
}

// messages returns, by id, those of the messages that exist.
func (a *App) messages(ctx context.Context, ids []string) (map[string]*message.Message, error) {
	found := make(map[string]*message.Message, len(ids))
	for page := range slices.Chunk(ids, scriptLimit.Count) {
		var views []view
		if err := a.run(ctx, readMessagesScript, page, &views); err != nil {
			return nil, err
		}
		for _, v := range views {
			m, err := v.message()
			if err != nil {
				return nil, err
			}
			found[m.ID] = m
		}
	}
	return found, nil
}

// Cancel ends the messages that are waiting or in flight, and returns how many
// those were. An open request is aborted.
func (a *App) Cancel(ctx context.Context, ids ...string) (int, error) {
	return a.countInPages(ctx, cancelScript, ids)
}

// countInPages runs a script that takes ids and returns a count.
func (a *App) countInPages(ctx context.Context, s *script, ids []string) (int, error) {
	total := 0
	for page := range slices.Chunk(ids, scriptLimit.Count) {
		var count int
		if err := a.run(ctx, s, page, &count); err != nil {
			return total, err
		}
		total += count
	}
	return total, nil
}
