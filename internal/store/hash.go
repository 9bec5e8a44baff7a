package store

import (
	"context"

	"github.com/duepost/duepost/internal/store/conn"
)

// scanHash visits a hash a page at a time, as alternating fields and values. A
// field that is there throughout is visited at least once.
func (a *App) scanHash(ctx context.Context, hash string, visit func(pairs []string) error) error {
	for cursor := uint64(0); ; {
		pairs, next, err := conn.Client(a.store.redis).HScan(ctx, a.key(hash), cursor, "", int64(scriptLimit.Count)).Result()
		if err != nil {
			return a.store.classify(err)
		}
		if err := visit(pairs); err != nil || next == 0 {
			return err
		}
		cursor = next
	}
}

// readHash returns a whole hash without holding Redis for long.
func (a *App) readHash(ctx context.Context, hash string) (map[string]string, error) {
	values := map[string]string{}
	return values, a.scanHash(ctx, hash, func(pairs []string) error {
		for i := 0; i < len(pairs); i += 2 {
			values[pairs[i]] = pairs[i+1]
		}
		return nil
	})
}
