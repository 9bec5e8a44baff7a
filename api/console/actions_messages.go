package console

import (
	"fmt"
	"time"

	"github.com/duepost/duepost/internal/apps"
	"github.com/duepost/duepost/internal/auth"
	"github.com/duepost/duepost/internal/deadletters"
	"github.com/duepost/duepost/internal/erasure"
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
		do: func(p *page, id string) error { return errorOf(queue.RescheduleMessage(p.Ctx(), p.Caller, id, nil, 0)) },
	},
	"reschedule": {
		Label: "Reschedule", Question: "Give either a delay or a time.",
		Inputs: []input{
			{Name: "delay", Label: "A delay from now", Hint: "30m", Optional: true},
			{Name: "time", Label: "A time", Time: true, Optional: true},
		},
		scope: auth.Manage, done: "The message is rescheduled.", do: reschedule,
	},
	"resend": {
		Label: "Send again", Question: "Send a copy of this message now?", scope: auth.Manage, done: "Sent again as a new message.",
		do: func(p *page, id string) error {
			copyID, err := queue.ResendMessage(p.Ctx(), p.Caller, id)
			p.next = root + "/messages/" + copyID
			return err
		},
	},
	"erase": {
		Label: "Erase", Danger: true, scope: auth.Manage, done: "The content is erased.",
		Question: "Erase this message's content for good, with its copies, its callbacks and any workflow run that it is part of? What is unfinished is cancelled.",
		do: func(p *page, id string) error {
			return errorOf(erasure.Erase(p.Ctx(), p.Caller, erasure.Target{MessageID: id}))
		},
	},
	"erase-label": {
		Label: "Erase this label", Danger: true, scope: auth.Manage, done: "All that had the label is erased.",
		Question: "Erase for good every message and workflow run with this label, whatever the other filters say? What is unfinished is cancelled.",
		do: func(p *page, label string) error {
			return errorOf(erasure.Erase(p.Ctx(), p.Caller, erasure.Target{Label: label}))
		},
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

func reschedule(p *page, id string) error {
	switch delayText, timeText := p.field("delay"), p.field("time"); {
	case (delayText == "") == (timeText == ""):
		return apps.Errorf(apps.Invalid, "give either a delay or a time")
	case timeText == "":
		delay, err := message.ParseDuration(delayText, message.MaxDelay)
		if err != nil {
			return apps.InvalidField("delay", err)
		}
		return errorOf(queue.RescheduleMessage(p.Ctx(), p.Caller, id, nil, delay))
	default:
		at, err := p.futureTime(timeText)
		if err != nil {
			return apps.InvalidField("time", err)
		}
		return errorOf(queue.RescheduleMessage(p.Ctx(), p.Caller, id, &at, 0))
	}
}

// futureTime refuses a time that has passed. A program may mean one, but a person has mistyped it.
func (p *page) futureTime(text string) (time.Time, error) {
	at, err := p.parseTime(text)
	switch {
	case err != nil:
		return at, err
	case at.Before(time.Now()):
		return at, fmt.Errorf("%s is in the past, so the message would be sent at once; use Run now for that", at.Format("2006-01-02 15:04"))
	case time.Until(at) > message.MaxDelay:
		return at, fmt.Errorf("%s is more than ten years away", at.Format("2006-01-02 15:04"))
	}
	return at, nil
}

// asTheyWere retries dead letters with their own options.
func (p *page) asTheyWere() deadletters.RetryOptions {
	return deadletters.RetryOptions{Resume: func(letterID string) (string, error) {
		_, receipt, err := workflow.RetryRun(p.Ctx(), p.Caller, letterID, workflow.Resume, nil)
		return receipt.MessageID, err
	}}
}
