// Package subjects lists everything that keeps data in the store.
package subjects

import (
	"context"

	"github.com/duepost/duepost/internal/admin"
	"github.com/duepost/duepost/internal/alerts"
	"github.com/duepost/duepost/internal/apps"
	"github.com/duepost/duepost/internal/credentials"
	"github.com/duepost/duepost/internal/deadletters"
	"github.com/duepost/duepost/internal/erasure"
	"github.com/duepost/duepost/internal/groups"
	"github.com/duepost/duepost/internal/history"
	"github.com/duepost/duepost/internal/kv"
	"github.com/duepost/duepost/internal/lanes"
	"github.com/duepost/duepost/internal/limits"
	"github.com/duepost/duepost/internal/once"
	"github.com/duepost/duepost/internal/pull"
	"github.com/duepost/duepost/internal/queue"
	"github.com/duepost/duepost/internal/schedules"
	"github.com/duepost/duepost/internal/sources"
	"github.com/duepost/duepost/internal/stats"
	"github.com/duepost/duepost/internal/topics"
	"github.com/duepost/duepost/internal/webhooks"
	"github.com/duepost/duepost/workflow"
)

// Open opens the store with every subject's Lua. The engine's scripts need them
// all, since a subject may plug into those.
func Open(ctx context.Context, options apps.Options) (*apps.Store, error) {
	store, err := apps.Open(ctx, options,
		queue.Library, lanes.Library, deadletters.Library, history.Library, stats.Library,
		groups.Library, schedules.Library, pull.Library, workflow.Library, webhooks.Library, sources.Library,
		topics.Library, kv.Library, limits.Library, once.Library, admin.Library, erasure.Library, credentials.Library, alerts.Library,
	)
	if err == nil {
		deadletters.SetOwner(store, workflow.LetterOwner{})
	}
	return store, err
}
