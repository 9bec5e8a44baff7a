package store

import (
	"context"
	"fmt"
	"math"
	"sync/atomic"
	"time"

	"github.com/duepost/duepost/internal/message"
	"github.com/duepost/duepost/internal/store/batch"
	"github.com/duepost/duepost/internal/store/conn"
	"github.com/duepost/duepost/signing"
)

// format is the version of the stored data. lua/lib/call.lua has it too.
const format = 1

// scriptLimit bounds the work of one script, and so how long it holds Redis.
var scriptLimit = batch.Size{Count: 128, Bytes: 256 << 10}

// Starting a script costs as much as a dozen messages, so under load calls gather
// for a moment. A publisher is waiting for its answer; a result can wait longer.
const (
	publishGather = time.Millisecond
	finishGather  = 5 * time.Millisecond
)

// App is one tenant's part of the store. All its keys share a hash tag, so each
// of its scripts is atomic on Cluster too, and none can reach another app.
type App struct {
	store      *Store
	name       string
	prefix     string
	scriptKeys []string
	seedKeys   Keys

	worker      atomic.Pointer[Worker]
	pollers     pollers
	minReplicas int
	// While set, these say why the app may add no messages, or no keys and values.
	refusal, valuesRefusal latestError
	// The room for responses, and those on their way to the store.
	responseRoom, unrecordedBytes atomic.Int64

	publishes *batch.Group[publishRequest, publishResult]
	rates     *batch.Group[rateRequest, Allowance]
	finishes  *batch.Group[finishRequest, refusal]
	// Of workflow runs.
	advances, settlements *batch.Group[*runRequest, runResult]

	// Signals say that another look is worth it. Each has one listener.
	Signals Signals
}

func appPrefix(name string) string {
	return "duepost:{" + name + "}:"
}

func newApp(s *Store, name string, seedKeys Keys) *App {
	a := &App{store: s, name: name, prefix: appPrefix(name), seedKeys: seedKeys.orRandom(), Signals: newSignals()}
	a.scriptKeys = []string{a.key("meta"), a.key("never-set")}
	a.responseRoom.Store(math.MaxInt64)
	a.publishes = groupCommit[publishRequest, publishResult](a, publishScript, publishGather)
	a.finishes = groupCommit[finishRequest, refusal](a, finishScript, finishGather)
	a.advances = groupCommit[*runRequest, runResult](a, advanceRunsScript, publishGather)
	a.settlements = groupCommit[*runRequest, runResult](a, settleRunsScript, publishGather)
	a.rates = batch.NewGroup(scriptLimit, 0, a.spendRates)
	return a
}

// groupCommit batches calls to a script that maps a list to a list. A claim for
// this node's worker rides along.
func groupCommit[In, Out any](a *App, s *script, gather time.Duration) *batch.Group[In, Out] {
	return batch.NewGroup(scriptLimit, gather, func(items []In) ([]Out, error) {
		var reply struct {
			Results []Out `msgpack:"results"`
		}
		var capacity Capacity
		worker := a.worker.Load()
		// A reply that the replicas fail to confirm is dropped, and claims must not go with it.
		if worker != nil && !a.awaitsReplicas(s) {
			capacity = (*worker).Reserve()
		}
		// A batch serves many callers, so it outlives any one's context.
		claimed, err := a.runAndClaim(context.Background(), s, items, &reply, capacity)
		if capacity.Slots > 0 {
			(*worker).Take(capacity, claimed)
		}
		return reply.Results, err
	})
}

// Name is the app's name.
func (a *App) Name() string {
	return a.name
}

func (a *App) key(name string) string {
	return a.prefix + name
}

// Now reads the store's clock, which decides what is due.
func (a *App) Now(ctx context.Context) (time.Time, error) {
	primary, err := a.primary(ctx)
	if err != nil {
		return time.Time{}, a.store.classify(err)
	}
	now, err := conn.Direct(primary).Time(ctx).Result()
	return now, a.store.classify(err)
}

// primary is for commands that name no key, which a Cluster would send anywhere.
func (a *App) primary(ctx context.Context) (conn.Server, error) {
	return a.store.redis.Primary(ctx, a.prefix)
}

func (a *App) setUp(ctx context.Context) error {
	var found int
	seed := a.seedKeys.stored()
	seed.Redaction = message.RedactionKey(signing.NewKey())
	if err := a.runOnce(ctx, setUpAppScript, seed, &found); err != nil {
		return err
	}
	if found > format {
		return fmt.Errorf("its data is in format %d and this duepost reads up to format %d: upgrade duepost", found, format)
	}
	return nil
}
