package webhooks

import (
	"context"
	"errors"
	"strconv"
	"time"

	"github.com/duepost/duepost/internal/apps"
	"github.com/duepost/duepost/internal/erasure"
	"github.com/duepost/duepost/internal/message"
	"github.com/duepost/duepost/internal/redisx"
)

// MaxExpunged is how many webhooks ExpungeMany takes.
const MaxExpunged = 1000

// Expunge erases a webhook's payload for good, with its attempts' responses, which may
// quote it. The webhook and its attempts are still listed, and it is sent no more.
func Expunge(ctx context.Context, caller Caller, customer, webhook string) error {
	found, err := ExpungeMany(ctx, caller, customer, []string{webhook})
	if err == nil && !found[webhook] {
		return &apps.NotFoundError{Kind: "message", Name: webhook}
	}
	return err
}

// ExpungeMany is Expunge for several ids or eventIds, and reports which of them exist.
func ExpungeMany(ctx context.Context, caller Caller, customer string, webhooks []string) (found map[string]bool, err error) {
	c, err := caller.customer(ctx, customer, toActAsApp)
	if err != nil {
		return nil, err
	} else if len(webhooks) > MaxExpunged {
		return nil, invalidf("ids", "may be %d at most", MaxExpunged)
	}
	var ids []string
	found = map[string]bool{}
	for _, ref := range distinct(webhooks) {
		m, err := findWebhook(ctx, caller.App, c.ID, ref)
		if found[ref] = err == nil; err == nil {
			ids = append(ids, m.Webhook.ID)
		} else if !errors.Is(err, redisx.ErrNotFound) {
			return nil, err
		}
	}
	if ids = distinct(ids); len(ids) == 0 {
		return found, nil
	}
	_, err = caller.AuditBulk(ctx, "message.erase", message.SelectionOf(ids), func() (int, error) {
		return len(ids), erasure.AllWebhooks(context.WithoutCancel(ctx), caller.App, message.WebhookFilter{Customer: c.ID, IDs: ids}, everyMessage, nil)
	})
	return found, err
}

func everyMessage(*message.Message) bool { return true }

// ExpungeResponse erases what one attempt was answered, for good.
func ExpungeResponse(ctx context.Context, caller Caller, customer, webhook, attempt string) (err error) {
	defer caller.Audit(ctx, "message.erase", attempt, &err)
	c, err := caller.customer(ctx, customer, toActAsApp)
	if err != nil {
		return err
	}
	logged, err := findAttempt(ctx, caller.App, c.ID, webhook, attempt)
	if err != nil {
		return err
	}
	return erasure.Response(ctx, caller.App, logged.Message, logged.storedResponse)
}

// expungePage expunges some of the webhooks that a customer was sent up to a time, and
// returns how many. The cursor is empty for the first call, and after the last.
func expungePage(ctx context.Context, app *apps.App, customerID string, before time.Time, cursor string) (next string, count int, err error) {
	reached, _ := strconv.ParseInt(cursor, 10, 64) // without one, it starts at the newest
	filter := message.Filter{Webhooks: &message.WebhookFilter{Customer: customerID}, To: redisx.OptionalTime(reached)}
	// Its id gives all the messages of a webhook the same time.
	count, to, err := erasure.Webhooks(ctx, app, filter, func(m *message.Message) bool { return !timeOfWebhook(m.Webhook.ID).After(before) }, nil)
	if !to.IsZero() {
		next = strconv.FormatInt(to.UnixMilli(), 10)
	}
	return next, count, err
}
