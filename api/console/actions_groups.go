package console

import (
	"strings"

	"github.com/duepost/duepost/internal/auth"
	"github.com/duepost/duepost/internal/groups"
)

var groupActions = map[string]action{
	"create-group": {
		Label: "New group", Inputs: []input{{Name: "group", Label: "Name", Hint: "subscribers"}, endpointURL},
		scope: auth.Manage, done: "The group is ready.",
		standalone: true,
		do: func(p *page, _ string) error {
			return groups.Create(p.Ctx(), p.Caller, p.field("group"), groups.Endpoint{URL: p.field("url")})
		},
	},
	"add-endpoint": {
		Label: "Add endpoint", Inputs: []input{endpointURL, {Name: "name", Label: "Name", Optional: true}},
		scope: auth.Manage, done: "The endpoint is added.",
		do: func(p *page, group string) error {
			return groups.AddNewEndpoint(p.Ctx(), p.Caller, group, groups.Endpoint{URL: p.field("url"), Name: p.field("name")})
		},
	},
	"remove-endpoint": {
		Label: "Remove", Question: "Remove this endpoint? A group without default options goes with its last one.", Danger: true,
		scope: auth.Manage, done: "The endpoint is removed.",
		do: func(p *page, id string) error {
			group, url, _ := strings.Cut(id, " ")
			return groups.RemoveEndpoints(p.Ctx(), p.Caller, group, groups.Endpoint{URL: url})
		},
	},
	"delete-group": {
		Label: "Delete", Question: "Delete this URL group?", Danger: true,
		scope: auth.Manage, done: "The group is deleted.", do: operation(groups.Delete),
	},
}

var endpointURL = input{Name: "url", Label: "Endpoint", Hint: "https://example.com/hook"}
