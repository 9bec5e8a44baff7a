package apps

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strconv"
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
	info   redisx.Info
}

// Usage estimates the bytes that an app holds.
type Usage struct {
	Pending int64 `json:"pending"`
	Dead    int64 `json:"dead"`
	Topics  int64 `json:"topics"`
	Values  int64 `json:"values"`
	History int64 `json:"history"`
	Config  int64 `json:"config"` // schedules and URL groups
}

// Counted is what counts against the quota StoreBytes. History gives way instead.
func (u Usage) Counted() int64 {
	return u.Pending + u.Dead + u.Topics + u.Values + u.Config
}

// AppUsage is an app on a Primary.
type AppUsage struct {
	App *App
	Usage
	// Unsafe says why a message stored now could be lost, if it could.
	Unsafe error
}

// ReadPrimary asks a server how full it is. SetApps completes the answer.
func (s *Store) ReadPrimary(ctx context.Context, server redisx.Server) (*Primary, error) {
	ctx, cancel := context.WithTimeout(ctx, redisx.CallTimeout)
	defer cancel()
	info, err := redisx.ReadInfo(ctx, server)
	if err == nil {
		err = info.Or(s.stated).CheckSized() // rather than trim all history to fit into nothing
	}
	if err != nil {
		return nil, s.pool.Classify(err)
	}
	p := &Primary{LogBytes: info.Number("aof_current_size"), BufferBytes: info.Number("mem_clients_normal"), client: server, info: info}
	p.UsedMemory, p.MaxMemory = info.Memory()
	return p, nil
}

// SetApps says which apps are on the primary, and what each holds.
func (p *Primary) SetApps(apps []*App, usageOf func(*App) Usage) {
	p.Apps = make([]AppUsage, len(apps))
	unsafe := map[int]error{} // by the replicas needed, which is all that differs
	isHidden := p.info["used_memory"] == ""
	for i, app := range apps {
		if _, known := unsafe[app.MinReplicas]; !known {
			unsafe[app.MinReplicas] = app.checkSafe(p.info)
		}
		usage := usageOf(app)
		p.Apps[i] = AppUsage{app, usage, unsafe[app.MinReplicas]}
		if isHidden { // so the apps' own estimates must do
			p.UsedMemory += usage.Pending + usage.Dead + usage.History
		}
	}
}

// Usage returns what the app holds.
func (a *App) Usage(ctx context.Context) (Usage, error) {
	counts, err := a.Do(ctx, "HMGET", a.Key("meta"), "pending_bytes", "dead_bytes", "topics_bytes", "values_bytes", "history_bytes", "config_bytes").Strings()
	if err != nil {
		return Usage{}, err
	}
	count := func(i int) int64 { bytes, _ := strconv.ParseInt(counts[i], 10, 64); return bytes } // zero if it is absent
	return Usage{count(0), count(1), count(2), count(3), count(4), count(5)}, nil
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
	_ = p.client.Do(ctx, "BGREWRITEAOF").Err() // the next sweep shows whether it is still needed
}

// BlockPublishes makes publishing fail with reason, or work again if that is nil. It
// reports whether the app has gone from one to the other.
func (a *App) BlockPublishes(reason error) (changed bool) {
	return a.publishBlock.set(reason)
}

// PublishesBlocked says why the app may add no messages, if so.
func (a *App) PublishesBlocked() error {
	return cmp.Or(a.StoreBlocked(), a.overQuota())
}

// StoreBlocked is PublishesBlocked, leaving the app's quota aside.
func (a *App) StoreBlocked() error {
	err := a.publishBlock.get()
	if err != nil {
		a.CheckOnce() // it may hold less by now
	}
	return err
}

// BlockValues is BlockPublishes for writes that add to the app's durable keys.
func (a *App) BlockValues(reason error) (changed bool) {
	return a.valuesBlock.set(reason)
}

// ValuesBlocked says why the app may add no durable keys, limits or locks, if so.
func (a *App) ValuesBlocked() error {
	return cmp.Or(a.valuesBlock.get(), a.overQuota())
}

type latestError struct {
	latest atomic.Pointer[error]
}

func (e *latestError) set(err error) (changed bool) {
	changed = (e.get() != nil) != (err != nil)
	if changed || err != nil {
		e.latest.Store(new(err))
	}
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
	a.MarkActive()
	if s := a.store; s.writeAllowance.Add(-int64(bytes)) < 0 {
		loop.Wake(s.Filling)
	}
}

// ErrUnsafe means that a write was refused because it could have been lost.
var ErrUnsafe = errors.New("the store cannot keep a message safe")
