package svix_test

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/duepost/duepost/internal/testkit"
	"github.com/duepost/duepost/internal/testkit/rig"
)

// The rig checks the shape of every error against the OpenAPI file.
func TestEveryRefusalHasSvixsShape(t *testing.T) {
	t.Parallel()
	store := testkit.StartRedis(t)
	r := rig.New(t, rig.Settings{"REDIS_URL": store.URL(), "MAX_REQUEST_BYTES": "2000000"})
	customer := newCustomer(r.Client)
	large := func(size int) string {
		return `{"eventType": "a", "payload": {"a": "` + strings.Repeat("x", size) + `"}}`
	}

	r.As("wrong").Get(customer).Refused(401, "invalid token")
	r.Do("GET", v1+"/nothing", rig.Header{"Accept": "text/html"}, "").Refused(404, "no such route")
	r.Delete(customer+"/endpoint/").Refused(405, "GET, POST")
	r.Post(customer+"/msg", nil, large(1<<20)).Refused(413, "payload")
	r.Post(customer+"/msg", rig.AskFirst, large(2000000)).Refused(413, "MAX_REQUEST_BYTES")
	r.Post(customer+"/msg", rig.Header{"Content-Encoding": "gzip"}, "{}").Refused(415, "Content-Encoding")
	r.Get(customer+"/destination").Refused(404, "does not have Svix's destinations")
	r.Post("/ingest"+v1+"/source", nil, "{}").Refused(404, "does not have Svix's Ingest")

	store.Kill()
	reply := r.Post(v1+"/app", rig.Header{"Idempotency-Key": "k"}, `{"name": "A"}`)
	reply.Refused(503, "store")
	assert.NotEmpty(t, reply.Header.Get("Retry-After"))
}

func TestATokenPastItsRateGetsSvixsError(t *testing.T) {
	t.Parallel()
	r := rig.New(t, rig.Settings{"API_RATE_LIMIT": "1"})

	var reply *rig.Reply
	rig.Await(t, "a refusal", func() bool {
		reply = r.Get(v1 + "/app")
		return reply.Status != 200
	})

	reply.Refused(429, "API_RATE_LIMIT")
	assert.NotEmpty(t, reply.Header.Get("Retry-After"))
}

func TestAMistakeSaysWhereItIs(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	customer := newCustomer(r.Client)
	paths := strings.NewReplacer("A", customer, "E", newEndpoint(r.Client, customer, "http://127.0.0.1:1/"), "V", v1)

	for _, row := range [][4]string{
		{"POST", "V/app", `{`, "body"},
		{"POST", "V/app", `[]`, "body"},
		{"POST", "V/app", ``, "body name"},
		{"POST", "V/app", `{"name": 5}`, "body name"},
		{"POST", "V/app", `{"Name": "a"}`, "body Name"},
		{"POST", "V/app", `{"name": "a", "uid": ""}`, "body uid"},
		{"POST", "V/app", `{"name": "a", "throttleRate": 0}`, "body throttleRate"},
		{"POST", "V/app", `{"name": "a", "rateLimit": -1}`, "body rateLimit"},
		{"POST", "V/app", `{"name": "a", "throttleRate": 1, "rateLimit": 2}`, "body rateLimit"},
		{"POST", "V/app", `{"name": "a", "metadata": {"a": 1}}`, "body metadata"},
		{"POST", "V/app?get_if_exists=maybe", `{"name": "a"}`, "query get_if_exists"},
		{"PATCH", "A", `{"name": null}`, "body name"},
		{"PATCH", "E", `{"url": null}`, "body url"},
		{"PATCH", "E", `{"url": "http://10.0.0.1/"}`, "body url"},
		{"PATCH", "E", `{"secret": "whsec_a"}`, "body secret"},
		{"POST", "E/secret/rotate", `{"gracePeriodSeconds": 9223372036854775807}`, "body gracePeriodSeconds"},
		{"POST", "E/secret/rotate", `{"key": "short"}`, "body key"},
		{"POST", "E/recover", `{"since": "yesterday"}`, "body since"},
		{"POST", "V/operational-webhook/endpoint", `{"url": "http://127.0.0.1:1/", "channels": ["a"]}`, "body channels"},
		{"POST", "V/app/new/msg", `{"eventType": "a", "payload": {}, "application": {"uid": "new"}}`, "body application name"},
		{"POST", "V/app/new/msg", `{"eventType": "a", "payload": {}, "application": {"uid": "new", "name": ""}}`, "body application name"},
		{"GET", "V/app?limit=0", ``, "query limit"},
		{"GET", "V/app?limit=1&limit=2", ``, "query limit"},
		{"GET", "V/app?order=up", ``, "query order"},
		{"GET", "V/background-task?status=asleep", ``, "query status"},
		{"GET", "A/msg?before=1700000000", ``, "query before"},
		{"GET", "A/msg?order=ascending", ``, "query order"},
		{"GET", "E/msg?status=9", ``, "query status"},
		{"GET", "A/attempt/msg/m?status_code_class=201", ``, "query status_code_class"},
		{"GET", "E/stats?since=2001-01-01T00:00:00Z", ``, "query since"},
	} {
		reply := r.Do(row[0], paths.Replace(row[1]), nil, row[2])
		var body struct{ Detail []struct{ Loc []string } }
		if assert.Equal(t, 422, reply.Status, "%v: %s", row, reply.Body) {
			require.NoError(t, json.Unmarshal(reply.Body, &body))
			assert.Equal(t, strings.Fields(row[3]), body.Detail[0].Loc, row)
		}
	}
}

func TestAnIDCannotLeadToAnotherRoute(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	customer := newCustomer(r.Client)
	endpoint := newEndpoint(r.Client, customer, "http://127.0.0.1:1/")

	r.Delete(strings.Replace(endpoint, "/endpoint/", "%2fendpoint%2F", 1)).Refused(404, "slash")
	r.Delete(customer+"%2F").Refused(404, "slash")
	assert.Equal(t, 404, r.Get(v1+"/app//endpoint").Status)
	assert.Equal(t, 404, r.Get(customer+"/msg//attempt").Status)

	r.Get(endpoint + "/").OK()
}
