package console

import (
	"github.com/duepost/duepost/internal/auth"
	"github.com/duepost/duepost/internal/credentials"
)

var credentialActions = map[string]action{
	"delete-credential": {
		Label: "Delete", Question: "Delete this credential? Messages to its origin are then sent without it.", Danger: true,
		scope: auth.Manage, done: "The credential is deleted.", do: operation(credentials.Delete),
	},
}
