package console

import (
	"github.com/duepost/duepost/internal/apps"
	"github.com/duepost/duepost/internal/auth"
)

var keyActions = map[string]action{
	"rotate-keys": {
		Label: "Rotate", Danger: true,
		Question: "The next key becomes the current one. Receivers that hold both go on working; give them the new pair before you rotate again.",
		scope:    auth.Manage, done: "The keys are rotated. Give receivers the new pair.", standalone: true,
		do: func(p *page, _ string) error { return errorOf(apps.RotateKeys(p.Ctx(), p.Caller)) },
	},
}
