package console

import (
	"context"
	"strings"

	"github.com/duepost/duepost/api/route"
	"github.com/duepost/duepost/internal/apps"
	"github.com/duepost/duepost/internal/auth"
	"github.com/duepost/duepost/internal/deadletters"
	"github.com/duepost/duepost/internal/groups"
	"github.com/duepost/duepost/internal/lanes"
	"github.com/duepost/duepost/internal/message"
	"github.com/duepost/duepost/internal/pull"
	"github.com/duepost/duepost/internal/queue"
	"github.com/duepost/duepost/internal/schedules"
	"github.com/duepost/duepost/internal/topics"
	"github.com/duepost/duepost/workflow"
)

// operation is the work of an action that needs only its id.
func operation(do func(context.Context, *apps.Caller, string) error) func(*page, string) error {
	return func(p *page, id string) error { return do(p.Ctx(), p.Caller, id) }
}

var actions = map[string]action{
	"cancel-message": {
		Label: "Cancel", Question: "Cancel this message? It will not be delivered.", Danger: true,
		scope: auth.Manage, done: "The message is cancelled.", do: operation(queue.CancelMessage),
	},
	"run-now": {
		Label: "Run now", scope: auth.Manage, done: "The message is due now.",
		do: func(p *page, id string) error { return p.reschedule(id, "0") },
	},
	"reschedule": {
		Label: "Reschedule", Inputs: []input{{Name: "when", Label: "A delay, or a time in UTC", Hint: "30m, or 2030-01-31 09:00"}},
		scope: auth.Manage, done: "The message is rescheduled.",
		do: func(p *page, id string) error { return p.reschedule(id, p.field("when")) },
	},
	"delete-dead-letter": {
		Label: "Delete", Question: "Delete this dead letter for good?", Danger: true,
		scope: auth.Manage, done: "The dead letter is deleted.", do: operation(deadletters.DeleteOne),
	},
	"replay": {
		Label: "Replay", scope: auth.Manage, done: "Replayed as a new message.",
		do: func(p *page, id string) error {
			messageID, err := deadletters.RetryOne(p.Ctx(), p.Caller, id, p.asTheyWere())
			p.next = root + "/messages/" + messageID
			return err
		},
	},

	"pause-schedule":  {Label: "Pause", scope: auth.Manage, done: "The schedule is paused.", do: operation(schedules.Pause)},
	"resume-schedule": {Label: "Resume", scope: auth.Manage, done: "The schedule is running.", do: operation(schedules.Resume)},
	"delete-schedule": {
		Label: "Delete", Question: "Delete the schedule %s?", Danger: true,
		scope: auth.Manage, done: "The schedule is deleted.",
		do: func(p *page, id string) error {
			p.next = root + "/schedules"
			return schedules.Delete(p.Ctx(), p.Caller, id)
		},
	},

	"cancel-run": {
		Label: "Cancel", Question: "Cancel the run %s? No further step will run.", Danger: true,
		scope: auth.Manage, done: "The run is cancelled.", do: operation(workflow.CancelRun),
	},
	"resume-run": {
		Label: "Resume", scope: auth.Manage, done: "Resumed as a new run. Its finished steps do not run again.", do: retryRun(workflow.Resume),
	},
	"restart-run": {
		Label: "Restart", Question: "Start the run afresh from its payload? Every step runs again.",
		scope: auth.Manage, done: "Restarted as a new run.", do: retryRun(workflow.Restart),
	},

	"create-queue": {
		Label: "New queue", Inputs: []input{{Name: "name", Label: "Name", Hint: "orders"}}, scope: auth.Manage, done: "The queue is ready.",
		standalone: true,
		do: func(p *page, _ string) error {
			return lanes.ConfigureQueue(p.Ctx(), p.Caller, p.field("name"), lanes.QueueSettings{})
		},
	},
	"pause-queue":  {Label: "Pause", scope: auth.Manage, done: "The queue is paused.", do: pauseQueue(true)},
	"resume-queue": {Label: "Resume", scope: auth.Manage, done: "The queue is running.", do: pauseQueue(false)},
	"set-parallelism": {
		Label: "Set parallelism", Inputs: []input{{Name: "parallelism", Label: "Messages at a time. Only 1 keeps their order.", Hint: "1"}},
		scope: auth.Manage, done: "The parallelism is set.",
		do: func(p *page, name string) error {
			return lanes.ConfigureQueue(p.Ctx(), p.Caller, name, lanes.QueueSettings{Parallelism: new(p.number("parallelism"))})
		},
	},
	"delete-queue": {
		Label: "Delete", Question: "Delete the queue %s, and cancel every message in it?", Danger: true,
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

	"create-group": {
		Label: "New group", Inputs: []input{{Name: "group", Label: "Name", Hint: "subscribers"}, endpointURL},
		scope: auth.Manage, done: "The group is ready.",
		standalone: true,
		do: func(p *page, _ string) error {
			return groups.AddEndpoints(p.Ctx(), p.Caller, p.field("group"), groups.Endpoint{URL: p.field("url")})
		},
	},
	"add-endpoint": {
		Label: "Add endpoint", Inputs: []input{endpointURL, {Name: "name", Label: "Name", Optional: true}},
		scope: auth.Manage, done: "The endpoint is added.",
		do: func(p *page, group string) error {
			return groups.AddEndpoints(p.Ctx(), p.Caller, group, groups.Endpoint{URL: p.field("url"), Name: p.field("name")})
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
		Label: "Delete", Question: "Delete the group %s?", Danger: true,
		scope: auth.Manage, done: "The group is deleted.", do: operation(groups.Delete),
	},

	"push": {
		Label: "Push", Inputs: []input{{Name: "body", Label: "Body"}}, scope: auth.Queues, done: "The message is pushed.",
		do: func(p *page, name string) error {
			return errorOf(pull.Push(p.Ctx(), p.Caller, name, pull.Item{Body: []byte(p.PostForm("body"))}))
		},
	},
	"purge": {
		Label: "Purge", Question: "Cancel every message in %s?", Danger: true,
		scope: auth.Queues, done: "The queue is empty.",
		do: func(p *page, name string) error { return errorOf(pull.Purge(p.Ctx(), p.Caller, name)) },
	},
	"delete-pull-queue": {
		Label: "Delete", Question: "Delete %s, and cancel every message in it?", Danger: true,
		scope: auth.Queues, done: "The queue is deleted.", do: operation(pull.Delete),
	},

	"produce": {
		Label: "Produce", Inputs: []input{{Name: "value", Label: "Value"}}, scope: auth.Queues, done: "The record is appended.",
		do: func(p *page, topic string) error {
			return topics.Produce(p.Ctx(), p.Caller, []topics.Record{{Position: topics.Position{Topic: topic}, Value: p.PostForm("value")}})
		},
	},
	"remove-consumer": {
		Label: "Remove", Question: "Remove %s, so that another instance can read its topics?", Danger: true,
		scope: auth.Queues, done: "The instance is removed.",
		do: func(p *page, id string) error {
			group, instance, _ := strings.Cut(id, "/")
			return topics.RemoveConsumer(p.Ctx(), p.Caller, topics.Consumer{Group: group, Instance: instance})
		},
	},

	"rotate-keys": {
		Label: "Rotate", Danger: true,
		Question: "The next key becomes the current one. Receivers that hold both go on working; give them the new pair before you rotate again.",
		scope:    auth.Manage, done: "The keys are rotated. Give receivers the new pair.", standalone: true, do: rotateKeys(apps.JWTKeys),
	},
	"rotate-webhook-keys": {
		Label: "Rotate", Danger: true,
		Question: "An endpoint's secret survives one rotation. Hand out new secrets before you rotate again.",
		scope:    auth.Manage, done: "The webhook keys are rotated.", standalone: true, do: rotateKeys(apps.WebhookKeys),
	},
}

var endpointURL = input{Name: "url", Label: "Endpoint", Hint: "https://example.com/hook"}

func errorOf[T any](_ T, err error) error { return err }

func (p *page) reschedule(id, when string) error {
	if at, err := parseTime(when); err == nil {
		return errorOf(queue.RescheduleMessage(p.Ctx(), p.Caller, id, &at, 0))
	}
	delay, err := message.ParseDelay(when)
	if err != nil {
		return apps.InvalidField("delay", err)
	}
	return errorOf(queue.RescheduleMessage(p.Ctx(), p.Caller, id, nil, delay))
}

// asTheyWere retries dead letters with their own options.
func (p *page) asTheyWere() deadletters.RetryOptions {
	return deadletters.RetryOptions{Resume: func(letterID string) (string, error) {
		_, receipt, err := workflow.RetryRun(p.Ctx(), p.Caller, letterID, workflow.Resume, nil)
		return receipt.MessageID, err
	}}
}

func retryRun(succeed workflow.Successor) func(*page, string) error {
	return func(p *page, letterID string) error {
		id, _, err := workflow.RetryRun(p.Ctx(), p.Caller, letterID, succeed, nil)
		p.next = root + "/runs?q=" + escaped(id)
		return err
	}
}

func pauseQueue(paused bool) func(*page, string) error {
	return func(p *page, name string) error {
		return lanes.ConfigureQueue(p.Ctx(), p.Caller, name, lanes.QueueSettings{Paused: &paused})
	}
}

func pauseFlow(paused bool) func(*page, string) error {
	return func(p *page, key string) error { return lanes.PauseFlow(p.Ctx(), p.Caller, key, paused) }
}

func pinFlow(p *page, key string) error {
	limits := message.Flow{Key: key}
	for _, name := range []string{"parallelism", "rate", "period"} {
		if err := limits.SetLimit(name, p.field(name)); err != nil && p.field(name) != "" {
			return route.Invalid("%v", err)
		}
	}
	return lanes.PinFlow(p.Ctx(), p.Caller, limits)
}

func rotateKeys(kind apps.KeyKind) func(*page, string) error {
	return func(p *page, _ string) error { return errorOf(apps.RotateKeys(p.Ctx(), p.Caller, kind)) }
}
