// Package delivery makes the requests: it claims ready messages, signs and
// sends them, judges the answers and records them.
package delivery

import (
	"context"
	"log/slog"
	"sync"
	"time"

	"github.com/duepost/duepost/delivery/authn"
	"github.com/duepost/duepost/delivery/outbound"
	"github.com/duepost/duepost/internal/apps"
	"github.com/duepost/duepost/internal/budget"
	"github.com/duepost/duepost/internal/loop"
	"github.com/duepost/duepost/internal/notice"
	"github.com/duepost/duepost/internal/queue"
	"github.com/duepost/duepost/internal/tracing"
)

// What one node may have in flight, over all apps.
const (
	MaxOpenRequests = 4096
	MaxOpenBytes    = 256 << 20
)

// A body that is built as it is sent has no size when it is claimed, so a host
// that hangs cannot be rationed by it. Such bodies get only a part of the node.
const (
	maxBuiltBytes  = MaxOpenBytes / 2
	maxBuiltPerApp = MaxOpenBytes / 4
)

// recordingGrace is how long a stopping worker keeps trying to record outcomes.
// What it cannot record comes back when its lease expires.
const recordingGrace = 3 * time.Second

// Options are what a Worker needs.
type Options struct {
	Store *apps.Store
	// Client reaches the app's own URLs, and CustomerClient its customers' endpoints.
	Client, CustomerClient *outbound.Client
	// Mailer sends the notices that go by mail. It is nil without SMTP_URL.
	Mailer *notice.Mailer
	Owner  Owner
	Tracer *tracing.Tracer
	// Grace is how long open requests may go on once the worker is told to stop.
	Grace time.Duration
	Log   *slog.Logger
}

// Worker delivers the messages of every app, within one node's capacity.
type Worker struct {
	client, customerClient *outbound.Client

	store  *apps.Store
	mailer *notice.Mailer
	owner  Owner
	tracer *tracing.Tracer
	grace  time.Duration
	log    *slog.Logger

	inbox              *queue.Inbox
	bytes              *budget.Budget
	goroutines         *goroutines
	senders            apps.Local[*sender]
	claiming, renewing *apps.Job
}

// NewWorker returns a worker that is not yet running.
func NewWorker(options Options) *Worker {
	w := &Worker{
		client: options.Client, customerClient: options.CustomerClient, owner: options.Owner, tracer: options.Tracer, grace: options.Grace, log: options.Log,
		store: options.Store, mailer: options.Mailer, inbox: queue.InboxOf(options.Store), bytes: budget.New(MaxOpenBytes), goroutines: newGoroutines(),
	}
	built := w.bytes.Share(maxBuiltBytes)
	w.senders.New = func(app *apps.App) *sender {
		return &sender{
			Worker: w, app: app, authn: authn.NewClient(app, w.client),
			built: built.Share(maxBuiltPerApp), aborts: map[queue.Lease]context.CancelFunc{},
		}
	}
	w.claiming = apps.NewJob(func(ctx context.Context, app *apps.App) (time.Duration, error) { return w.senders.Of(app).claim(ctx) })
	// Renewals wait behind no other job, and go on for an app that has been removed.
	w.renewing = loop.NewJob(func(ctx context.Context, app *apps.App) (time.Duration, error) { return w.senders.Of(app).renew(ctx) })
	options.Store.OnNotice(apps.Ready, w.claiming)
	options.Store.OnNotice(apps.Cancel, w.renewing)
	return w
}

// Run delivers until ctx ends. Then it claims no more, gives open requests the
// grace period, and hands back the rest for another node to take at once.
func (w *Worker) Run(ctx context.Context) {
	sending, stopSending := outlive(ctx, w.grace)
	defer stopSending()
	recording, stopRecording := outlive(sending, recordingGrace)
	defer stopRecording()

	batches := w.inbox.Open(queue.Load{Requests: MaxOpenRequests, Bytes: MaxOpenBytes}, w.bytes)
	var running sync.WaitGroup
	running.Go(func() { w.renewing.Run(recording) })
	running.Go(func() { w.claiming.Run(ctx) })
	context.AfterFunc(ctx, w.inbox.Close)

	for batch := range batches {
		s := w.senders.Of(batch.App)
		for i := range batch.Claims {
			s.start(sending, recording, &batch.Claims[i])
		}
		w.renewing.After(batch.App, renewInterval)
		w.claiming.After(batch.App, batch.Wait)
	}
	w.goroutines.close()
	stopRecording()
	running.Wait()
	for _, app := range w.store.Apps() {
		w.senders.Of(app).authn.Close()
	}
}

// Stalled reports whether claiming has stopped making progress.
func (w *Worker) Stalled() bool {
	return w.claiming.Stalled()
}

// outlive returns a context that ends some time after parent does.
func outlive(parent context.Context, by time.Duration) (context.Context, context.CancelFunc) {
	ctx, cancel := context.WithCancel(context.WithoutCancel(parent))
	context.AfterFunc(parent, func() {
		select {
		case <-time.After(by):
			cancel()
		case <-ctx.Done():
		}
	})
	return ctx, cancel
}
