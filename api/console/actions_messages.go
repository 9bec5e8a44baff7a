package console

import (
	"github.com/duepost/duepost/internal/apps"
	"github.com/duepost/duepost/internal/auth"
	"github.com/duepost/duepost/internal/deadletters"
	"github.com/duepost/duepost/internal/message"
	"github.com/duepost/duepost/internal/queue"
	"github.com/duepost/duepost/workflow"
)

var messageActions = map[string]action{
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
}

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
