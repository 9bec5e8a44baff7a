package console

import (
	"github.com/duepost/duepost/internal/auth"
	"github.com/duepost/duepost/internal/sources"
)

var sourceActions = map[string]action{
	"replace-source-url": {
		Label: "Replace the URL", Question: "Give this source a new URL? The old one stops working at once.", Danger: true,
		scope: auth.Manage, done: "The source has a new URL. Give it to the provider.",
		do: func(p *page, name string) error { return errorOf(sources.ReplaceURL(p.Ctx(), p.Caller, name)) },
	},
	"delete-source": {
		Label: "Delete", Question: "Delete this source? Its URL stops working. Events that it has stored are still delivered.", Danger: true,
		scope: auth.Manage, done: "The source is deleted.",
		do: func(p *page, name string) error {
			p.next = sourcesPath
			return sources.Delete(p.Ctx(), p.Caller, name)
		},
	},
}
