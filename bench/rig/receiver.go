package rig

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"strconv"
	"sync"
	"sync/atomic"
	"time"

	"github.com/duepost/duepost/bench/orders"
	"github.com/duepost/duepost/signing"
)

// Paths at which a receiver does not answer at once.
const (
	SlowPath    = "/slow" // after 200 ms
	HangingPath = "/hang" // never
)

// FailingPath is answered with a 500. A message for it has no retries, and so becomes a dead letter.
const FailingPath = "/fail"

const (
	slowAnswer  = 200 * time.Millisecond
	verifyEvery = 64
)

var (
	answer  = []byte("HTTP/1.1 200 OK\r\nContent-Length: 0\r\n\r\n")
	failure = []byte("HTTP/1.1 500 Internal Server Error\r\nContent-Length: 12\r\n\r\nout of order")
)

// Receiver is a destination host. It notes when each message arrives, and
// fails the run if one comes twice, unsigned or unasked for.
type Receiver struct {
	origin      string
	listener    net.Listener
	ctx         context.Context // ends with the first fault, or at Close
	fail        context.CancelCauseFunc
	hung        atomic.Int64
	connections atomic.Int64 // over HTTPS

	mu      sync.Mutex
	first   int // the number of the message at arrived[0]
	arrived []time.Time
	missing int
	done    chan struct{}
}

// NewReceiver listens on a port of its own, which makes it a host of its own.
func NewReceiver() (*Receiver, error) {
	r, err := listen("http")
	if err == nil {
		go acceptEach(r.listener, r.fail, r.serve)
	}
	return r, err
}

func listen(scheme string) (*Receiver, error) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return nil, err
	}
	r := &Receiver{origin: scheme + "://" + listener.Addr().String(), listener: listener}
	r.ctx, r.fail = context.WithCancelCause(context.Background())
	return r, nil
}

// Close drops every connection.
func (r *Receiver) Close() {
	r.fail(net.ErrClosed)
	_ = r.listener.Close()
}

// Hung counts the requests that have come to [HangingPath].
func (r *Receiver) Hung() int {
	return int(r.hung.Load())
}

func (r *Receiver) fault() error {
	return context.Cause(r.ctx)
}

func (r *Receiver) serve(w *wire) {
	defer w.Close()
	defer context.AfterFunc(r.ctx, func() { _ = w.Close() })()

	for w.next() == nil {
		if string(w.secondWord) == HangingPath {
			r.hung.Add(1)
			_, _ = io.Copy(io.Discard, w)
			return
		}
		if err := r.take(w, time.Now()); err != nil {
			r.fail(err)
			return
		}
		reply := answer
		switch string(w.secondWord) {
		case SlowPath:
			time.Sleep(slowAnswer)
		case FailingPath:
			reply = failure
		}
		if _, err := w.Write(reply); err != nil {
			return
		}
	}
}

func (r *Receiver) take(w *wire, now time.Time) error {
	if place, isWebhook := bytes.CutPrefix(w.secondWord, []byte(endpointPath)); isWebhook {
		return r.takeWebhook(w, place, now)
	}
	digits := bytes.TrimPrefix(w.body, []byte(orders.Prefix))
	number, err := strconv.Atoi(string(digits[:min(numberWidth, len(digits))]))
	if err != nil {
		return errors.New("a body arrived that was never published")
	}
	if len(w.signature) == 0 {
		return fmt.Errorf("message %d arrived unsigned", number)
	}
	if number%verifyEvery == 0 {
		if err := signing.Verify(keys, string(w.signature), r.origin+string(w.secondWord), w.body, now); err != nil {
			return fmt.Errorf("message %d: %w", number, err)
		}
	}
	return r.note(number, now)
}

func (r *Receiver) note(number int, now time.Time) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	i := number - r.first
	if i < 0 || i >= len(r.arrived) || !r.arrived[i].IsZero() {
		return fmt.Errorf("message %d arrived twice, or long before it was due", number)
	}
	r.arrived[i] = now
	if r.missing--; r.missing == 0 {
		close(r.done)
	}
	return nil
}

// expect admits count messages, numbered from first.
func (r *Receiver) expect(first, count int) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.first, r.arrived, r.missing, r.done = first, make([]time.Time, count), count, make(chan struct{})
}

// await returns the time at which each expected message arrived.
func (r *Receiver) await(ctx context.Context) ([]time.Time, error) {
	select {
	case <-r.done:
		return r.arrived, r.fault()
	case <-r.ctx.Done():
		return nil, r.fault()
	case <-ctx.Done():
		return nil, ctx.Err()
	case <-time.After(patience):
		r.mu.Lock()
		defer r.mu.Unlock()
		return nil, fmt.Errorf("%d of %d messages had not arrived after %s", r.missing, len(r.arrived), patience)
	}
}
