package apps

import (
	"context"
	"sync"
	"sync/atomic"
	"time"

	"github.com/duepost/duepost/internal/loop"
)

// The refusals of an app that is not being served.
var (
	ErrSuspended = Errorf(Forbidden, "this app is suspended: its messages are kept, and the server's admin can resume it")
	ErrDeleted   = Errorf(Forbidden, "this app has been deleted")
)

// Standing is what the registry says of an app.
type Standing struct {
	// Incarnation tells the app from earlier and later ones of its name. An app that
	// HTTP_TOKENS made has none. It cannot change while a node serves the app.
	Incarnation string
	Suspended   bool
	Quotas      Quotas
}

// registry is what a store has been told of the registry.
type registry struct {
	standings sync.Map // by name
	exists    atomic.Pointer[func(ctx context.Context, name, incarnation string) (bool, error)]
}

var registries = Shared[registry]{}

func (s *Store) standingOf(name string) Standing {
	stored, _ := registries.Of(s).standings.Load(name)
	standing, _ := stored.(Standing)
	return standing
}

// SetStanding applies to an app at once if this node serves it. Call it before Add, so
// that the app is never served without it.
func (s *Store) SetStanding(name string, standing Standing) {
	s.changing.Lock()
	defer s.changing.Unlock()
	registries.Of(s).standings.Store(name, standing)
	if app := s.App(name); app != nil {
		app.setStanding(standing)
	}
}

func (a *App) setStanding(standing Standing) {
	a.setQuotas(standing.Quotas)
	if a.suspended.Swap(standing.Suspended) && !standing.Suspended {
		a.MarkActive() // the check finds what fell due meanwhile
	}
}

// Stopped says why nothing may be done for the app's callers or sent to its receivers, if so.
func (a *App) Stopped() error {
	switch {
	case a.Removed():
		return ErrDeleted
	case a.suspended.Load():
		return ErrSuspended
	}
	return nil
}

// ConfirmWith names what asks the registry in the store, rather than this node's copy
// of it, whether an incarnation exists and is not being deleted.
func (s *Store) ConfirmWith(exists func(ctx context.Context, name, incarnation string) (bool, error)) {
	registries.Of(s).exists.Store(&exists)
}

// confirm keeps a node that is behind from bringing a deleted app back.
func (a *App) confirm(ctx context.Context) error {
	exists := registries.Of(a.store).exists.Load()
	if a.Incarnation == "" || exists == nil {
		return nil
	}
	found, err := (*exists)(ctx, a.Name(), a.Incarnation)
	if err == nil && !found {
		return ErrDeleted
	}
	return err
}

// whileServed makes a job's round do nothing for an app that is stopped.
func whileServed(round func(context.Context, *App) (time.Duration, error)) func(context.Context, *App) (time.Duration, error) {
	return func(ctx context.Context, a *App) (time.Duration, error) {
		if a.Stopped() != nil {
			return loop.Never, nil
		}
		return round(ctx, a)
	}
}
