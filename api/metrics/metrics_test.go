package metrics_test

import (
	"fmt"
	"net/http"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/duepost/duepost/internal/auth"
	"github.com/duepost/duepost/internal/testkit"
	"github.com/duepost/duepost/internal/testkit/rig"
)

// scrape returns the values by series, each written as it is served.
func scrape(t *testing.T, client *rig.Client) map[string]float64 {
	values := map[string]float64{}
	for line := range strings.Lines(string(client.Get("/metrics").OK().Body)) {
		if series, text, _ := strings.Cut(strings.TrimSpace(line), " "); series != "#" {
			value, err := strconv.ParseFloat(text, 64)
			require.NoError(t, err, line)
			values[series] = value
		}
	}
	return values
}

func TestEveryNodeReportsWhatBecameOfTheMessages(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	app := r.App.Name()
	good, bad, hanging := rig.NewReceiver(t), rig.NewReceiver(t, rig.Status(500)), rig.NewReceiver(t, rig.Hold(nil))

	r.Publish(good.URL, nil, "")
	r.Publish(bad.URL, rig.Header{"Upstash-Retries": "2", "Upstash-Retry-Delay": "0"}, "")
	r.Publish(good.URL, rig.Header{"Upstash-Delay": "1h"}, "")
	r.Delete("/v2/messages/" + r.Publish(good.URL, rig.Header{"Upstash-Delay": "1h"}, "")).OK()
	for range 3 {
		r.Post("/v2/enqueue/orders/"+hanging.URL, nil, "").OK()
	}
	r.Post("/v1/queues/jobs/push", nil, `{"body": "job"}`).OK()
	r.Post("/v1/queues/jobs/receive", nil, `{"visibility": "1h"}`).OK()
	hanging.Next()
	r.AwaitDeadLetters(1)
	rig.Await(t, "the delivery", func() bool { return len(r.Get("/v2/logs?state=DELIVERED").Items("logs")) == 1 })

	peer := rig.New(t, rig.Settings{"HTTP_TOKENS": app + ":" + r.Token})
	for _, got := range []map[string]float64{scrape(t, r.Client), scrape(t, peer.Client)} {
		for series, want := range map[string]float64{
			`duepost_messages_published_total{app=%q}`:        8,
			`duepost_messages_delivered_total{app=%q}`:        1,
			`duepost_messages_retried_total{app=%q}`:          2,
			`duepost_messages_dead_lettered_total{app=%q}`:    1,
			`duepost_messages_cancelled_total{app=%q}`:        1,
			`duepost_messages{app=%q,state="delayed"}`:        1,
			`duepost_messages{app=%q,state="due"}`:            2,
			`duepost_messages{app=%q,state="in_flight"}`:      2,
			`duepost_dead_letters{app=%q}`:                    1,
			`duepost_delivery_duration_seconds_count{app=%q}`: 4,
			`duepost_app_accepting{app=%q}`:                   1,
		} {
			assert.Equal(t, want, got[fmt.Sprintf(series, app)], series)
		}
		assert.GreaterOrEqual(t, got[fmt.Sprintf(`duepost_delivery_lateness_seconds_bucket{app=%q,le="+Inf"}`, app)], 5.0)
		assert.Positive(t, got[fmt.Sprintf(`duepost_oldest_message_age_seconds{app=%q}`, app)])
		assert.Positive(t, got[fmt.Sprintf(`duepost_app_bytes{app=%q,kind="pending"}`, app)])
	}
}

func TestOnlyAMetricsTokenSeesOtherApps(t *testing.T) {
	t.Parallel()
	mine, theirs, watcher := testkit.App(t), testkit.App(t), auth.GenerateSecret("watcher")
	r := rig.New(t, rig.Settings{"HTTP_TOKENS": fmt.Sprintf("%s:%s,%s:%s,%s:%s:metrics",
		mine, auth.GenerateSecret(mine), theirs, auth.GenerateSecret(theirs), mine, watcher)})

	own, all := string(r.Get("/metrics").OK().Body), string(r.As(watcher).Get("/metrics").OK().Body)

	assert.Contains(t, own, mine)
	assert.NotContains(t, own, theirs)
	assert.NotContains(t, own, "go_goroutines")
	for _, want := range []string{mine, theirs, "go_goroutines"} {
		assert.Contains(t, all, want)
	}
	r.As(watcher).Get("/v2/logs").Refused(http.StatusForbidden, "read")
}

func TestEachStoreReportsItsVitalsUntilItIsDown(t *testing.T) {
	t.Parallel()
	store := testkit.StartRedis(t, "--maxmemory", "64mb", "--slowlog-log-slower-than", "0", "--slowlog-max-len", "7")
	cache := testkit.StartRedis(t, "--maxmemory", "4mb", "--maxmemory-policy", "allkeys-lru")
	require.NoError(t, cache.Client().Do(t.Context(), "acl", "setuser", "default", "-@admin").Err())
	r := rig.New(t, rig.Settings{"REDIS_URL": store.URL(), "CACHE_REDIS_URL": cache.URL()})
	of := func(store, name string) string {
		return fmt.Sprintf(`duepost_store_%s{shard="0",store=%q}`, name, store)
	}

	r.Get("/cache/get/absent").OK()
	for i := range 100 {
		r.Post(fmt.Sprint("/cache/set/", i), nil, strings.Repeat("x", 64<<10)).OK()
	}
	r.Post("/cache/pipeline", nil, `[["set", "fresh", "1"], ["get", "fresh"]]`).OK()
	got := scrape(t, r.Client)

	assert.EqualValues(t, 64<<20, got[of("main", "memory_limit_bytes")])
	assert.EqualValues(t, 7, got[of("main", "slowlog_length")])
	assert.Contains(t, got, of("main", "evictions_total"))
	assert.Zero(t, got[of("main", "evictions_total")])
	for _, name := range []string{"up", "memory_bytes", "evictions_total", "hits_total", "misses_total", "clients"} {
		assert.Positive(t, got[of("cache", name)], name)
	}
	assert.NotContains(t, got, of("cache", "slowlog_length"), "the ACL hides it")

	store.Kill()
	got = scrape(t, r.Client)

	assert.Contains(t, got, of("main", "up"))
	assert.Zero(t, got[of("main", "up")])
	assert.EqualValues(t, 1, got[of("cache", "up")])
}
