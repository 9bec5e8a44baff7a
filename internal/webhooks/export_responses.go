package webhooks

import (
	"context"

	"github.com/duepost/duepost/internal/apps"
	"github.com/duepost/duepost/internal/message"
	"github.com/duepost/duepost/internal/queue"
)

// AddResponseBodies completes failed deliveries for an export, since one that has moved to
// the database has left its response's body to the history.
func AddResponseBodies(ctx context.Context, app *apps.App, failed []*queue.Item) error {
	var filter message.WebhookFilter
	byAttempt := map[string]*message.Response{}
	for _, m := range failed {
		if response := &m.DeadLetter.Response; response.Status != 0 && len(response.Body) == 0 {
			filter.IDs, byAttempt[response.AttemptID] = append(filter.IDs, m.Content.Webhook.ID), response
		}
	}
	steps, err := stepsOf(ctx, app, filter)
	for _, step := range steps {
		if a := attemptAt(step); a.wasMade() && byAttempt[a.Response.AttemptID] != nil {
			byAttempt[a.Response.AttemptID].Body = a.Response.Body
		}
	}
	return err
}
