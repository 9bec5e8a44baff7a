// Package rig runs one contender on a fresh Redis, between a load generator
// and a receiver. Everything is on loopback.
package rig

import (
	"context"
	"crypto/rand"
	"crypto/tls"
	"errors"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"sync/atomic"
	"time"

	"github.com/duepost/duepost/internal/database"
	"github.com/duepost/duepost/signing"
)

var (
	token = rand.Text() + rand.Text()
	keys  = signing.Keys{Current: signing.NewKey(), Next: signing.NewKey()}
)

// Rig is a running contender and what surrounds it.
type Rig struct {
	Redis    *Redis
	Receiver *Receiver
	Database *database.DB // nil if the contender has none

	kind        Contender
	settings    []string
	postgres    postgres
	due         progress        // what Deliver has left for the database
	certificate tls.Certificate // which the contender trusts
	addr        string
	dir         string
	contender   *process
	callers     []*Caller
	published   int // numbers the next message
}

// Start returns once the contender is healthy. Its files go under parent.
func Start(ctx context.Context, parent string, c Contender, fsync Fsync) (*Rig, error) {
	r := &Rig{kind: c}
	if err := r.start(ctx, parent, fsync); err != nil {
		return nil, r.Close(fmt.Errorf("start: %w", err))
	}
	return r, nil
}

func (r *Rig) start(ctx context.Context, parent string, fsync Fsync) (err error) {
	if r.dir, err = os.MkdirTemp(parent, "duepost-bench-"); err != nil {
		return err
	}
	if r.Redis, err = startRedis(ctx, r.dir, fsync); err != nil {
		return err
	}
	if r.Receiver, err = NewReceiver(); err != nil {
		return err
	}
	if r.certificate, err = makeCertificate(filepath.Join(r.dir, certificateFile)); err != nil {
		return err
	}
	if r.addr, err = freeAddr(); err != nil {
		return err
	}
	if err = r.openDatabase(ctx, parent); err != nil {
		return err
	}
	return r.launch(ctx, "bench:"+token)
}

func (r *Rig) launch(ctx context.Context, tokens string) error {
	command, err := r.kind.command()
	if err != nil {
		return err
	}
	r.contender, err = startProcess(r.dir, command, append(r.settings,
		"LISTEN_ADDR="+r.addr,
		"REDIS_URL=redis://"+r.Redis.addr,
		"HTTP_TOKENS="+tokens,
		"SIGNING_KEYS=bench:"+keys.Current+":"+keys.Next,
		"ALLOW_DESTINATIONS=127.0.0.1",
		"ALLOW_ENDPOINTS=127.0.0.1",
		"SSL_CERT_FILE="+certificateFile,
		"NODE_EXTRA_CA_CERTS="+certificateFile,
	)...)
	if err != nil {
		return err
	}
	return r.contender.await(ctx, r.healthy)
}

func (r *Rig) healthy() bool {
	client := http.Client{Timeout: 5 * time.Second}
	response, err := client.Get("http://" + r.addr + "/healthz")
	if err != nil {
		return false
	}
	defer response.Body.Close()
	return response.StatusCode == http.StatusOK
}

// Close stops everything. It returns the run's error, or else any fault that
// the receiver saw late, with the end of the contender's log.
func (r *Rig) Close(err error) error {
	if r.Receiver != nil {
		if err == nil {
			err = r.Receiver.fault()
		}
		r.Receiver.Close()
	}
	r.closeCallers()
	if r.contender != nil {
		if err != nil {
			err = r.contender.explain(err)
		}
		r.contender.stop()
	}
	if r.Redis != nil {
		r.Redis.stop()
	}
	return errors.Join(err, r.closeDatabase(), os.RemoveAll(r.dir))
}

func (r *Rig) closeCallers() {
	for _, caller := range r.callers {
		_ = caller.wire.Close()
	}
	r.callers = nil
}

// CPU is processor time in seconds.
type CPU struct{ Redis, Contender float64 }

// CPUDuring returns the processor time used while work ran.
func (r *Rig) CPUDuring(ctx context.Context, work func() error) (CPU, error) {
	before, err := r.cpu(ctx)
	if err != nil {
		return CPU{}, err
	}
	if err := work(); err != nil {
		return CPU{}, err
	}
	after, err := r.cpu(ctx)
	return CPU{after.Redis - before.Redis, after.Contender - before.Contender}, err
}

func (r *Rig) cpu(ctx context.Context) (CPU, error) {
	times, err := r.contender.usage.TimesWithContext(ctx)
	if err != nil {
		return CPU{}, fmt.Errorf("read CPU time: %w", err)
	}
	redis, err := r.Redis.sum(ctx, "cpu", "used_cpu_user", "used_cpu_sys")
	return CPU{redis, times.User + times.System}, err
}

// WatchRSS samples the contender's resident memory until ctx ends. The function
// it returns gives the most bytes seen so far.
func (r *Rig) WatchRSS(ctx context.Context) func() uint64 {
	var peak atomic.Uint64
	go func() {
		for ctx.Err() == nil {
			if memory, err := r.contender.usage.MemoryInfo(); err == nil {
				peak.Store(max(peak.Load(), memory.RSS))
			}
			time.Sleep(50 * time.Millisecond)
		}
	}()
	return peak.Load
}

// Sleep waits for d, or until ctx ends.
func Sleep(ctx context.Context, d time.Duration) error {
	select {
	case <-time.After(d):
		return nil
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}
