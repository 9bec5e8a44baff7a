package rig

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"net"
	"slices"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"
)

const connections = 64

// Timing says when each message of a load was due and when it arrived.
type Timing struct {
	Start        time.Time
	Due, Arrived []time.Time
}

// Last returns the time of the last arrival.
func (t Timing) Last() time.Time {
	return slices.MaxFunc(t.Arrived, time.Time.Compare)
}

// Rate returns messages a second, from the first publish to the last arrival.
func (t Timing) Rate() float64 {
	return float64(len(t.Arrived)) / t.Last().Sub(t.Start).Seconds()
}

// Deliver publishes a load and waits until all of it has arrived.
func (r *Rig) Deliver(ctx context.Context, load Load) (Timing, error) {
	r.Receiver.expect(r.published, load.Messages)
	if r.due.Finished += int64(load.Messages); load.Path == FailingPath {
		r.due.DeadLetters += int64(load.Messages)
	} else if load.Customer != nil {
		r.due.Finished += int64(load.Messages / FanOut) // each webhook's record
	}
	timing, err := r.generate(ctx, load)
	if err == nil {
		timing.Arrived, err = r.Receiver.await(ctx)
	}
	return timing, err
}

// Publish publishes a load that is meant to wait or to hang.
func (r *Rig) Publish(ctx context.Context, load Load) error {
	_, err := r.generate(ctx, load)
	return err
}

// generate keeps one request open on each connection until the load is accepted.
func (r *Rig) generate(ctx context.Context, load Load) (Timing, error) {
	group, ctx := errgroup.WithContext(ctx)
	var wires []*wire
	for range connections {
		conn, err := net.Dial("tcp", r.addr)
		if err != nil {
			return Timing{}, err
		}
		defer conn.Close()
		context.AfterFunc(ctx, func() { _ = conn.Close() })
		wires = append(wires, newWire(conn))
	}

	g := generator{encoder: r.newEncoder(load), Timing: Timing{Due: make([]time.Time, load.Messages), Start: time.Now()}}
	for _, w := range wires {
		group.Go(func() error { return g.send(w) })
	}
	if err := group.Wait(); err != nil {
		return Timing{}, fmt.Errorf("publish: %w", err)
	}
	return g.Timing, nil
}

type generator struct {
	*encoder
	Timing
	requests atomic.Int64
}

func (g *generator) send(w *wire) error {
	size := max(g.Batch, 1)
	var request []byte
	for {
		turn := int(g.requests.Add(1) - 1)
		first, end := turn*size, min((turn+1)*size, g.Messages)
		if first >= end {
			return nil
		}
		request = g.appendRequest(request[:0], first, end)
		time.Sleep(time.Until(g.Start.Add(time.Duration(turn) * g.Gap)))

		now := time.Now()
		for i := first; i < end; i++ {
			g.Due[i] = now.Add(g.delay(i))
		}
		if err := w.exchange(request, cmp.Or(g.PublishBy, now.Add(patience))); err != nil {
			return err
		}
	}
}

func (w *wire) exchange(request []byte, deadline time.Time) error {
	if err := w.SetDeadline(deadline); err != nil {
		return err
	}
	if _, err := w.Write(request); err != nil {
		return err
	}
	if err := w.next(); err != nil {
		return err
	}
	if !bytes.HasPrefix(w.secondWord, []byte("2")) {
		return fmt.Errorf("status %s: %s", w.secondWord, w.body)
	}
	return nil
}
