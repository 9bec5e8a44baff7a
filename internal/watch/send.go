package watch

import (
	"context"
	"errors"
	"time"

	"github.com/duepost/duepost/delivery/outbound"
	"github.com/duepost/duepost/internal/destination"
	"github.com/duepost/duepost/internal/notice"
)

const maxRetryWait = 2 * time.Minute

// tell sends the notice that is due, if any, and reports whether it did. One that fails stays due.
func (w *Watcher) tell(ctx context.Context, event string, t *trouble) bool {
	state := t.due(time.Now(), w.Pace)
	if state == "" || time.Now().Before(w.retryAt) {
		return false
	}
	err := w.send(ctx, notice.Notice{
		Event: event, State: state, Summary: t.Found.Summary, Count: t.Found.Count, Example: t.Found.Example, Link: w.Link, Since: t.Since,
	})
	if err != nil {
		w.retryWait = min(max(2*w.retryWait, w.Pace.Look), maxRetryWait)
		w.retryAt = time.Now().Add(w.retryWait)
		if ctx.Err() == nil {
			w.Log.Warn("a notice did not reach ALERT_URL, and will be sent again", "event", event, "to", w.Target.String(), "error", err)
		}
		return false
	}
	w.Log.Info("sent a notice to ALERT_URL", "event", event, "state", state)
	w.retryWait = 0
	t.told(state, time.Now())
	return true
}

func (w *Watcher) send(ctx context.Context, n notice.Notice) error {
	content := w.Target.Draft("ALERT_URL", n).Content
	if content.IsMail() {
		refusals, err := w.Mailer.Send(ctx, content.URL, content.Body)
		if refusals != "" {
			w.Log.Warn("some addresses in ALERT_URL were refused", "error", refusals)
		}
		return err
	}
	url, err := destination.Parse(content.URL)
	if err != nil {
		return err
	}
	result := w.client.Send(ctx, outbound.Request{Method: content.Method, URL: url, Header: content.Header, Body: content.Body, Timeout: content.Timeout})
	if result.Failure != "" {
		return errors.New(content.Redaction.RedactText(result.Failure))
	}
	return nil
}
