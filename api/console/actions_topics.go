package console

import (
	"strings"

	"github.com/duepost/duepost/internal/auth"
	"github.com/duepost/duepost/internal/topics"
)

var topicActions = map[string]action{
	"produce": {
		Label: "Produce", Inputs: []input{{Name: "value", Label: "Value"}}, scope: auth.Queues, done: "The record is appended.",
		do: func(p *page, topic string) error {
			record := topics.Record{Position: topics.Position{Topic: topic}, Value: p.PostForm("value")}
			return withoutIndex(topics.Produce(p.Ctx(), p.Caller, []topics.Record{record}), "record")
		},
	},
	"remove-consumer": {
		Label: "Remove", Question: "Remove this instance, so that another can read its topics?", Danger: true,
		scope: auth.Queues, done: "The instance is removed.",
		do: func(p *page, id string) error {
			group, instance, _ := strings.Cut(id, "/")
			return topics.RemoveConsumer(p.Ctx(), p.Caller, topics.Consumer{Group: group, Instance: instance})
		},
	},
}
