package webhooks

import (
	"context"
	"errors"
	"time"

	"github.com/duepost/duepost/internal/apps"
	"github.com/duepost/duepost/internal/message"
	"github.com/duepost/duepost/internal/queue"
)

var errExpiredToCome = errors.New("expired")

func findWebhookToCome(ctx context.Context, app *apps.App, _, id string) (*message.Message, error) {
	return nil, errors.ErrUnsupported
}

func payloadOfToCome(ctx context.Context, app *apps.App, m *message.Message) ([]byte, error) {
	return queue.Body(ctx, app, &m.Content)
}

func expungePageToCome(context.Context, *apps.App, string, time.Time, string) (string, int, error) {
	return "", 0, errors.ErrUnsupported
}
