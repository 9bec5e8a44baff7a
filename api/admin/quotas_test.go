package admin_test

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/duepost/duepost/internal/testkit/rig"
)

var halfTheQuota = strings.Repeat("x", 500_000)

// withQuota starts a node whose app may hold 1 MiB.
func withQuota(t *testing.T) *rig.Rig {
	t.Parallel()
	r, _ := onOwnRedis(t)
	setStoreBytes(t, r, 1<<20)
	return r
}

func setStoreBytes(t *testing.T, r *rig.Rig, bytes int64) {
	r.Admin.Do(http.MethodPatch, appsPath+"/"+r.App.Name(), nil, fmt.Sprintf(`{"quotas": {"storeBytes": %d}}`, bytes)).OK()
	rig.Await(t, "the quota to apply", func() bool { return r.App.Quotas().StoreBytes == bytes })
}

func held(r *rig.Rig) any {
	return r.Admin.Get(appsPath + "/" + r.App.Name()).Object()["usage"].(rig.Object)["storeBytes"]
}

func putSchedule(r *rig.Rig, id, body string) *rig.Reply {
	return r.Post("/v2/schedules/http://127.0.0.1:1/", rig.Header{"Upstash-Cron": "0 0 29 2 *", "Upstash-Schedule-Id": id}, body)
}

// endpoints is a body with so many URLs of about 1,000 bytes.
func endpoints(count int) string {
	list := make([]string, count)
	for i := range list {
		list[i] = fmt.Sprintf(`{"url": "http://127.0.0.1:1/%d/%s"}`, i, strings.Repeat("x", 950))
	}
	return `{"endpoints": [` + strings.Join(list, ",") + `]}`
}

func TestSchedulesAndGroupsCountAgainstTheQuota(t *testing.T) {
	r := withQuota(t)
	putSchedule(r, "a", halfTheQuota).OK()
	r.Post("/v2/topics/a/endpoints", nil, endpoints(500)).OK()
	assert.InEpsilon(t, 1e6, held(r), 0.03)

	putSchedule(r, "b", halfTheQuota).Refused(503, "storeBytes")
	r.Post("/v2/topics/b/endpoints", nil, endpoints(500)).Refused(503, "storeBytes")
	r.Post("/v2/topics/a/endpoints", nil, endpoints(700)).Refused(503, "storeBytes")

	setStoreBytes(t, r, 1000)
	putSchedule(r, "a", halfTheQuota).OK()
	r.Do(http.MethodDelete, "/v2/topics/a/endpoints", nil, endpoints(1)).OK()
	r.Delete("/v2/schedules/a").OK()
	r.Delete("/v2/topics/a").OK()
	assert.Zero(t, held(r))
}

func TestWhatWasNeverCountedLeavesNoDebt(t *testing.T) {
	r := withQuota(t)
	putSchedule(r, "a", halfTheQuota).OK()
	r.Post("/v2/topics/a/endpoints", nil, endpoints(5)).OK()
	require.NoError(t, r.App.Do(t.Context(), "DEL", r.App.Key("config-sizes")).Err())
	require.NoError(t, r.App.Do(t.Context(), "HDEL", r.App.Key("meta"), "config_bytes").Err())

	r.Delete("/v2/schedules/a").OK()
	r.Delete("/v2/topics/a").OK()

	assert.Zero(t, held(r))
}

func TestAKeyThatWouldPassTheQuotaIsRefused(t *testing.T) {
	r := withQuota(t)
	set := func(key string) string { return fmt.Sprintf(`["SET", %q, %q]`, key, halfTheQuota) }
	r.Post("/redis", nil, set("a")).OK()

	r.Post("/redis/multi-exec", nil, "["+set("b")+","+set("c")+"]").Refused(503, "storeBytes")
	assert.InEpsilon(t, 5e5, held(r), 0.01)

	results := r.Post("/redis/pipeline", nil, "["+set("b")+","+set("c")+`, ["EXISTS", "b", "c"]]`).List()
	assert.Equal(t, []any{"OK", nil, 1.0}, rig.Column(results, "result"))
	assert.Contains(t, results[1]["error"], "storeBytes")

	r.Post("/redis", nil, set("c")).Refused(503, "storeBytes")
	r.Post("/redis", nil, set("a")).OK()
	assert.InEpsilon(t, 1e6, held(r), 0.01)
}

func TestAnAppAtItsQuotaIsNotReportedAsTheServersTrouble(t *testing.T) {
	r := withQuota(t)
	putSchedule(r, "a", halfTheQuota).OK()
	setStoreBytes(t, r, 1000)
	rig.Await(t, "the app to be full", func() bool { return r.App.PublishesBlocked() != nil })

	r.Post("/redis", nil, `["SET", "k", "v"]`).Refused(503, "storeBytes")
	assert.Regexp(t, `(?m)^duepost_app_accepting\{.*\} 1$`, string(r.Get("/metrics").OK().Body))
}
