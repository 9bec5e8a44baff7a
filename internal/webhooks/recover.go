package webhooks

import (
	"cmp"
	"context"
	"strconv"
	"strings"
	"time"

	"github.com/duepost/duepost/internal/deadletters"
	"github.com/duepost/duepost/internal/message"
	"github.com/duepost/duepost/internal/queue"
	"github.com/duepost/duepost/internal/redisx"
)

const (
	// MaxRecoveryWindow is the longest window that Recover takes.
	MaxRecoveryWindow = 14 * message.Day
	// FailedRetention is how long a delivery stays on the failed list. It outlasts a
	// recovery of the longest window.
	FailedRetention = MaxRecoveryWindow + message.Day
	// clockSlack allows for the clock by which a caller has chosen a window.
	clockSlack = 5 * time.Minute

	recordsPerScan = 256
	// failedCursor starts the cursor of a recovery that has reached the failed list. Then come
	// the time at which it did, and the list's own cursor.
	failedCursor = "failed "
)

var findRetriesScript = redisx.Script{Name: "find_retries"}

// Window selects webhooks by when they were sent. Both ends are inclusive, and a zero Until is now.
type Window struct {
	Since time.Time `msgpack:"s"`
	Until time.Time `msgpack:"u"`
}

func (w Window) check() error {
	if w.Since.IsZero() {
		return invalidf("since", "is required")
	} else if !w.Until.IsZero() && w.Until.Before(w.Since) {
		return invalidf("until", "must not be before since")
	}
	return nil
}

func (w Window) covers(m *message.Message) bool {
	return (&message.Filter{From: w.Since.Truncate(time.Millisecond), To: w.Until}).Covers(acceptedAt(m))
}

// Recover starts to resend each webhook of a window that has failed at an endpoint, and has
// not succeeded there. It needs no history.
func Recover(ctx context.Context, caller Caller, customer, endpoint string, window Window) (_ *Task, err error) {
	defer caller.Audit(ctx, "webhook.recover", customer+"/"+endpoint, &err)
	e, err := caller.enabledEndpoint(ctx, customer, endpoint)
	if err = cmp.Or(err, window.check()); err != nil {
		return nil, err
	} else if cmp.Or(window.Until, time.Now()).Sub(window.Since) > MaxRecoveryWindow+clockSlack {
		return nil, invalidf("since", "must be at most %d days before until, or before now", MaxRecoveryWindow/message.Day)
	}
	return startTask(ctx, caller.App, &Task{Kind: RecoverTask, Customer: e.Customer, Endpoint: e.ID, Window: window})
}

// recoverPage goes through the deliveries that wait for a retry, and then through the failed
// list. Deliveries move only that way, so none is missed.
func (r *taskRun) recoverPage(ctx context.Context, query queue.Query) (taskPage, error) {
	rest, isInList := strings.CutPrefix(query.Cursor, failedCursor)
	if !isInList {
		return r.retriesPage(ctx, query)
	}
	// What this task sends may fail again, and so join the list after its end.
	end, cursor, _ := strings.Cut(rest, " ")
	endMilli, err := strconv.ParseInt(end, 10, 64)
	if err != nil {
		return taskPage{}, err
	}
	query.Cursor = cursor
	query.Filter = message.Filter{Webhooks: &message.WebhookFilter{Endpoint: r.Endpoint}, From: r.Window.Since.Add(-clockSlack), To: time.UnixMilli(endMilli)}
	letters, err := deadletters.Webhooks.List(ctx, r.app, query)

	var page taskPage
	for _, letter := range letters.Items {
		if r.Window.covers(letter.Message) {
			page.resends = append(page.resends, resend{of: letter.Message, endpoint: r.Endpoint, replaces: letter, isRecovery: true})
		}
	}
	if letters.Cursor != "" {
		page.next = failedCursor + end + " " + letters.Cursor
	}
	return page, err
}

func (r *taskRun) retriesPage(ctx context.Context, query queue.Query) (taskPage, error) {
	page := taskPage{next: cmp.Or(query.Cursor, "0"), mayRecur: true}
	for {
		var scan struct {
			Cursor   string       `msgpack:"cursor"`
			Messages []queue.View `msgpack:"messages"`
		}
		if err := r.app.RunScript(ctx, findRetriesScript, map[string]any{"endpoint": r.Endpoint, "cursor": page.next, "count": recordsPerScan}, &scan); err != nil {
			return page, err
		}
		for _, view := range scan.Messages {
			if m := view.Message(); r.Window.covers(m) {
				page.resends = append(page.resends, resend{of: m, endpoint: r.Endpoint, isRepeat: true, settles: true, isRecovery: true})
			}
		}
		if page.next = scan.Cursor; page.next == "0" {
			// The list is read to a time after the scan, and before anything is taken from it.
			next, err := queue.NextMillisecond(ctx, r.app)
			page.next = failedCursor + strconv.FormatInt(next.UnixMilli()-1, 10) + " "
			return page, err
		} else if len(page.resends) > 0 || queue.IsPast(query.Deadline) {
			return page, nil
		}
	}
}
