package queue

import (
	"context"
	"time"

	"github.com/duepost/duepost/internal/apps"
	"github.com/duepost/duepost/internal/redisx"
	"github.com/duepost/duepost/internal/redisx/batch"
)

// Starting a script costs as much as twenty messages, so under load calls gather,
// for this long at most. A publisher is waiting for its answer; a result can wait longer.
const (
	PublishGather = 4 * time.Millisecond
	FinishGather  = 10 * time.Millisecond
)

// GroupCommit batches each app's calls to a script that maps a list to a list. Each
// batch ends in a claim for this node's inbox.
func GroupCommit[In, Out any](s redisx.Script, gather time.Duration) *apps.Local[*batch.Group[In, Out]] {
	return &apps.Local[*batch.Group[In, Out]]{New: func(a *apps.App) *batch.Group[In, Out] {
		return batch.NewGroup(redisx.ScriptLimit, gather, func(items []In) ([]Out, error) { return CommitBatch[In, Out](a, s, items) })
	}}
}

// CommitBatch calls such a script at once, for work that comes in batches already.
func CommitBatch[In, Out any](a *apps.App, s redisx.Script, items []In) ([]Out, error) {
	var results []Out
	var capacity Capacity
	inbox := InboxOf(a.Store())
	// A reply that the replicas fail to confirm is dropped, and claims must not go with it.
	if !a.AwaitsReplicas(s) && a.Stopped() == nil {
		capacity = inbox.reserveSpare()
	}
	// A batch serves many callers, so it outlives any one's context.
	claimed, err := RunAndClaim(context.Background(), a, s, items, &results, capacity)
	if capacity.Slots > 0 {
		inbox.put(capacity, Batch{a, claimed.Claims, claimed.Wait})
	}
	return results, err
}
