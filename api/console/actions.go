package console

import (
	"context"
	"maps"

	"github.com/duepost/duepost/internal/apps"
)

// actions are all the buttons, by name. Each subject has its rows in actions_<subject>.go.
var actions = merged(
	messageActions, scheduleActions, runActions, laneActions, groupActions, pullActions, topicActions, vectorActions,
	sourceActions, customerActions, credentialActions, alertActions, keyActions, appActions,
)

func merged(tables ...map[string]action) map[string]action {
	all := map[string]action{}
	for _, table := range tables {
		maps.Copy(all, table)
	}
	return all
}

// operation is the work of an action that needs only its id.
func operation(do func(context.Context, *apps.Caller, string) error) func(*page, string) error {
	return func(p *page, id string) error { return do(p.Ctx(), p.Caller, id) }
}

func errorOf[T any](_ T, err error) error { return err }
