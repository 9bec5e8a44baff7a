package store

import (
	"context"
	"sync/atomic"
	"time"

	"github.com/duepost/duepost/internal/redisx"
	"github.com/duepost/duepost/internal/redisx/batch"
)

// Starting a script costs as much as a dozen messages, so under load calls gather
// for a moment. A publisher is waiting for its answer; a result can wait longer.
const (
	publishGather = time.Millisecond
	finishGather  = 5 * time.Millisecond
)

var workers = Local[*atomic.Pointer[Worker]]{New: func(*App) *atomic.Pointer[Worker] { return new(atomic.Pointer[Worker]) }}

// groupCommit batches each app's calls to a script that maps a list to a list. Each
// batch ends in a claim for this node's worker.
func groupCommit[In, Out any](s redisx.Script, gather time.Duration) *Local[*batch.Group[In, Out]] {
	return &Local[*batch.Group[In, Out]]{New: func(a *App) *batch.Group[In, Out] {
		return batch.NewGroup(redisx.ScriptLimit, gather, func(items []In) ([]Out, error) { return commitBatch[In, Out](a, s, items) })
	}}
}

func commitBatch[In, Out any](a *App, s redisx.Script, items []In) ([]Out, error) {
	var reply struct {
		Results []Out `msgpack:"results"`
	}
	var capacity Capacity
	worker := workers.Of(a).Load()
	// A reply that the replicas fail to confirm is dropped, and claims must not go with it.
	if worker != nil && !a.AwaitsReplicas(s) {
		capacity = (*worker).Reserve()
	}
	// A batch serves many callers, so it outlives any one's context.
	claimed, err := a.runAndClaim(context.Background(), s, items, &reply, capacity)
	if capacity.Slots > 0 {
		(*worker).Take(capacity, claimed)
	}
	return reply.Results, err
}
