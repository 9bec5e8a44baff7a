package console

import (
	"errors"

	"github.com/duepost/duepost/internal/apps"
	"github.com/duepost/duepost/internal/auth"
	"github.com/duepost/duepost/internal/lanes"
	"github.com/duepost/duepost/internal/message"
)

var laneActions = map[string]action{
	"create-queue": {
		Label: "New queue", Inputs: []input{{Name: "name", Label: "Name", Hint: "orders"}}, scope: auth.Manage, done: "The queue is ready.",
		standalone: true,
		do: func(p *page, _ string) error {
			return lanes.CreateQueue(p.Ctx(), p.Caller, p.field("name"))
		},
	},
	"pause-queue":  {Label: "Pause", scope: auth.Manage, done: "The queue is paused.", do: pauseQueue(true)},
	"resume-queue": {Label: "Resume", scope: auth.Manage, done: "The queue is running.", do: pauseQueue(false)},
	"set-parallelism": {
		Label: "Set parallelism", Inputs: []input{{Name: "parallelism", Label: "Messages at a time. Only 1 keeps their order.", Hint: "1"}},
		scope: auth.Manage, done: "The parallelism is set.",
		do: func(p *page, name string) error {
			return lanes.ChangeQueue(p.Ctx(), p.Caller, name, lanes.QueueSettings{Parallelism: new(p.number("parallelism"))})
		},
	},
	"delete-queue": {
		Label: "Delete", Question: "Delete this queue, and cancel every message in it?", Danger: true,
		scope: auth.Manage, done: "The queue is deleted.", do: operation(lanes.DeleteQueue),
	},

	"pause-flow":  {Label: "Pause", scope: auth.Manage, done: "The key is paused.", do: pauseFlow(true)},
	"resume-flow": {Label: "Resume", scope: auth.Manage, done: "The key is running.", do: pauseFlow(false)},
	"reset-rate":  {Label: "Reset rate", scope: auth.Manage, done: "A new period has begun.", do: operation(lanes.ResetFlowRate)},
	"unpin-flow": {
		Label: "Unpin", scope: auth.Manage, done: "The next message sets the limits.",
		do: func(p *page, key string) error { return lanes.UnpinFlow(p.Ctx(), p.Caller, key, true, true) },
	},
	"pin-flow": {
		Label: "Pin limits", Question: "Pinned limits hold whatever new messages ask for.",
		Inputs: []input{
			{Name: "parallelism", Label: "Parallelism", Optional: true},
			{Name: "rate", Label: "Rate", Optional: true},
			{Name: "period", Label: "Period", Hint: "1m", Optional: true},
		},
		scope: auth.Manage, done: "The limits are pinned.", do: pinFlow,
	},
}

func pauseQueue(paused bool) func(*page, string) error {
	return func(p *page, name string) error {
		return lanes.ChangeQueue(p.Ctx(), p.Caller, name, lanes.QueueSettings{Paused: &paused})
	}
}

func pauseFlow(paused bool) func(*page, string) error {
	return func(p *page, key string) error { return lanes.PauseFlow(p.Ctx(), p.Caller, key, paused) }
}

func pinFlow(p *page, key string) error {
	limits := message.Flow{Key: key}
	for _, name := range []string{"parallelism", "rate", "period"} {
		if err := limits.SetLimit(name, p.field(name)); err != nil && p.field(name) != "" {
			return apps.InvalidField(name, errors.Unwrap(err))
		}
	}
	return lanes.PinFlow(p.Ctx(), p.Caller, limits)
}
