package native

import (
	"errors"
	"net/http"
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

// A time before this is Unix seconds sent as milliseconds, and would run at once.
var earliestNotBefore = time.Date(2001, time.January, 1, 0, 0, 0, 0, time.UTC)

func (r *rescheduleJSON) parse() (at time.Time, delay time.Duration, err error) {
	switch {
	case (r.Delay == nil) == (r.NotBefore == nil):
		err = route.Invalid("give either delay, a duration, or notBefore, a Unix time in milliseconds")
	case r.Delay != nil:
		if delay, err = message.ParseDelay(*r.Delay); err != nil {
			err = route.Invalid("delay: %v", err)
		}
	default:
		if at = time.UnixMilli(*r.NotBefore); at.Before(earliestNotBefore) || time.Until(at) > message.MaxDelay {
			err = route.Invalid("notBefore must be a Unix time in milliseconds, at most ten years away")
		}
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
	due, err := queue.Reschedule(c.Ctx(), c.App, id, at, delay)
	if errors.Is(err, queue.ErrNotWaiting) {
		return route.Errorf(http.StatusConflict, "message %s is in flight or has ended", id)
	} else if err != nil {
		return route.Missing(err, "message", id)
	}
	return c.OK(map[string]any{"messageId": id, "notBefore": due.UnixMilli()})
}

func clearDedup(c *route.Call) error {
	cleared, err := queue.ClearDedup(c.Ctx(), c.App, strings.TrimPrefix(c.Param("id"), "/"))
	if err != nil {
		return err
	}
	return c.OK(map[string]bool{"cleared": cleared})
}
