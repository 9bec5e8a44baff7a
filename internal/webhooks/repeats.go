package webhooks

import (
	"context"
	"strings"
	"time"

	"github.com/duepost/duepost/internal/apps"
	"github.com/duepost/duepost/internal/message"
	"github.com/duepost/duepost/internal/queue"
)

// How long a send is remembered by its idempotency key, and by its eventId. Only a digest
// and the webhook's id are kept. The SDKs make up a key for every call, for their own quick retries.
const (
	IdempotencyWindow = 12 * time.Hour
	MadeUpKeyWindow   = 10 * time.Minute
	EventIDWindow     = message.Day

	madeUpKeyPrefix = "auto_"
)

func idempotencyKey(caller Caller, customerID, key string) *queue.Dedup {
	if key == "" {
		return nil
	}
	window := IdempotencyWindow
	if strings.HasPrefix(key, madeUpKeyPrefix) {
		window = MadeUpKeyWindow
	}
	return queue.NewDedup("send", caller.Token.ID()+" "+customerID+" "+key, window)
}

func eventIDKey(customerID, eventID string) *queue.Dedup {
	if eventID == "" {
		return nil
	}
	return queue.NewDedup("event", customerID+" "+eventID, EventIDWindow)
}

// repeated answers a send whose idempotency key an earlier webhook has. If the history cannot
// say what that one was, the repeat stands in for it: a refusal would have it sent again.
func repeated(ctx context.Context, app *apps.App, id, customerID string, repeat *NewWebhook) *Webhook {
	if found, _ := queue.GetAll(ctx, app, []string{id}); found[id] != nil && found[id].Webhook != nil {
		if first, err := webhooksOf(ctx, app, []*message.Message{found[id]}, true); err == nil {
			return first[0]
		}
	}
	first := webhookOf(&message.Message{Content: repeat.drafts(customerID, nil)[0].Content})
	first.ID, first.Payload, first.CreatedAt = id, repeat.Payload, timeOfWebhook(id)
	return first
}
