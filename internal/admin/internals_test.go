package admin

import (
	"context"

	"github.com/duepost/duepost/internal/auth"
)

// AddTokens gives an app many tokens in one change.
func (r *Registry) AddTokens(ctx context.Context, app string, count int) error {
	return r.change(ctx, func(changed records) error {
		for range count {
			changed.putToken(Token{App: app, Name: "one of many", Hash: auth.HashOf(auth.GenerateSecret(app)), Scopes: []string{"read"}})
		}
		return nil
	})
}
