package apps

import (
	"context"
	"errors"

	"github.com/duepost/duepost/internal/message"
	"github.com/duepost/duepost/internal/redisx"
)

// RedactionKey returns the app's key for stand-ins. Only an import changes it.
func (a *App) RedactionKey(ctx context.Context) (message.RedactionKey, error) {
	key, err := a.StoredRedactionKey(ctx)
	if key != "" || err != nil {
		return key, err
	}
	if err := a.setUp(ctx); err != nil { // the store has lost its data
		return "", err
	}
	if key, err = a.StoredRedactionKey(ctx); key == "" && err == nil {
		err = errors.New("the app has no redaction key")
	}
	return key, err
}

// StoredRedactionKey is RedactionKey, but "" where the store has none.
func (a *App) StoredRedactionKey(ctx context.Context) (message.RedactionKey, error) {
	key, err := a.Do(ctx, "HGET", a.Key("meta"), "redaction_key").Text()
	if errors.Is(err, redisx.ErrNotFound) {
		return "", nil
	}
	return message.RedactionKey(key), err
}
