package apps

import (
	"cmp"
	"context"
	"errors"
	"math"
	"sync"
	"sync/atomic"

	"github.com/duepost/duepost/internal/redisx"
)

// App is one tenant's part of the store. All its keys share a hash tag, so each
// of its scripts is atomic on Cluster too, and none can reach another app.
type App struct {
	*redisx.Keyspace
	store    *Store
	seedKeys Keys
	locals   sync.Map
	// databaseName is what the set-up found in the store.
	databaseName atomic.Pointer[string]

	// While set, these say why the app may add no messages, or no keys and values.
	publishBlock, valuesBlock latestError
	// The bytes left for responses, and those on their way to the store.
	responseBytes, unrecordedBytes atomic.Int64

	// checkUntil is when the app stops being active, in Unix milliseconds, or zero.
	checkUntil atomic.Int64
	removed    atomic.Bool
	suspended  atomic.Bool
	quota      quotaState
}

func appPrefix(name string) string {
	return "duepost:{" + name + "}:"
}

func newApp(s *Store, name string, seedKeys Keys) *App {
	a := &App{Keyspace: s.pool.Keyspace(name, appPrefix(name)), store: s, seedKeys: seedKeys.orRandom()}
	standing := s.standingOf(name)
	a.Incarnation, a.quota.turn = standing.Incarnation, make(chan struct{}, 1)
	a.setStanding(standing)
	a.CheckOnce()
	a.responseBytes.Store(math.MaxInt64)
	a.OnEmpty = func(ctx context.Context) error {
		err := cmp.Or(s.restoreBinding(ctx), a.setUp(ctx))
		if !errors.Is(err, ErrDeleted) {
			s.log.Error("the store has lost this app's data: its messages and schedules are gone; going on with the signing keys known at start", "app", name)
		}
		return err
	}
	return a
}

// Store returns the store that holds the app.
func (a *App) Store() *Store {
	return a.store
}

// Removed reports whether this node has stopped serving the app.
func (a *App) Removed() bool {
	return a.removed.Load()
}

// Local is a value that a subject keeps for each app, on this node.
type Local[T any] struct {
	New func(*App) T
}

// Of returns the app's value, making it on first use.
func (l *Local[T]) Of(a *App) T {
	value, known := a.locals.Load(l)
	if !known {
		value, _ = a.locals.LoadOrStore(l, l.New(a))
	}
	return value.(T)
}

// Shared is a value that a subject keeps once for all of a store's apps, on this node.
type Shared[T any] struct {
	_ byte // so that each has an address of its own
}

// Of returns the store's value, which starts as zero.
func (sh *Shared[T]) Of(s *Store) *T {
	value, known := s.shared.Load(sh)
	if !known {
		value, _ = s.shared.LoadOrStore(sh, new(T))
	}
	return value.(*T)
}
