package webhooks

import (
	"context"
	"errors"

	"github.com/duepost/duepost/internal/apps"
	"github.com/duepost/duepost/internal/redisx"
)

// IsDisabledForFailing reports whether an endpoint exists, and is disabled other than by hand.
func IsDisabledForFailing(ctx context.Context, app *apps.App, endpoint string) (bool, error) {
	packed, err := app.Do(ctx, "HGET", app.Key("endpoint-health"), endpoint).Text()
	if errors.Is(err, redisx.ErrNotFound) {
		return false, nil
	}
	var health Health
	if err == nil {
		err = redisx.Decode(packed, &health)
	}
	return health.DisabledBy != "" && health.DisabledBy != DisabledByHand, err
}
