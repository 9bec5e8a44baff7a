package native

import (
	"strings"
	"time"

	"github.com/duepost/duepost/api/route"
	"github.com/duepost/duepost/internal/message"
	"github.com/duepost/duepost/internal/queue"
)

type rescheduleJSON struct {
	Delay     *string `json:"delay"`
	NotBefore *int64  `json:"notBefore"`
}

func (r *rescheduleJSON) parse() (at *time.Time, delay time.Duration, err error) {
	switch {
	case (r.Delay == nil) == (r.NotBefore == nil):
		err = route.Invalid("give either delay, a duration, or notBefore, a Unix time in milliseconds")
	case r.Delay != nil:
		if delay, err = message.ParseDelay(*r.Delay); err != nil {
			err = route.Invalid("delay: %v", err)
		}
	default:
		at = new(time.UnixMilli(*r.NotBefore))
	}
	return at, delay, err
}

func reschedule(c *route.Call) error {
	var body rescheduleJSON
	if err := c.BindBody(&body); err != nil {
		return err
	}
	at, delay, err := body.parse()
	if err != nil {
		return err
	}

	id := c.Param("id")
	due, err := queue.RescheduleMessage(c.Ctx(), c.Caller, id, at, delay)
	if err != nil {
		return err
	}
	return c.OK(map[string]any{"messageId": id, "notBefore": due.UnixMilli()})
}

func resend(c *route.Call) error {
	id, err := queue.ResendMessage(c.Ctx(), c.Caller, c.Param("id"))
	if err != nil {
		return err
	}
	return c.OK(map[string]string{"messageId": id})
}

func clearDedup(c *route.Call) error {
	cleared, err := queue.ClearDeduplication(c.Ctx(), c.Caller, strings.TrimPrefix(c.Param("id"), "/"))
	if err != nil {
		return err
	}
	return c.OK(map[string]bool{"cleared": cleared})
}
