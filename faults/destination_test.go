package faults_test

import (
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"strconv"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/duepost/duepost/internal/testkit"
	"github.com/duepost/duepost/internal/testkit/rig"
)

// The documented caps on open requests.
const (
	openPerPath   = 512
	openPerOrigin = 1024
	openPerNode   = 4096
)

const hangingBacklog = 10_000

func TestHangingHostDelaysNoOther(t *testing.T) {
	t.Parallel()
	const paths = 10
	api := operate(t, serveOn(t, testkit.StartRedis(t).URL()))
	hanging, healthy := rig.NewReceiver(t, rig.Hold(nil)), rig.NewReceiver(t)

	for path := range paths {
		api.publishMany(fmt.Sprintf("%s/%d", hanging.URL, path), hangingBacklog/paths, nil)
	}
	hanging.Await(openPerOrigin * 3 / 4)

	requireFlowing(t, api, healthy.URL)
	assert.LessOrEqual(t, openRequests(t, api, hanging), openPerOrigin)
}

func TestTenHangingHostsLeaveSlotsForAHealthyOne(t *testing.T) {
	t.Parallel()
	api := operate(t, serveOn(t, testkit.StartRedis(t).URL()))
	hanging, healthy := make([]*rig.Receiver, 10), rig.NewReceiver(t)

	for i := range hanging {
		hanging[i] = rig.NewReceiver(t, rig.Hold(nil))
		api.publishMany(hanging[i].URL, hangingBacklog/len(hanging), nil)
	}
	rig.Await(t, "the node to be half full", func() bool { return api.inFlight() >= openPerNode/2 })

	requireFlowing(t, api, healthy.URL)
	assert.Less(t, openRequests(t, api, hanging...), openPerNode)
	for _, host := range hanging {
		assert.NotEmpty(t, host.All(), "a host was never tried")
		assert.LessOrEqual(t, len(host.All()), openPerPath)
	}
}

func TestHangingPathDelaysNoOtherOnItsHost(t *testing.T) {
	t.Parallel()
	api := operate(t, serveOn(t, testkit.StartRedis(t).URL()))
	host := rig.NewReceiver(t, func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/hangs" {
			rig.Hold(nil)(w, r)
		}
	})

	api.publishMany(host.URL+"/hangs", hangingBacklog, nil)
	host.Await(openPerPath)

	answered := requireFlowing(t, api, host.URL+"/answers")
	assert.Len(t, host.All(), openPerPath+answered)
	assert.Equal(t, openPerPath, api.inFlight())
}

// requireFlowing requires that new messages to url are delivered, and says how many it sent.
func requireFlowing(t *testing.T, api *operator, url string) int {
	t.Helper()
	ids := api.publishMany(url, 200, nil)
	api.awaitDelivered(len(ids))
	return len(ids)
}

// openRequests counts the requests at hosts that never answer, once all that the
// node has started have reached them.
func openRequests(t *testing.T, api *operator, hanging ...*rig.Receiver) (open int) {
	t.Helper()
	rig.Await(t, "the started requests to arrive", func() bool {
		open = 0
		for _, host := range hanging {
			open += len(host.All())
		}
		return open >= api.inFlight()
	})
	return open
}

func TestRefusingHostIsBackedOffAndItsBacklogResumes(t *testing.T) {
	t.Parallel()
	const refusals, backlog, retries, probes = 20, 500, 30, 3
	api := operate(t, serveOn(t, testkit.StartRedis(t).URL()))
	addr := reservedAddr(t)
	// Without the back-off, these would all be dead letters within a second.
	impatient := rig.Header{"Upstash-Retries": strconv.Itoa(retries), "Upstash-Retry-Delay": "10"}

	since := time.Now()
	ids := api.publishMany("http://"+addr, refusals, impatient)
	rig.Await(t, "the host to refuse them", func() bool { return len(api.logs("ERROR")) >= len(ids) })
	ids = append(ids, api.publishMany("http://"+addr, backlog, impatient)...)
	failures := len(api.logs("ERROR"))
	rig.Await(t, "the host to be probed", func() bool { return len(api.logs("ERROR")) >= failures+probes })
	require.Empty(t, api.read("/v2/dlq").Items("messages"))

	var mu sync.Mutex
	var arrived []string
	var retriesSpent int
	listenOn(t, addr, func(_ http.ResponseWriter, r *http.Request) {
		retried, err := strconv.Atoi(r.Header.Get("Upstash-Retried"))
		assert.NoError(t, err)
		mu.Lock()
		defer mu.Unlock()
		arrived, retriesSpent = append(arrived, r.Header.Get("Upstash-Message-Id")), retriesSpent+retried
	})
	downFor := time.Since(since)

	api.awaitDelivered(len(ids))
	mu.Lock()
	defer mu.Unlock()
	assert.ElementsMatch(t, ids, arrived)
	// The first messages may each have been tried twice as the host was given up on; then one a second.
	assert.LessOrEqual(t, retriesSpent, 2*refusals+int(downFor.Seconds())+probes)
}

// reservedAddr returns an address on which nothing listens yet. A connection that
// outlives its listener keeps the port from being given to anyone else.
func reservedAddr(t *testing.T) string {
	t.Helper()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	defer listener.Close()
	dialled, err := net.Dial("tcp", listener.Addr().String())
	require.NoError(t, err)
	accepted, err := listener.Accept()
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, errors.Join(dialled.Close(), accepted.Close())) })
	return listener.Addr().String()
}

// listenOn starts a host at an address that has so far refused connections.
func listenOn(t *testing.T, addr string, handler http.HandlerFunc) {
	t.Helper()
	listener, err := net.Listen("tcp", addr)
	require.NoError(t, err)
	host := &httptest.Server{Listener: listener, Config: &http.Server{Handler: handler, ReadHeaderTimeout: rig.Patience}}
	host.Start()
	t.Cleanup(host.Close)
}
