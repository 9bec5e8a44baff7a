// Package ledger puts duepost under load and keeps account of every message, so
// that a test can inject faults and then ask which promises held:
//
//	load := ledger.Start(t, ledger.Options{Nodes: credentials, Messages: 2000, Rate: 200})
//	end := load.Fault()
//	node.Restart()
//	end()
//	load.Settle().RequireClean(t)
package ledger

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"sync/atomic"
	"testing"
	"time"

	standardwebhooks "github.com/standard-webhooks/standard-webhooks/libraries/go"
	"github.com/stretchr/testify/require"

	"github.com/duepost/duepost/internal/testkit/duepost"
)

const pollInterval = 50 * time.Millisecond

// Options describe a load.
type Options struct {
	// Nodes serve one app, which nothing else uses, and may deliver to loopback.
	Nodes []duepost.Credentials
	// Messages is how many to publish, unless StopPublishing comes first.
	Messages int
	// Rate is the pace in messages a second. The load catches up after an outage.
	Rate int
	// Seed decides which message is of which kind.
	Seed uint64
	// Mix is the share of each kind. The zero Mix has some of all.
	Mix Mix
	// Requests is three single publishes and a batch, unless it is set. For webhooks,
	// the nodes must allow endpoints on loopback.
	Requests Requests
	// BatchSize is 10 unless it is set.
	BatchSize int
	// LargeBatchEvery, if set, has that many messages include one batch of LargeBatchSize,
	// which comes on top of Rate.
	LargeBatchEvery, LargeBatchSize int
	// MaxBacklog, if set, has the load wait while more messages than that are outstanding.
	MaxBacklog int
	// Hold is how long the receiver keeps open a request that is under no limit, so
	// that faults find some in flight.
	Hold time.Duration
	// CheckLogs has Settle wait for the database to catch up, and then judge the logs
	// and the dead letters. The nodes must keep all history, and the store lose no write.
	CheckLogs bool
}

// Ledger is a running load, its receiver, and the Book that both write in.
type Ledger struct {
	*Book

	t         testing.TB
	options   Options
	client    *http.Client
	withdrawn []atomic.Bool // by node

	origin     string // the receiver's
	sourcePath string
	verifiers  [endpoints]*standardwebhooks.Webhook

	stopPacing context.CancelFunc
	published  chan struct{}
}

// Start begins to publish in the background. Everything stops when the test ends.
func Start(t testing.TB, options Options) *Ledger {
	t.Helper()
	require.True(t, len(options.Nodes) > 0 && options.Messages > 0 && options.Rate > 0, "a load needs Nodes, Messages and Rate")
	require.True(t, options.CheckLogs || options.Mix.FailAlways == 0, "only CheckLogs judges dead letters")
	options.Mix = cmp.Or(options.Mix, Mix{Plain: 60, Delayed: 10, Queued: 10, FlowControlled: 10, FailOnce: 10})
	options.Requests = cmp.Or(options.Requests, Requests{Single: 3, Batch: 1})
	options.BatchSize = cmp.Or(options.BatchSize, 10)
	options.MaxBacklog = cmp.Or(options.MaxBacklog, options.Messages)

	l := &Ledger{
		Book: NewBook(options.Messages), t: t, options: options, withdrawn: make([]atomic.Bool, len(options.Nodes)), published: make(chan struct{}),
		client: &http.Client{Timeout: requestTimeout, Transport: &http.Transport{MaxIdleConnsPerHost: publishers}},
	}
	receiver := httptest.NewUnstartedServer(http.HandlerFunc(l.receive))
	t.Cleanup(func() {
		l.client.CloseIdleConnections()
		receiver.CloseClientConnections()
		receiver.Close()
	})
	l.origin = "http://" + receiver.Listener.Addr().String()
	if options.Requests.Webhook > 0 {
		l.createCustomer()
	}
	if options.Requests.SourceEvent > 0 {
		l.createSource()
	}
	receiver.Start()

	pacing, stopPacing := context.WithCancel(t.Context())
	l.stopPacing = stopPacing
	go func() {
		defer close(l.published)
		l.generate(t.Context(), pacing)
	}()
	t.Cleanup(func() { <-l.published })
	return l
}

// Publishing reports whether messages remain to be published.
func (l *Ledger) Publishing() bool {
	select {
	case <-l.published:
		return false
	default:
		return true
	}
}

// StopPublishing ends the load early. Publishes under way are seen through.
func (l *Ledger) StopPublishing() { l.stopPacing() }

// Withdraw sends one node no new request, as a load balancer would, until restore is called.
func (l *Ledger) Withdraw(node int) (restore func()) {
	l.withdrawn[node].Store(true)
	return func() { l.withdrawn[node].Store(false) }
}

// AwaitDelivered waits until count more messages have been delivered than when it was called.
func (l *Ledger) AwaitDelivered(count int) {
	l.t.Helper()
	goal := l.Progress().Delivered + count
	require.Eventually(l.t, func() bool { return l.Progress().Delivered >= goal }, duepost.Patience, pollInterval,
		"%d more messages should have been delivered", count)
}

// Settle waits for the load to end, for its messages to arrive and for the store
// to be at rest, and then reports. It gives up once nothing has moved for
// duepost.Patience. At least one node must be running.
func (l *Ledger) Settle() Report {
	<-l.published
	left := l.unsettled()
	for deadline := time.Now().Add(duepost.Patience); left != nil && time.Now().Before(deadline); {
		time.Sleep(pollInterval)
		before := left
		if left = l.unsettled(); left != nil && !errors.Is(left, errUnavailable) && left.Error() != before.Error() {
			deadline = time.Now().Add(duepost.Patience)
		}
	}
	if left == nil && l.options.CheckLogs {
		l.checkLogs()
	} else if left != nil {
		if err := l.leftovers(); err != nil {
			l.Violate(LeftBehind, "%v", err)
		}
	}
	return l.reportWithLogs()
}

// unsettled describes what is still under way.
func (l *Ledger) unsettled() error {
	if outstanding := l.Progress().Outstanding; outstanding > 0 {
		return fmt.Errorf("%d messages are outstanding", outstanding)
	}
	return l.leftovers()
}
