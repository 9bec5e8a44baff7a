package apps

import (
	"context"
	"fmt"
	"math"
	"sync"
	"sync/atomic"

	"github.com/duepost/duepost/internal/message"
	"github.com/duepost/duepost/internal/redisx"
	"github.com/duepost/duepost/signing"
)

// App is one tenant's part of the store. All its keys share a hash tag, so each
// of its scripts is atomic on Cluster too, and none can reach another app.
type App struct {
	*redisx.Keyspace
	store    *Store
	seedKeys Keys
	locals   sync.Map

	// While set, these say why the app may add no messages, or no keys and values.
	publishBlock, valuesBlock latestError
	// The room for responses, and those on their way to the store.
	responseBytes, unrecordedBytes atomic.Int64

	// Signals say that another look is worth it. Each has one listener.
	Signals Signals
}

func appPrefix(name string) string {
	return "duepost:{" + name + "}:"
}

func newApp(s *Store, name string, seedKeys Keys) *App {
	a := &App{Keyspace: s.pool.Keyspace(name, appPrefix(name)), store: s, seedKeys: seedKeys.orRandom(), Signals: newSignals()}
	a.responseBytes.Store(math.MaxInt64)
	a.OnEmpty = func(ctx context.Context) error {
		s.log.Error("the store has lost this app's data: its messages and schedules are gone; going on with the signing keys known at start", "app", name)
		return a.setUp(ctx)
	}
	return a
}

func (a *App) setUp(ctx context.Context) error {
	var found int
	seed := a.seedKeys.stored()
	seed.Redaction = message.RedactionKey(signing.NewKey())
	if err := a.RunScript(ctx, setUpAppScript, seed, &found); err != nil {
		return err
	}
	if found > redisx.Format {
		return fmt.Errorf("its data is in format %d and this duepost reads up to format %d: upgrade duepost", found, redisx.Format)
	}
	return nil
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
