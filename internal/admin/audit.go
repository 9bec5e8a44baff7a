package admin

import (
	"context"
	"fmt"

	"github.com/duepost/duepost/internal/apps"
	"github.com/duepost/duepost/internal/message"
)

// audit records an operation on an app. One that did not find its app has done nothing.
func audit(ctx context.Context, caller *apps.Caller, app, action, target string, err *error) {
	if app != "" {
		caller.Store.Audit(ctx, caller, app, action, target, err)
	}
}

// auditTarget names the app, and what is set.
func (c AppChanges) auditTarget(app string) string {
	target := message.Selection{app}
	if c.MessagesPerSecond != nil {
		target = target.With("messagesPerSecond", fmt.Sprint(*c.MessagesPerSecond))
	}
	if c.StoreBytes != nil {
		target = target.With("storeBytes", fmt.Sprint(*c.StoreBytes))
	}
	if c.VectorBytes != nil {
		target = target.With("vectorBytes", fmt.Sprint(*c.VectorBytes))
	}
	if c.Suspended != nil {
		target = target.With("suspended", fmt.Sprint(*c.Suspended))
	}
	return target.String()
}

func (t Token) auditTarget() string {
	return message.Selection{t.ID}.With("name", t.Name).With("scopes", t.Scopes...).String()
}
