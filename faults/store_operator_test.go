package faults_test

import (
	"bytes"
	"crypto/rand"
	"encoding/json"
	"maps"
	"net/http"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/duepost/duepost/internal/testkit"
	"github.com/duepost/duepost/internal/testkit/duepost"
	"github.com/duepost/duepost/internal/testkit/rig"
)

// optionsFor describes nodes of a new app. With no redisURL they use the embedded store.
func optionsFor(t *testing.T, redisURL string) duepost.Options {
	t.Helper()
	return duepost.Options{App: testkit.App(t), Env: duepost.Env{
		"REDIS_URL":          redisURL,
		"ALLOW_DESTINATIONS": "127.0.0.1/32",
		"SHUTDOWN_GRACE":     "10ms",
	}}
}

func serveOn(t *testing.T, redisURL string) *duepost.Server {
	t.Helper()
	return duepost.Serve(t, optionsFor(t, redisURL))
}

// operator calls the API of one node.
type operator struct {
	*rig.Client
	t *testing.T
}

func operate(t *testing.T, server *duepost.Server) *operator {
	return &operator{rig.Connect(t, server.URL, server.Token), t}
}

func (o *operator) as(token string) *operator { return &operator{o.As(token), o.t} }

// insist repeats a request while the store does not answer, as clients are told
// to: a busy machine can stall it for longer than a node waits.
func (o *operator) insist(method, path string, header rig.Header, body string) (reply *rig.Reply) {
	o.t.Helper()
	rig.Await(o.t, "the store to answer", func() bool {
		reply = o.Do(method, path, header, body)
		return reply.Status != http.StatusServiceUnavailable || !bytes.Contains(reply.Body, []byte("the store is unavailable"))
	})
	return reply
}

// repeatable adds a deduplication id, so that insisting makes one message.
func repeatable(header rig.Header) rig.Header {
	with := rig.Header{"Upstash-Deduplication-Id": rand.Text()}
	maps.Copy(with, header)
	return with
}

func (o *operator) read(path string) *rig.Reply {
	o.t.Helper()
	return o.insist(http.MethodGet, path, nil, "")
}

func (o *operator) publish(url string, header rig.Header, body string) (id string) {
	o.t.Helper()
	return o.insist(http.MethodPost, "/v2/publish/"+url, repeatable(header), body).Object()["messageId"].(string)
}

func (o *operator) enqueue(queue, url, body string) *rig.Reply {
	o.t.Helper()
	return o.insist(http.MethodPost, "/v2/enqueue/"+queue+"/"+url, repeatable(nil), body)
}

func (o *operator) publishMany(url string, count int, header rig.Header) (ids []string) {
	o.t.Helper()
	items := make([]rig.Object, count)
	for i := range items {
		items[i] = rig.Object{"destination": url, "headers": repeatable(header), "body": "job"}
	}
	for batch := range slices.Chunk(items, 250) {
		body, err := json.Marshal(batch)
		require.NoError(o.t, err)
		for _, receipt := range o.insist(http.MethodPost, "/v2/batch", nil, string(body)).List() {
			ids = append(ids, receipt["messageId"].(string))
		}
	}
	return ids
}

// logs returns the newest events of one state, newest first.
func (o *operator) logs(state string) []rig.Object {
	o.t.Helper()
	return o.read("/v2/logs?count=1000&state=" + state).Items("logs")
}

// inFlight counts the slots that the store believes are taken.
func (o *operator) inFlight() int {
	o.t.Helper()
	return int(o.read("/v2/globalParallelism").Object()["parallelismCount"].(float64))
}

// awaitDelivered waits until the store has recorded count deliveries.
func (o *operator) awaitDelivered(count int) {
	o.t.Helper()
	rig.Await(o.t, "deliveries to be recorded", func() bool { return len(o.logs("DELIVERED")) >= count })
}

func (o *operator) awaitHealthy() {
	o.t.Helper()
	rig.Await(o.t, "/healthz to pass", func() bool { return o.Get("/healthz").Status == http.StatusOK })
}

// awaitAccepting publishes one message, as soon as that is possible.
func (o *operator) awaitAccepting(url string) {
	o.t.Helper()
	once := rig.Header{"Upstash-Deduplication-Id": url}
	rig.Await(o.t, "a publish to be accepted", func() bool { return o.Post("/v2/publish/"+url, once, "job").Status/100 == 2 })
}

func messageIDs(deliveries []rig.Delivery) []string {
	ids := make([]string, len(deliveries))
	for i, delivery := range deliveries {
		ids[i] = delivery.Header.Get("Upstash-Message-Id")
	}
	return ids
}
