package faults_test

import (
	"encoding/json"
	"io"
	"net/http"
	"slices"
	"strings"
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

// operator calls the API of one node, on a new connection each time, since nodes get killed.
type operator struct {
	t          *testing.T
	url, token string
}

var operatorClient = &http.Client{Timeout: duepost.Patience, Transport: &http.Transport{DisableKeepAlives: true}}

func operate(t *testing.T, server *duepost.Server) *operator {
	return &operator{t: t, url: server.URL, token: server.Token}
}

func (o *operator) as(token string) *operator { return &operator{t: o.t, url: o.url, token: token} }

// try may be called from any goroutine.
func (o *operator) try(method, path string, header rig.Header, body string) (*apiAnswer, error) {
	request, err := http.NewRequestWithContext(o.t.Context(), method, o.url+path, strings.NewReader(body))
	if err != nil {
		return nil, err
	}
	request.Header.Set("Authorization", "Bearer "+o.token)
	for name, value := range header {
		request.Header.Set(name, value)
	}
	response, err := operatorClient.Do(request)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	reply, err := io.ReadAll(response.Body)
	return &apiAnswer{t: o.t, Status: response.StatusCode, Body: reply}, err
}

func (o *operator) do(method, path string, header rig.Header, body string) *apiAnswer {
	o.t.Helper()
	reply, err := o.try(method, path, header, body)
	require.NoError(o.t, err)
	return reply
}

func (o *operator) get(path string) *apiAnswer    { return o.do(http.MethodGet, path, nil, "") }
func (o *operator) delete(path string) *apiAnswer { return o.do(http.MethodDelete, path, nil, "") }

func (o *operator) post(path string, header rig.Header, body string) *apiAnswer {
	return o.do(http.MethodPost, path, header, body)
}

func (o *operator) publish(url string, header rig.Header, body string) (id string) {
	o.t.Helper()
	return o.post("/v2/publish/"+url, header, body).Object()["messageId"].(string)
}

func (o *operator) publishMany(url string, count int, header rig.Header) (ids []string) {
	o.t.Helper()
	items := slices.Repeat([]rig.Object{{"destination": url, "headers": header, "body": "job"}}, count)
	for batch := range slices.Chunk(items, 250) {
		body, err := json.Marshal(batch)
		require.NoError(o.t, err)
		var receipts []struct{ MessageID string }
		o.post("/v2/batch", nil, string(body)).decode(&receipts)
		for _, receipt := range receipts {
			ids = append(ids, receipt.MessageID)
		}
	}
	return ids
}

// logs returns the newest events of one state, newest first.
func (o *operator) logs(state string) []rig.Object {
	o.t.Helper()
	return o.get("/v2/logs?count=1000&state=" + state).Items("logs")
}

// inFlight counts the slots that the store believes are taken.
func (o *operator) inFlight() int {
	o.t.Helper()
	return int(o.get("/v2/globalParallelism").Object()["parallelismCount"].(float64))
}

// awaitDelivered waits until the store has recorded count deliveries.
func (o *operator) awaitDelivered(count int) {
	o.t.Helper()
	rig.Await(o.t, "deliveries to be recorded", func() bool { return len(o.logs("DELIVERED")) >= count })
}

func (o *operator) awaitDeadLetters(count int) (letters []rig.Object) {
	o.t.Helper()
	rig.Await(o.t, "dead letters", func() bool {
		letters = o.get("/v2/dlq").Items("messages")
		return len(letters) >= count
	})
	return letters
}

func (o *operator) awaitHealthy() {
	o.t.Helper()
	rig.Await(o.t, "/healthz to pass", func() bool { return o.get("/healthz").Status == http.StatusOK })
}

// awaitAccepting publishes one message, as soon as that is possible.
func (o *operator) awaitAccepting(url string) {
	o.t.Helper()
	once := rig.Header{"Upstash-Deduplication-Id": url}
	rig.Await(o.t, "a publish to be accepted", func() bool { return o.post("/v2/publish/"+url, once, "job").Status/100 == 2 })
}

type apiAnswer struct {
	t      *testing.T
	Status int
	Body   []byte
}

func (a *apiAnswer) OK() {
	a.t.Helper()
	require.Equal(a.t, 2, a.Status/100, "%d %s", a.Status, a.Body)
}

func (a *apiAnswer) Refused(status int, cause string) {
	a.t.Helper()
	require.Equal(a.t, status, a.Status, "%s", a.Body)
	require.Contains(a.t, string(a.Body), cause)
}

func (a *apiAnswer) Object() (object rig.Object) {
	a.t.Helper()
	a.decode(&object)
	return object
}

func (a *apiAnswer) Items(name string) (items []rig.Object) {
	a.t.Helper()
	var fields map[string]json.RawMessage
	a.decode(&fields)
	require.NoError(a.t, json.Unmarshal(fields[name], &items))
	return items
}

func (a *apiAnswer) decode(into any) {
	a.t.Helper()
	a.OK()
	require.NoError(a.t, json.Unmarshal(a.Body, into))
}

func messageIDs(deliveries []rig.Delivery) []string {
	ids := make([]string, len(deliveries))
	for i, delivery := range deliveries {
		ids[i] = delivery.Header.Get("Upstash-Message-Id")
	}
	return ids
}
