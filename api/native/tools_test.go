package native_test

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/duepost/duepost/internal/auth"
	"github.com/duepost/duepost/internal/testkit"
	"github.com/duepost/duepost/internal/testkit/rig"
)

// call posts input to the tool of that name.
func call(t *testing.T, r *rig.Rig, name string, input any) *rig.Reply {
	t.Helper()
	body, err := json.Marshal(input)
	require.NoError(t, err)
	return r.Post("/v1/"+name, nil, string(body))
}

// startCalls makes count calls at once, spread over nodes. Their replies come in
// the order in which they end.
func startCalls(t *testing.T, nodes []*rig.Rig, count int, name string, input rig.Object) <-chan *rig.Reply {
	replies := make(chan *rig.Reply, count)
	var calls sync.WaitGroup
	for i := range count {
		calls.Go(func() { replies <- call(t, nodes[i%len(nodes)], name, input) })
	}
	go func() {
		calls.Wait()
		close(replies)
	}()
	t.Cleanup(calls.Wait)
	return replies
}

// twoNodes starts two nodes that serve one app.
func twoNodes(t *testing.T, settings ...rig.Settings) []*rig.Rig {
	app := testkit.App(t)
	settings = append(settings, rig.Settings{"HTTP_TOKENS": app + ":" + auth.GenerateSecret(app)})
	return []*rig.Rig{rig.New(t, settings...), rig.New(t, settings...)}
}

// startCache starts an evicting instance, and returns the settings that use it.
func startCache(t *testing.T) (rig.Settings, *testkit.Redis) {
	cache := testkit.StartRedis(t, "--maxmemory", "64mb", "--maxmemory-policy", "allkeys-lru", "--appendonly", "no")
	return rig.Settings{"CACHE_REDIS_URL": cache.URL()}, cache
}

func newRigWithCache(t *testing.T) *rig.Rig {
	settings, _ := startCache(t)
	return rig.New(t, settings)
}

func item(name string, input rig.Object) rig.Object {
	return rig.Object{"call": name, "input": input}
}

func TestABatchMakesItsCallsInOrder(t *testing.T) {
	t.Parallel()
	r := newRigWithCache(t)
	token := acquire(t, r, "job", "1h")["token"]
	spend := item("limit", rig.Object{"key": "k", "limit": 1, "window": "1h", "algorithm": "fixed-window"})

	answers := call(t, r, "batch", []rig.Object{
		spend,
		spend,
		item(" Lock/Acquire ", rig.Object{"key": "job"}),
		item("lock/extend", rig.Object{"key": "job", "token": token}),
		item("lock/release", rig.Object{"key": "job", "token": token}),
		item("cache/set", rig.Object{"key": "k", "value": nil}),
		item("cache/get", rig.Object{"key": "k"}),
		item("cache/delete", rig.Object{"key": "k"}),
	}).List()

	require.Len(t, answers, 8)
	assert.Equal(t, []any{true, false}, rig.Column(answers[:2], "success"))
	assert.Equal(t, []rig.Object{
		{"acquired": false}, {"extended": true}, {"released": true}, {"stored": true}, {"status": "hit", "value": nil}, {},
	}, answers[2:])
	assert.Empty(t, r.Post("/v1/batch", nil, "[]").List())
}

func TestABatchWithABadItemMakesNoCall(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	lock := item("lock/acquire", rig.Object{"key": "job"})

	call(t, r, "batch", []rig.Object{lock, item("lock/acquire", rig.Object{})}).Refused(400, "item 1: key")
	call(t, r, "batch", []rig.Object{lock, item("batch", nil)}).Refused(400, `item 1: "batch" is not`)
	call(t, r, "batch", []rig.Object{lock, {"call": "limit"}}).Refused(400, "item 1: input is missing")
	call(t, r, "batch", slices.Repeat([]rig.Object{lock}, 101)).Refused(400, "100 calls")

	answers := call(t, r, "batch", slices.Repeat([]rig.Object{lock}, 100)).List()
	require.Len(t, answers, 100)
	assert.Equal(t, true, answers[0]["acquired"])
}

func TestWithoutACacheOnlyItsOwnCallsFail(t *testing.T) {
	t.Parallel()
	r, key := rig.New(t), rig.Object{"key": "k"}

	call(t, r, "cache/get", key).Refused(503, "CACHE_REDIS_URL")
	answers := call(t, r, "batch", []rig.Object{item("cache/get", key), item("lock/acquire", key)}).List()

	assert.Contains(t, answers[0]["error"], "CACHE_REDIS_URL")
	assert.Equal(t, true, answers[1]["acquired"])
}

func TestValuesPastABatchsLimitAreErrors(t *testing.T) {
	t.Parallel()
	r := newRigWithCache(t)
	largest := strings.Repeat("x", 1<<20-len(`""`))
	call(t, r, "cache/set", rig.Object{"key": "k", "value": largest}).OK()

	answers := call(t, r, "batch", slices.Repeat([]rig.Object{item("cache/get", rig.Object{"key": "k"})}, 9)).List()

	assert.Equal(t, slices.Repeat([]any{"hit"}, 8), rig.Column(answers[:8], "status"))
	assert.Contains(t, answers[8]["error"], "values pass 8388608 bytes")
}

func TestAppsShareNoLimitLockOrCachedValue(t *testing.T) {
	t.Parallel()
	settings, _ := startCache(t)

	for _, r := range []*rig.Rig{rig.New(t, settings), rig.New(t, settings)} {
		assert.Equal(t, true, call(t, r, "limit", rig.Object{"key": "k", "limit": 1, "window": "1d"}).Object()["success"])
		acquire(t, r, "k", "1h")
		call(t, r, "cache/set", rig.Object{"key": "k", "value": 1, "token": beginComputing(t, r, "1h")}).OK()
	}
}

func TestBadInputToAToolIsRefusedByName(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	limit := func(more string) string { return `{"key":"k","limit":5,"window":"1m",` + more + "}" }

	for _, test := range []struct{ tool, input, cause string }{
		{"limit", ``, "not valid JSON"},
		{"limit", `[]`, "the body cannot be a JSON array"},
		{"limit", `{"limit":5,"window":"1m"}`, "key must have 1 to 1024 bytes"},
		{"limit", `{"key":"k","window":"1m"}`, "limit must be from 1"},
		{"limit", `{"key":"k","limit":1000000001,"window":"1m"}`, "limit must be from 1 to 1000000000"},
		{"limit", `{"key":"k","limit":1.5,"window":"1m"}`, "limit cannot be"},
		{"limit", `{"key":"k","limit":5}`, "window must be a duration above zero"},
		{"limit", `{"key":"k","limit":5,"window":60}`, "window cannot be a JSON number"},
		{"limit", `{"key":"k","limit":5,"window":"367d"}`, "limit of 366d"},
		{"limit", limit(`"algorithm":"leaky"`), "algorithm must be one of"},
		{"limit", limit(`"cost":-1`), "cost must be"},
		{"limit", limit(`"cost":6`), "cost must be"},
		{"limit", limit(`"refill":1`), "only a token bucket"},
		{"limit", limit(`"refill":6,"algorithm":"token-bucket"`), "refill must be"},
		{"limit", limit(`"costs":1`), `unknown field "costs"`},
		{"lock/acquire", fmt.Sprintf(`{"key":"%01025d"}`, 0), "key must have"},
		{"lock/acquire", `{"key":"k","ttl":"0s"}`, "ttl must be"},
		{"lock/acquire", `{"key":"k","ttl":"31d"}`, "limit of 30d"},
		{"lock/acquire", `{"key":"k","wait":"21s"}`, "limit of 20s"},
		{"lock/extend", `{"key":"k","token":"t","ttl":"soon"}`, `ttl: "soon" is not a duration`},
		{"lock/release", `{"key":"k"}`, "token must have"},
		{"cache/get", `{"key":"k","computeTime":"2h"}`, "computeTime"},
		{"cache/set", `{"key":"k"}`, "value must be JSON"},
		{"cache/set", `{"key":"k","value":"` + strings.Repeat("x", 1<<20) + `"}`, "at most 1048576 bytes"},
		{"cache/set", `{"key":"k","value":1,"staleFor":"-1s"}`, "staleFor"},
		{"cache/delete", `{}`, "key must have"},
		{"batch", `{}`, "the body cannot be a JSON object"},
	} {
		r.Post("/v1/"+test.tool, nil, test.input).Refused(400, test.cause)
	}
}
