package faults_test

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/duepost/duepost/delivery"
	"github.com/duepost/duepost/internal/auth"
	"github.com/duepost/duepost/internal/testkit"
	"github.com/duepost/duepost/internal/testkit/duepost"
	"github.com/duepost/duepost/internal/testkit/rig"
)

// hangingHosts take requests and answer none until they are released.
type hangingHosts struct {
	requests, bytes atomic.Int64
	release         chan struct{}
}

func (h *hangingHosts) add(t *testing.T) (url string) {
	host := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		h.requests.Add(1)
		h.bytes.Add(r.ContentLength)
		_, _ = io.Copy(io.Discard, r.Body)
		select {
		case <-h.release:
		case <-t.Context().Done():
		}
	}))
	t.Cleanup(host.Close)
	return host.URL
}

// requireHeldWithin waits for least bytes to be open, and then watches for more than most.
func (h *hangingHosts) requireHeldWithin(t *testing.T, least, most int64) {
	t.Helper()
	rig.Await(t, "the requests to open", func() bool { return h.bytes.Load() >= least })
	assert.Never(t, func() bool { return h.bytes.Load() > most }, 2*time.Second, 50*time.Millisecond)
	t.Logf("%d MiB in flight", h.bytes.Load()>>20)
}

func TestAppsThatClaimAtOnceShareOneCapOnBytesInFlight(t *testing.T) {
	const apps, each, size = 10, 6, 10 << 20
	var tokens, entries []string
	for i := range apps {
		tokens = append(tokens, auth.GenerateSecret("app"))
		entries = append(entries, fmt.Sprintf("app%d:%s", i, tokens[i]))
	}
	server := duepost.Serve(t, duepost.Options{Env: duepost.Env{
		"REDIS_URL": testkit.StartRedis(t).URL(), "HTTP_TOKENS": strings.Join(entries, ","), "ALLOW_DESTINATIONS": "127.0.0.1",
	}})
	hosts, body := &hangingHosts{release: make(chan struct{})}, strings.Repeat("x", size)

	due := rig.Header{"Upstash-Not-Before": strconv.FormatInt(time.Now().Unix()+4, 10)}
	for _, token := range tokens {
		api := operate(t, server).as(token)
		var endpoints []string // a group stores the body once
		for range each {
			endpoints = append(endpoints, fmt.Sprintf(`{"url": %q}`, hosts.add(t)))
		}
		api.Post("/v2/topics/all/endpoints", nil, `{"endpoints": [`+strings.Join(endpoints, ",")+`]}`).OK()
		api.Post("/v2/publish/all", due, body).OK()
	}

	hosts.requireHeldWithin(t, delivery.MaxOpenBytes*3/4, delivery.MaxOpenBytes+size)
	close(hosts.release)
	rig.Await(t, "the rest to be sent", func() bool { return hosts.requests.Load() >= apps*each })
}

func TestWorkflowHistoriesWaitForTheirShareOfTheNode(t *testing.T) {
	const runs, share = 12, delivery.MaxOpenBytes / 4
	api := operate(t, serveNode(t, "histories", testkit.StartRedis(t).URL(), duepost.Env{}))
	hosts, payload := &hangingHosts{release: make(chan struct{})}, strings.Repeat("x", 6<<20)
	url := hosts.add(t)

	for run := range runs {
		api.Post("/v2/publish/"+url, rig.Header{"Upstash-Workflow-Runid": fmt.Sprint("run", run), "Upstash-Workflow-Init": "true"}, payload).OK()
	}

	hosts.requireHeldWithin(t, share*3/4, share+1<<20)
	close(hosts.release)
	rig.Await(t, "the rest to be sent", func() bool { return hosts.requests.Load() >= runs })
}
