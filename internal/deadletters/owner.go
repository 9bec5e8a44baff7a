package deadletters

import (
	"context"

	"github.com/duepost/duepost/internal/apps"
	"github.com/duepost/duepost/internal/message"
)

// Owner is the subject that some messages are part of. See message.Content.IsOwned.
type Owner interface {
	// Handover is called for each of its letters before that is written to the database.
	Handover(ctx context.Context, app *apps.App, letter *message.DeadLetter) (Handover, error)
}

// Handover is what an owner adds to a letter's move. Each field is optional.
type Handover struct {
	Terms []string
	// Note goes to the "dead_letter_moving" plugins afterwards. See lua/settle_move.lua.
	Note any
}

var owners apps.Shared[Owner]

// SetOwner names the store's Owner, before any letter moves.
func SetOwner(store *apps.Store, owner Owner) {
	*owners.Of(store) = owner
}
