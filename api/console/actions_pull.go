package console

import (
	"github.com/duepost/duepost/internal/auth"
	"github.com/duepost/duepost/internal/pull"
)

var pullActions = map[string]action{
	"push": {
		Label: "Push", Inputs: []input{{Name: "body", Label: "Body"}}, scope: auth.Queues, done: "The message is pushed.",
		do: func(p *page, name string) error {
			_, err := pull.Push(p.Ctx(), p.Caller, name, pull.Item{Body: []byte(p.PostForm("body")), NeedsQueue: true})
			return withoutIndex(err, "item")
		},
	},
	"purge": {
		Label: "Purge", Question: "Cancel every message in this queue?", Danger: true,
		scope: auth.Queues, done: "The queue is empty.",
		do: func(p *page, name string) error { return errorOf(pull.Purge(p.Ctx(), p.Caller, name)) },
	},
	"delete-pull-queue": {
		Label: "Delete", Question: "Delete this queue, and cancel every message in it?", Danger: true,
		scope: auth.Queues, done: "The queue is deleted.", do: operation(pull.Delete),
	},
}
