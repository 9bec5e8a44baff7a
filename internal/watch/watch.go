// Package watch reports the server's own trouble to ALERT_URL. It sends each notice
// itself, as the store may be what is broken.
//
// The node that holds a lock looks at everything, and keeps in the store what it has
// told, for the next holder. Every node looks at whether it can reach the store.
package watch

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	"github.com/duepost/duepost/delivery/outbound"
	"github.com/duepost/duepost/internal/apps"
	"github.com/duepost/duepost/internal/limits"
	"github.com/duepost/duepost/internal/loop"
	"github.com/duepost/duepost/internal/notice"
	"github.com/duepost/duepost/internal/proxy"
	"github.com/duepost/duepost/internal/redisx"
)

const (
	lockName     = "watch"
	lockLifetime = 8 * time.Second
	troublesKey  = "troubles"
	// patience bounds each check, so that one that hangs does not delay the news of it.
	patience = 3 * time.Second
)

// Options are what a Watcher needs.
type Options struct {
	Store  *apps.Store
	Target notice.Target
	Mailer *notice.Mailer
	Proxy  *proxy.Proxy
	// Node names this node. If it is the same after a restart, the node has its lock back at once.
	Node string
	// Link is the admin's page in the console.
	Link             string
	HistoryRetention time.Duration
	DatabaseIsFull   func() bool
	// Pace is zero except in tests.
	Pace Pace
	Log  *slog.Logger
}

// Watcher watches the server from one node.
type Watcher struct {
	Options
	client *outbound.Client
	// standsBy means that another node had the lock when the store last answered.
	standsBy atomic.Bool

	storeDown trouble
	// troubles are by event, and nil until they have been read under the lock.
	troubles map[string]*trouble
	unsaved  bool
	history  historyLooks

	retryAt   time.Time
	retryWait time.Duration
}

// New returns a watcher that is not yet running.
func New(options Options) *Watcher {
	w := &Watcher{Options: options}
	w.Pace = cmp.Or(w.Pace, defaultPace)
	w.history.reaches.New = func(*apps.App) *appReach { return new(appReach) }
	w.client, _ = outbound.NewClients(w.Proxy, nil, nil) // no guard: the operator chose the URL
	return w
}

// Run blocks until ctx ends.
func (w *Watcher) Run(ctx context.Context) {
	defer w.client.Close()
	w.keepLock(ctx)
	var locking sync.WaitGroup
	locking.Go(func() { // apart, as a notice can take longer to send than the lock lasts
		for loop.Sleep(ctx, w.Pace.Look) {
			w.keepLock(ctx)
		}
	})
	for loop.Sleep(ctx, w.Pace.Look) {
		w.round(ctx)
	}
	locking.Wait()

	leaving, cancel := context.WithTimeout(context.WithoutCancel(ctx), time.Second)
	defer cancel()
	w.save(leaving)
	_, _ = limits.Release(leaving, w.Store.Server(), limits.Lock{Name: lockName, Token: w.Node}) // or else it lapses
}

func (w *Watcher) keepLock(ctx context.Context) {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	lock := limits.Lock{Name: lockName, Token: w.Node}
	holder, err := limits.Share(ctx, w.Store.Server(), lock, lockLifetime)
	if err != nil {
		return
	}
	if w.standsBy.Store(holder != w.Node); holder == w.Node {
		_, _ = limits.Extend(ctx, w.Store.Server(), lock, lockLifetime) // a lapse shows at the next turn
	}
}

func (w *Watcher) round(ctx context.Context) {
	down, _ := look(ctx, w.lookAtStore)
	if ctx.Err() != nil {
		return
	}
	standsBy, settle := w.standsBy.Load(), w.Pace.Settle
	if standsBy {
		settle, w.troubles, w.unsaved = w.Pace.Standby, nil, false
	}
	w.storeDown.see(down, time.Now(), settle)
	w.tell(ctx, storeDown, &w.storeDown)
	if standsBy || down != (finding{}) || w.load(ctx) != nil {
		return
	}

	for _, check := range w.checks() {
		if w.troubles[check.event] == nil {
			w.troubles[check.event] = new(trouble)
		}
		t := w.troubles[check.event]
		if found, err := look(ctx, check.look); err == nil && ctx.Err() == nil {
			t.see(found, time.Now(), settle)
		}
		w.unsaved = w.tell(ctx, check.event, t) || w.unsaved
	}
	w.save(ctx)
}

func look(ctx context.Context, at func(context.Context) (finding, error)) (finding, error) {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	return at(ctx)
}

func (w *Watcher) load(ctx context.Context) error {
	if w.troubles != nil {
		return nil
	}
	server := w.Store.Server()
	stored, err := server.Do(ctx, "GET", server.Key(troublesKey)).Text()
	if err != nil && !errors.Is(err, redisx.ErrNotFound) {
		return err
	}
	w.troubles = map[string]*trouble{}
	_ = json.Unmarshal([]byte(stored), &w.troubles) // what cannot be read is told again
	return nil
}

func (w *Watcher) save(ctx context.Context) {
	if w.unsaved {
		server := w.Store.Server()
		encoded, _ := json.Marshal(w.troubles) // of texts and times only
		w.unsaved = server.Do(ctx, "SET", server.Key(troublesKey), encoded).Err() != nil
	}
}
