package store

import (
	"context"
	"errors"

	"github.com/redis/go-redis/v9"

	"github.com/duepost/duepost/internal/message"
	"github.com/duepost/duepost/internal/store/conn"
)

// RedactionKey returns the app's key for stand-ins. Only an import changes it.
func (a *App) RedactionKey(ctx context.Context) (message.RedactionKey, error) {
	key, err := a.readRedactionKey(ctx)
	if key != "" || err != nil {
		return key, err
	}
	if err := a.setUp(ctx); err != nil { // the store has lost its data
		return "", err
	}
	if key, err = a.readRedactionKey(ctx); key == "" && err == nil {
		err = errors.New("the app has no redaction key")
	}
	return key, err
}

func (a *App) readRedactionKey(ctx context.Context) (message.RedactionKey, error) {
	key, err := conn.Client(a.store.redis).HGet(ctx, a.key("meta"), "redaction_key").Result()
	if errors.Is(err, redis.Nil) {
		return "", nil
	}
	return message.RedactionKey(key), a.store.classify(err)
}
