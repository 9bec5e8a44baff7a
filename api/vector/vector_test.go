package vector_test

import (
	"fmt"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/duepost/duepost/internal/auth"
	"github.com/duepost/duepost/internal/testkit"
	"github.com/duepost/duepost/internal/testkit/rig"
	"github.com/duepost/duepost/internal/vector"
)

func TestMain(m *testing.M) {
	testkit.Main(m)
}

// newRig has a database even where the other tests run without one.
func newRig(t *testing.T, settings rig.Settings) *rig.Rig {
	url := testkit.StartRedis(t).URL()
	settings["REDIS_URL"] = url
	if testkit.DatabaseOf(t, url) == "" {
		settings["DATABASE_URL"] = "sqlite:" + t.TempDir() + "/duepost.db"
	}
	return rig.New(t, settings)
}

func call(c *rig.Client, path, body string) any {
	return c.Post("/vector/"+path, nil, body).OK().Object()["result"]
}

func TestAMistakeIsNamedAndChangesNothing(t *testing.T) {
	t.Parallel()
	r := newRig(t, rig.Settings{})
	call(r.Client, "i/upsert", `{"id": "a", "vector": [1, 0], "metadata": null}`)
	call(r.Client, "i/upsert/n", `{"id": "a", "vector": [1, 0]}`)
	call(r.Client, "i/upsert/m", `{"id": "b", "vector": [1, 0]}`)
	before := call(r.Client, "i/info", "[]")

	for _, test := range []struct {
		path, body string
		status     int
		cause      string
	}{
		{"upsert/new", `[{"id": "b", "vector": [1, 0]}, {"id": "c", "vector": [1, 0, 0]}]`, 422, "3 values, and the index's dimension is 2"},
		{"query", `{"vector": [1]}`, 422, "dimension"},
		{"update", `{"id": "a", "vector": [1]}`, 422, "dimension"},
		{"upsert", `{"vector": [1, 0]}`, 400, "id"},
		{"upsert", `{"id": true, "vector": [1, 0]}`, 400, "a string or a number"},
		{"upsert", `{"id": "b"}`, 400, "vector"},
		{"upsert", `{"id": "b", "vector": [1e39, 0]}`, 400, "1e39"},
		{"upsert", `{"id": "b", "vector": [1, 0], "metadata": [1]}`, 400, "must be an object"},
		{"upsert", `{"id": "b", "vector": [1, 0], "metadata": {"a": "` + strings.Repeat("x", vector.MaxMetadataBytes) + `"}}`, 400, "the limit"},
		{"upsert", "[" + strings.Repeat("{},", vector.MaxItems) + "{}]", 413, "1000"},
		{"upsert", "", 400, "the body"},
		{"update", `{"id": "a"}`, 400, "nothing to change"},
		{"update", `{"id": "a", "metadata": {}, "metadataUpdateMode": "MERGE"}`, 400, "PATCH"},
		{"query", `{"vector": [1, 0], "topK": 0}`, 400, "topK"},
		{"query", `{"vector": [1, 0], "fusionAlgorithm": "RRF"}`, 400, "hybrid"},
		{"resumable-query-data", `{}`, 400, "embed"},
		{"resumable-query-next", `{"uuid": "1-x", "additionalK": 1}`, 404, "not found"},
		{"fetch", `{}`, 400, "ids or prefix"},
		{"range", `{"cursor": "7", "limit": 1}`, 400, "cursor"},
		{"delete", `{}`, 400, "give one of"},
		{"delete", `{"prefix": "", "filter": " "}`, 400, "give one of"},
		{"delete", `{"ids": ["a"], "prefix": "b"}`, 400, "give one of"},
		{"reset", `{"namespace": "n"}`, 400, "namespace"},
		{"reset?all=false", "", 400, "reset?all"},
		{"delete-namespace/", "", 400, "default"},
		{"delete-namespace/none", "", 404, "not found"},
		{"rename-namespace", `{"namespace": "n", "newNamespace": "m"}`, 409, "exists"},
		{"rename-namespace", `{"newNamespace": "m"}`, 400, "default"},
		{"search", "", 404, "no such call"},
	} {
		r.Post("/vector/i/"+test.path, nil, test.body).Refused(test.status, test.cause)
	}
	r.Get("/vector/i/reset").Refused(405, "POST")
	r.Do("PUT", "/v1/vector-indexes/i", nil, `{"dimension": 3}`).Refused(409, "dimension is 2")
	r.Do("PUT", "/v1/vector-indexes/j", nil, `{"dimension": 3, "similarity": "near"}`).Refused(400, "EUCLIDEAN")
	assert.Equal(t, before, r.Get("/vector/i/info").Object()["result"])

	assert.Equal(t, rig.Object{"renamed": true}, call(r.Client, "i/rename-namespace", `{"namespace": "n", "newNamespace": "m", "deleteExisting": true}`))
	assert.Equal(t, rig.Object{"id": "a", "vector": []any{1.0, 0.0}}, r.Get("/vector/i/random/m").Object()["result"])
	assert.Nil(t, r.Get("/vector/i/random/n").OK().Object()["result"])
}

func TestDotProductsScoreFromZeroToOne(t *testing.T) {
	t.Parallel()
	r := newRig(t, rig.Settings{})
	r.Do("PUT", "/v1/vector-indexes/i", nil, `{"dimension": 2, "similarity": "DOT_PRODUCT"}`).OK()
	call(r.Client, "i/upsert", `[{"id": "a", "vector": [0.71, 0.71]}, {"id": "b", "vector": [-0.71, -0.71]}]`)

	for path, body := range map[string]string{"upsert": `{"id": "c", "vector": [3, 4]}`, "update": `{"id": "a", "vector": [3, 4]}`, "query": `{"vector": [3, 4]}`} {
		r.Post("/vector/i/"+path, nil, body).Refused(400, "its length is 5")
	}
	assert.Equal(t, []any{rig.Object{"id": "a", "score": 1.0}, rig.Object{"id": "b", "score": 0.0}}, call(r.Client, "i/query", `{"vector": [0.71, 0.71]}`))
}

func TestCallsThatResumeAQueryAtOnceGetDifferentHits(t *testing.T) {
	t.Parallel()
	const calls = 16
	r := newRig(t, rig.Settings{})
	var items, want []string
	for i := range calls {
		items, want = append(items, fmt.Sprintf(`{"id": "%d", "vector": [1, %d]}`, i, i+1)), append(want, fmt.Sprint(i))
	}
	call(r.Client, "i/upsert", `[{"id": "first", "vector": [1, 0]}, `+strings.Join(items, ",")+"]")
	next := fmt.Sprintf(`{"uuid": %q, "additionalK": 1}`, call(r.Client, "i/resumable-query", `{"vector": [1, 0], "topK": 1}`).(rig.Object)["uuid"])

	got := make([]string, calls)
	var resuming sync.WaitGroup
	for i := range got {
		resuming.Go(func() { got[i] = call(r.Client, "i/resumable-query-next", next).([]any)[0].(rig.Object)["id"].(string) })
	}
	resuming.Wait()
	assert.ElementsMatch(t, want, got)
}

func TestEachAppHasItsOwnIndexesAndQuota(t *testing.T) {
	t.Parallel()
	secret := auth.GenerateSecret("other")
	r := newRig(t, rig.Settings{"HTTP_TOKENS": fmt.Sprintf("shop:%s,other:%s", auth.GenerateSecret("shop"), secret)})
	other := r.As(secret)
	call(r.Client, "i/upsert", `{"id": "a", "vector": [1, 0]}`)
	open := fmt.Sprintf(`{"uuid": %q}`, call(r.Client, "i/resumable-query", `{"vector": [1, 0]}`).(rig.Object)["uuid"])

	assert.Equal(t, []any{}, call(other, "i/query", `{"vector": [1, 0]}`))
	assert.Equal(t, []any{""}, call(other, "i/list-namespaces", ""))
	other.Post("/vector/i/resumable-query-end", nil, open).Refused(404, "not found")
	other.Delete("/v1/vector-indexes/i").OK()
	assert.Subset(t, r.Get("/v1/vector-indexes/i").Object(), rig.Object{"vectorCount": 1.0, "similarity": "COSINE"})
	assert.Contains(t, string(r.Get("/metrics").Body), `duepost_vectors{app="shop"} 1`)

	r.Admin.Do("PATCH", "/v1/admin/apps/shop", nil, `{"quotas": {"vectorBytes": "1KiB"}}`).OK()
	large := `{"id": "b", "vector": [1, 0], "data": "` + strings.Repeat("x", 1024) + `"}`
	rig.Await(t, "the quota", func() bool { return r.Store.App("shop").Quotas().VectorBytes == 1024 })
	r.Post("/vector/i/upsert", nil, large).Refused(412, "1.0 KiB")
	call(other, "i/upsert", large)

	for range vector.MaxOpenQueries - 1 {
		call(r.Client, "i/resumable-query", `{"vector": [1, 0]}`)
	}
	r.Post("/vector/i/resumable-query", nil, `{"vector": [1, 0]}`).Refused(412, "256")
	call(r.Client, "i/resumable-query-end", open)
	call(r.Client, "i/resumable-query", `{"vector": [1, 0]}`)
}

func TestAServerWithoutADatabaseRefuses(t *testing.T) {
	t.Parallel()
	r := rig.New(t, rig.Settings{"DATABASE_URL": ""})

	r.Post("/vector/i/upsert", nil, `{"id": "a", "vector": [1]}`).Refused(400, "DATABASE_URL")
	r.Post("/vector/i/query", nil, `{"vector": [1]}`).Refused(400, "DATABASE_URL")
	r.Do("PUT", "/v1/vector-indexes/i", nil, `{"dimension": 1}`).Refused(400, "DATABASE_URL")
	assert.Empty(t, r.Get("/v1/vector-indexes").Items("indexes"))
}
