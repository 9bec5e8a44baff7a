// Package delivery makes the requests: it claims ready messages, signs and
// sends them, judges the answers and records them.
package delivery

import (
	"context"
	"log/slog"
	"slices"
	"sync"
	"time"

	"github.com/duepost/duepost/delivery/outbound"
	"github.com/duepost/duepost/internal/apps"
	"github.com/duepost/duepost/internal/tracing"
)

// recordingGrace is how long a stopping worker keeps trying to record outcomes.
// What it cannot record comes back when its lease expires.
const recordingGrace = 3 * time.Second

// Options are what a Worker needs.
type Options struct {
	Store  *apps.Store
	Client *outbound.Client
	Owner  Owner
	Tracer *tracing.Tracer
	// Grace is how long open requests may go on once the worker is told to stop.
	Grace time.Duration
	Log   *slog.Logger
}

// Worker delivers the messages of every app, within one node's capacity.
type Worker struct {
	grace    time.Duration
	couriers []*courier
}

// NewWorker returns a worker that is not yet running.
func NewWorker(options Options) *Worker {
	w := &Worker{grace: options.Grace}
	shared := newCapacity()
	for _, app := range options.Store.Apps() {
		w.couriers = append(w.couriers, newCourier(app, shared, options))
	}
	return w
}

// Run delivers until ctx ends. Then it claims no more, gives open requests the
// grace period, and hands back the rest for another node to take at once.
func (w *Worker) Run(ctx context.Context) {
	sending, stopSending := outlive(ctx, w.grace)
	defer stopSending()
	recording, stopRecording := outlive(sending, recordingGrace)
	defer stopRecording()

	var running sync.WaitGroup
	for _, c := range w.couriers {
		running.Go(func() { c.run(ctx, sending, recording) })
	}
	running.Wait()
}

// Stalled reports whether claiming has stopped making progress.
func (w *Worker) Stalled() bool {
	return slices.ContainsFunc(w.couriers, func(c *courier) bool { return c.claiming.Stalled() })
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
