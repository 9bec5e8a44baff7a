package faults_test

import (
	"context"
	"encoding/json"
	"errors"
	"net/http"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/duepost/duepost/internal/testkit"
	"github.com/duepost/duepost/internal/testkit/duepost"
	"github.com/duepost/duepost/internal/testkit/ledger"
	"github.com/duepost/duepost/internal/testkit/rig"
)

const (
	fleetSize      = 3
	fleetPace      = 10 * time.Millisecond
	fleetMessages  = 30_000
	fleetRetryWait = 20 * time.Millisecond
)

// nodeHTTP keeps no connections, since nodes come and go.
var nodeHTTP = &http.Client{Transport: &http.Transport{DisableKeepAlives: true}, Timeout: duepost.Patience}

// fleet is the nodes of one app, and the clients that carry on while they are killed.
type fleet struct {
	*ledger.Book

	t           *testing.T
	nodes       []*duepost.Server
	credentials []duepost.Credentials // a copy, since a restart writes the node's own
	turn        atomic.Int64
	kills       int
	// cutOff counts the requests whose node died with them open.
	cutOff atomic.Int64
}

func startFleet(t *testing.T) *fleet {
	t.Helper()
	f, app := &fleet{Book: ledger.NewBook(fleetMessages), t: t}, testkit.App(t)
	for range fleetSize {
		f.nodes = append(f.nodes, serveNode(t, app, testkit.RedisURL(t), nil))
	}
	f.credentials = credentialsOf(f.nodes)
	return f
}

// repeat runs step in the background until it reports false or stop is called.
// A step under way is seen through.
func (f *fleet) repeat(step func() bool) (stop func()) {
	ctx, cancel := context.WithCancel(f.t.Context())
	var running sync.WaitGroup
	running.Go(func() {
		for ctx.Err() == nil {
			if !step() {
				return
			}
		}
	})
	stop = func() { cancel(); running.Wait() }
	f.t.Cleanup(stop)
	return stop
}

// pace calls send with one message number after another.
func (f *fleet) pace(send func(number int) bool) (stop func()) {
	number := -1
	return f.repeat(func() bool {
		time.Sleep(fleetPace)
		number++
		return number < fleetMessages && send(number)
	})
}

// post asks one node after another until one answers. It returns the number of
// tries, or 0 if the request was refused or the test has ended.
func (f *fleet) post(path string, header rig.Header, body, reply any) (tries int) {
	for tries = 1; f.t.Context().Err() == nil; tries++ {
		err := postJSON(f.t.Context(), f.credentials[f.turn.Add(1)%fleetSize], path, header, body, reply)
		switch {
		case err == nil:
			return tries
		case errors.Is(err, ledger.ErrStoreAway): // stalled by a busy machine
		case !errors.Is(err, ledger.ErrNodeAway):
			f.t.Errorf("POST %s: %v", path, err)
			return 0
		case !errors.Is(err, syscall.ECONNREFUSED):
			f.cutOff.Add(1)
		}
		time.Sleep(fleetRetryWait)
	}
	return 0
}

func postJSON(ctx context.Context, node duepost.Credentials, path string, header rig.Header, body, reply any) error {
	content, err := json.Marshal(body)
	if err != nil {
		return err
	}
	return ledger.Call(ctx, nodeHTTP, node, http.MethodPost, path, header, content, reply)
}

// killNodes kills and restarts the nodes in turn, two at least, and goes on
// until both a producer's retry and an open request have been caught.
func (f *fleet) killNodes() {
	f.t.Helper()
	deadline, cutOff := time.Now().Add(duepost.Patience), f.cutOff.Load()
	for kills := 0; kills < 2 || f.cutOff.Load() == cutOff || f.Report().Republished == 0; kills++ {
		require.True(f.t, time.Now().Before(deadline), "%d kills cut off no request, or made no producer retry", kills)
		node := f.nodes[f.kills%fleetSize]
		f.kills++
		f.awaitMoreAcknowledged(20)
		node.Kill()
		f.awaitMoreAcknowledged(10)
		node.Restart()
	}
}

func (f *fleet) awaitMoreAcknowledged(count int) {
	f.t.Helper()
	goal := f.Progress().Acknowledged + count
	rig.Await(f.t, "the load to go on", func() bool { return f.Progress().Acknowledged >= goal })
}
