package delivery

import (
	"context"
	"time"

	"github.com/duepost/duepost/internal/apps"
	"github.com/duepost/duepost/internal/message"
	"github.com/duepost/duepost/internal/queue"
)

// SendUnstored makes one attempt for a message that is in no store, and records nothing.
func (w *Worker) SendUnstored(ctx context.Context, app *apps.App, d *message.Draft) (*message.Outcome, error) {
	keys, err := app.Keys(ctx)
	if err != nil {
		return nil, err
	}
	version, err := app.Do(ctx, "HMGET", app.Key("meta"), "credentials_version").Strings()
	if err != nil {
		return nil, err
	}
	m := &message.Message{Content: d.Content, ID: message.NewMessageID(), CreatedAt: time.Now()}
	return w.senders.Of(app).attempt(ctx, &queue.Claim{Message: m, Keys: &keys, CredentialsVersion: version[0]}), nil
}
