package apps

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"sync"
	"sync/atomic"

	"github.com/duepost/duepost/internal/loop"
	"github.com/duepost/duepost/internal/redisx"
)

// Primary is one Redis server and the apps on it.
type Primary struct {
	UsedMemory int64
	// BufferBytes is the part of that which connections hold for the moment.
	BufferBytes int64
	// MaxMemory is the server's limit, or its machine's memory if it has none.
	MaxMemory int64
	// LogBytes is the size of the append-only file.
	LogBytes int64
	Apps     []AppUsage

	client redisx.Server
}

// Usage estimates the bytes that an app holds.
type Usage struct {
	Pending int64
	Dead    int64
	History int64
}

// AppUsage is an app on a Primary.
type AppUsage struct {
	App *App
	Usage
	// Unsafe says why a message stored now could be lost, if it could.
	Unsafe error
}

// ReadMemory looks at every primary that holds an app. Apps whose primary does not
// answer are returned apart, each with the error.
func (s *Store) ReadMemory(ctx context.Context) (primaries []*Primary, unreachable map[*App]error) {
	ctx, cancel := context.WithTimeout(ctx, redisx.CallTimeout)
	defer cancel()

	unreachable = map[*App]error{}
	appsOn := map[redisx.Server][]*App{}
	for _, app := range s.apps {
		if client, err := app.Primary(ctx); err != nil {
			unreachable[app] = err
		} else {
			appsOn[client] = append(appsOn[client], app)
		}
	}

	// Side by side, so that a primary that hangs does not use up the others' time.
	var mu sync.Mutex
	var surveys sync.WaitGroup
	for client, apps := range appsOn {
		surveys.Go(func() {
			primary, err := s.readMemory(ctx, client, apps)
			mu.Lock()
			defer mu.Unlock()
			if err == nil {
				primaries = append(primaries, primary)
				return
			}
			for _, app := range apps {
				unreachable[app] = s.pool.Classify(err)
			}
		})
	}
	surveys.Wait()
	return primaries, unreachable
}

func (s *Store) readMemory(ctx context.Context, client redisx.Server, apps []*App) (*Primary, error) {
	info, err := redisx.ReadInfo(ctx, client)
	if err != nil {
		return nil, err
	}
	info = info.Or(s.stated)
	if err := info.CheckSized(); err != nil {
		return nil, err // rather than trim all history to fit into nothing
	}
	primary := &Primary{LogBytes: info.Number("aof_current_size"), Apps: make([]AppUsage, len(apps)), client: client}
	primary.UsedMemory, primary.MaxMemory = info.Memory()
	primary.BufferBytes = info.Number("mem_clients_normal")
	for i, app := range apps {
		tenant := &primary.Apps[i]
		tenant.App, tenant.Unsafe = app, app.checkSafe(info)
		if tenant.Usage, err = app.Usage(ctx); err != nil && !errors.Is(err, redisx.ErrDamaged) {
			return nil, err // but not for one app's damage, or all would be refused
		}
		if info["used_memory"] == "" { // hidden, so the apps' own estimates must do
			primary.UsedMemory += tenant.Pending + tenant.Dead + tenant.History
		}
		_ = app.noteReplicas(ctx, info) // the next survey tries again
	}
	return primary, nil
}

// Usage returns what the app holds.
func (a *App) Usage(ctx context.Context) (Usage, error) {
	counts, err := a.Do(ctx, "HMGET", a.Key("meta"), "pending_bytes", "dead_bytes", "history_bytes").Strings()
	if err != nil {
		return Usage{}, err
	}
	count := func(i int) int64 { bytes, _ := strconv.ParseInt(counts[i], 10, 64); return bytes } // zero if it is absent
	return Usage{count(0), count(1), count(2)}, nil
}

// checkSafe repeats the checks of start-up, as a failover or an operator can
// change the answers.
func (a *App) checkSafe(info redisx.Info) error {
	if err := info.CheckDurable(a.store.allowNoAOF); err != nil {
		return fmt.Errorf("%w: %w", ErrUnsafe, err)
	}
	if err := CheckReplicas(a.store.minReplicas, info.OnlineReplicas(), a.MinReplicas); err != nil {
		return fmt.Errorf("%w: %w", ErrUnsafe, err)
	}
	return nil
}

// CompactLog starts a rewrite of the append-only file, unless one is under way.
func (p *Primary) CompactLog(ctx context.Context) {
	_ = p.client.Do(ctx, "BGREWRITEAOF").Err() // the next survey shows whether it is still needed
}

// BlockPublishes makes publishing fail with reason, or work again if that is nil. It
// reports whether the app has gone from one to the other.
func (a *App) BlockPublishes(reason error) (changed bool) {
	return a.publishBlock.set(reason)
}

// PublishesBlocked says why the app may add no messages, if so.
func (a *App) PublishesBlocked() error {
	return a.publishBlock.get()
}

// BlockValues is Refuse for writes that add to the app's durable keys.
func (a *App) BlockValues(reason error) (changed bool) {
	return a.valuesBlock.set(reason)
}

// ValuesBlocked says why the app may add no durable keys, limits or locks, if so.
func (a *App) ValuesBlocked() error {
	return a.valuesBlock.get()
}

type latestError struct {
	latest atomic.Pointer[error]
}

func (e *latestError) set(err error) (changed bool) {
	changed = (e.get() != nil) != (err != nil)
	e.latest.Store(&err)
	return changed
}

func (e *latestError) get() error {
	if err := e.latest.Load(); err != nil {
		return *err
	}
	return nil
}

// SignalFillingAfter has Filling signalled once this node has published bytes more.
func (s *Store) SignalFillingAfter(bytes int64) {
	s.writeAllowance.Store(bytes)
}

// NoteWrite counts bytes that are about to be stored, so that a burst is noticed in time.
func (a *App) NoteWrite(bytes int) {
	if s := a.store; s.writeAllowance.Add(-int64(bytes)) < 0 {
		loop.Wake(s.Filling)
	}
}

// ErrUnsafe means that a write was refused because it could have been lost.
var ErrUnsafe = errors.New("the store cannot keep a message safe")
