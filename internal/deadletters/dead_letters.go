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
	return Ordinary.removeAll(ctx, caller.App, removalsByID(ids))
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

// Purge removes one page of dead letters for retention, and returns the next page's cursor.
func Purge(ctx context.Context, app *apps.App, query queue.Query) (deleted int, cursor string, err error) {
	return Ordinary.Purge(ctx, app, query)
}

// Purge is the package's Purge for this list.
func (k Kind) Purge(ctx context.Context, app *apps.App, query queue.Query) (deleted int, cursor string, err error) {
	page, err := k.List(ctx, app, query)
	if err != nil {
		return 0, "", err
	}
	deleted, err = k.removeAll(ctx, app, removalsOf(page.Items))
	return deleted, page.Cursor, err
}

// Erase removes dead letters, and returns once the database has deleted them and their bodies.
func Erase(ctx context.Context, app *apps.App, ids []string) error {
	return Ordinary.Erase(ctx, app, ids)
}

// Erase is the package's Erase for this list.
func (k Kind) Erase(ctx context.Context, app *apps.App, ids []string) error {
	if _, err := k.removeAll(ctx, app, removalsByID(ids)); err != nil || app.Database() == nil {
		return err
	}
	for more := len(ids) > 0; more; {
		var err error
		if more, err = (&move{app: app, kind: k, force: true, grace: tombstoneGrace}).run(ctx); err != nil {
			return err
		}
		if waiting, err := k.awaitsDeletion(ctx, app, ids); err != nil || !waiting {
			return err
		} else if !more {
			return apps.Errorf(apps.Conflict, "an export is running, and still needs these dead letters: erase again when it has ended")
		}
	}
	return nil
}

func (k Kind) awaitsDeletion(ctx context.Context, app *apps.App, ids []string) (bool, error) {
	var reads []redisx.Command
	for _, id := range ids {
		reads = append(reads, redisx.Command{"ZSCORE", app.Key(k.name("tombstones")), id})
	}
	replies, err := app.Snapshot(ctx, reads...)
	return slices.ContainsFunc(replies, func(r redisx.Reply) bool { return r != (redisx.Reply{}) }), err
}

// Removal names a letter to a script that removes it, as dead_letters.remove takes it.
type Removal struct {
	Letter string `msgpack:"letter"`
	Copy   *Copy  `msgpack:"copy,omitempty"`
}

// Copy tells a script of a letter that was read from the database.
type Copy struct {
	ReadAt  int64  `msgpack:"read_at"`
	Message string `msgpack:"message"`
	Run     string `msgpack:"run,omitempty"`
}

// ReadAgain is a script's answer to a Removal whose letter has moved, or was read too long ago.
const ReadAgain redisx.Rejection = "read-again"

// RemovalOf returns the Removal of a letter that has been read.
func RemovalOf(letter *message.DeadLetter) Removal {
	removal := Removal{Letter: letter.ID}
	if letter.Moved {
		removal.Copy = &Copy{ReadAt: letter.ReadAt, Message: letter.Message.ID}
		if run := letter.Message.Run; run != nil {
			removal.Copy.Run = run.Key
		}
	}
	return removal
}

func removalsByID(ids []string) (removals []Removal) {
	for _, id := range wellFormed(ids) {
		removals = append(removals, Removal{Letter: id})
	}
	return removals
}

func removalsOf(letters []*message.DeadLetter) []Removal {
	removals := make([]Removal, len(letters))
	for i, letter := range letters {
		removals[i] = RemovalOf(letter)
	}
	return removals
}

func (k Kind) removeAll(ctx context.Context, app *apps.App, removals []Removal) (deleted int, err error) {
	for page := range slices.Chunk(removals, redisx.ScriptLimit.Count) {
		for len(page) > 0 {
			var result struct {
				Deleted   int      `msgpack:"deleted"`
				ReadAgain []string `msgpack:"read_again"`
			}
			if err := app.RunScript(ctx, deleteDeadLettersScript, map[string]any{"kind": k, "removals": page}, &result); err != nil {
				return deleted, err
			}
			deleted += result.Deleted
			letters, err := k.GetAll(ctx, app, result.ReadAgain...)
			if err != nil {
				return deleted, err
			}
			page = removalsOf(letters)
		}
	}
	return deleted, nil
}
