package apps

import (
	"context"
	"strings"
	"time"

	"github.com/duepost/duepost/internal/loop"
)

const rewritePoll = 100 * time.Millisecond

// RewriteLog has the app's primary start a rewrite of its append-only file, after which
// that has nothing that was deleted before this call. One that is under way began too
// early, and is waited for. A server that does not allow it keeps its own schedule.
func (a *App) RewriteLog(ctx context.Context) error {
	primary, err := a.Primary(ctx)
	for err == nil {
		refusal := primary.Do(ctx, "BGREWRITEAOF").Err()
		if refusal == nil {
			break
		} else if !strings.Contains(refusal.Error(), "already in progress") {
			a.store.log.Warn("erased content stays in the store's files until it next rewrites them", "app", a.Name(), "reason", refusal)
			break
		}
		loop.Sleep(ctx, rewritePoll)
		err = ctx.Err()
	}
	return err
}
