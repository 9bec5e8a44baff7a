package api_test

import (
	"fmt"
	"net/url"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/duepost/duepost/internal/auth"
	"github.com/duepost/duepost/internal/testkit"
	"github.com/duepost/duepost/internal/testkit/rig"
)

func TestATokenIsRequired(t *testing.T) {
	t.Parallel()
	r := rig.New(t)

	r.As("").Get("/v2/schedules").Refused(401, "no token")
	r.As(r.Token+"x").Get("/v2/schedules").Refused(401, "invalid token")
	r.As("").Get("/v2/schedules?qstash_token=" + url.QueryEscape(r.Token)).OK()
	r.As("").Do("GET", "/v2/schedules", rig.Header{"Authorization": "bearer  " + r.Token}, "").OK()
}

// routesByScope lists every route that takes a token, but for publishing to a hook's own group.
var routesByScope = map[string][]string{
	"publish": {
		"POST /v2/publish", "POST /v2/enqueue/q", "POST /v2/enqueue/q/g", "POST /v2/batch",
		"POST /v2/trigger/u", "POST /v2/batch/trigger", "POST /v2/wait/e", "POST /v2/notify/e", "GET /v2/workflows/runs/r",
	},
	"publish+manage": {"DELETE /v2/workflows/runs/r"},
	"read": {
		"GET /v2/messages/m", "GET /v2/queues", "GET /v2/queues/q", "GET /v2/flowControl", "GET /v2/flowControl/k",
		"GET /v2/globalParallelism", "GET /v2/schedules", "GET /v2/schedules/s", "GET /v2/Schedules/s", "GET /v2/topics",
		"GET /v2/topics/g", "GET /v2/dlq", "GET /v2/dlq/1-0", "GET /v2/logs", "GET /v2/events", "GET /v1/cron/preview", "GET /v1/history", "GET /v1/backup",
		"GET /v2/waiters/e", "GET /v2/workflows/logs", "GET /v2/workflows/events", "GET /v2/workflows/dlq", "GET /v2/workflows/dlq/1-0",
	},
	"manage": {
		"POST /v2/messages/m/retry", "DELETE /v2/messages", "DELETE /v2/messages/m",
		"POST /v2/queues", "POST /v2/queues/q/pause", "POST /v2/queues/q/resume", "DELETE /v2/queues/q",
		"POST /v2/flowControl/k/pause", "POST /v2/flowControl/k/resume", "POST /v2/flowControl/k/pin",
		"POST /v2/flowControl/k/unpin", "POST /v2/flowControl/k/resetRate", "POST /v2/flowControl/k/reset",
		"POST /v2/schedules", "POST /v2/schedules/g", "POST /v2/Schedules/g", "DELETE /v2/schedules/s",
		"POST /v1/schedules/s/run",
		"POST /v2/schedules/s/pause", "POST /v2/schedules/s/resume", "PATCH /v2/schedules/s/pause", "PATCH /v2/schedules/s/resume",
		"PATCH /v2/topics/g", "POST /v2/topics/g/endpoints", "DELETE /v2/topics/g/endpoints", "DELETE /v2/topics/g",
		"POST /v2/dlq/retry", "POST /v2/dlq/retry/1-0", "DELETE /v2/dlq", "DELETE /v2/dlq/1-0",
		"DELETE /v2/workflows/runs", "DELETE /v2/workflows/dlq", "DELETE /v2/workflows/dlq/1-0",
		"POST /v2/workflows/dlq/resume", "POST /v2/workflows/dlq/resume/1-0", "POST /v2/workflows/dlq/restart", "POST /v2/workflows/dlq/restart/1-0",
		"POST /v2/workflows/dlq/callback/1-0", "DELETE /v2/workflows/dlq/callback/1-0",
		"GET /v2/keys", "POST /v2/keys/rotate", "POST /v2/rotate",
		"POST /v1/messages/m/reschedule", "POST /v1/messages/m/resend", "POST /v1/erase",
		"PUT /v1/credentials/c", "DELETE /v1/credentials/c", "PUT /v1/alerts/a", "DELETE /v1/alerts/a", "POST /v1/alerts/a/test",
		"GET /v1/apply", "POST /v1/apply", "DELETE /v1/deduplication/d", "GET /v1/old-secret", "GET /v1/audit",
		"GET /v1/sources", "GET /v1/sources/s", "PUT /v1/sources/s", "DELETE /v1/sources/s", "POST /v1/sources/s/replace-url", "GET /v1/sources/s/activity",
	},
	"kv": {
		"POST /v1/limit", "POST /v1/lock/acquire", "POST /v1/lock/extend", "POST /v1/lock/release",
		"POST /v1/cache/get", "POST /v1/cache/set", "POST /v1/cache/delete", "POST /v1/batch",
		"PUT /v1/vector-indexes/i", "DELETE /v1/vector-indexes/i",
		"POST /vector/i/upsert", "POST /vector/i/upsert-data", "POST /vector/i/update", "POST /vector/i/delete", "DELETE /vector/i/reset/n",
		"POST /vector/i/delete-namespace/n", "POST /vector/i/rename-namespace",
	},
	"kv+read": { // either will do
		"POST /redis", "GET /redis/get/k", "POST /redis/get/k", "PUT /redis/get/k", "POST /redis/pipeline", "POST /redis/multi-exec",
		"POST /cache", "GET /cache/get/k", "POST /cache/get/k", "PUT /cache/get/k", "POST /cache/pipeline", "POST /cache/multi-exec",
		"GET /v1/vector-indexes", "GET /v1/vector-indexes/i",
		"POST /vector/i/query", "POST /vector/i/fetch/n", "POST /vector/i/range", "GET /vector/i/random", "POST /vector/i/info", "GET /vector/i/list-namespaces",
	},
	"queues": {
		"POST /v1/queues/q/push", "POST /v1/queues/q/receive", "POST /v1/queues/q/ack", "POST /v1/queues/q/extend",
		"POST /v1/queues/q/hand-back", "POST /v1/queues/q/purge", "DELETE /v1/queues/q",
		"POST /kafka/produce", "POST /kafka/consume/g/i", "POST /kafka/commit/g/i", "POST /kafka/delete-consumer/g/i",
	},
	"admin": {
		"POST /v1/admin/apps", "GET /v1/admin/apps", "GET /v1/admin/apps/a", "PATCH /v1/admin/apps/a", "DELETE /v1/admin/apps/a",
		"POST /v1/admin/apps/a/tokens", "GET /v1/admin/apps/a/tokens", "DELETE /v1/admin/apps/a/tokens/t", "GET /v1/admin/audit",
	},
	"manage+read":   {"GET /v1/credentials", "GET /v1/credentials/c", "GET /v1/alerts", "GET /v1/alerts/a", "GET /v1/troubles"},
	"webhooks":      {"PUT /v1/portal"},
	"webhooks+read": {"GET /v1/portal"},
	"metrics+read":  {"GET /metrics"},
	"queues+read": {
		"GET /v1/queues", "GET /v1/queues/q",
		"POST /kafka/fetch", "GET /kafka/topics", "POST /kafka/offsets/latest", "POST /kafka/committed/g/i", "GET /kafka/consumers",
	},
}

func TestEveryRouteNeedsItsScope(t *testing.T) {
	t.Parallel()
	app, secrets := testkit.App(t), map[string]string{}
	var tokens []string
	for _, scope := range []string{"publish", "read", "manage", "kv", "queues", "metrics", "webhooks", "hook=g"} {
		secrets[scope] = auth.GenerateSecret(app)
		tokens = append(tokens, fmt.Sprintf("%s:%s:%s", app, secrets[scope], scope))
	}
	r := rig.New(t, rig.Settings{"HTTP_TOKENS": strings.Join(tokens, ",")})
	secrets["admin"] = r.Admin.Token

	for scopes, calls := range routesByScope {
		needed := strings.Split(scopes, "+")
		for _, call := range calls {
			method, path, _ := strings.Cut(call, " ")
			r.As("").Do(method, path, nil, "").Refused(401, "no token")
			for scope, secret := range secrets {
				if reply := r.As(secret).Do(method, path, nil, ""); slices.Contains(needed, scope) {
					assert.NotContains(t, []int{401, 403, 405, 500}, reply.Status, call)
				} else {
					reply.Refused(403, needed[0])
				}
			}
		}
	}
	r.As(secrets["read"]).Post("/v2/publish/g", nil, "").Refused(403, "publish")
	r.As(secrets["manage"]).Post("/v2/publish/g", nil, "").Refused(403, "publish")
	r.Admin.Post("/v2/publish/g", nil, "").Refused(403, "publish")
}

func TestANarrowedTokenReachesOnlyRedisCommands(t *testing.T) {
	t.Parallel()
	app := testkit.App(t)
	r := rig.New(t, rig.Settings{"HTTP_TOKENS": app + ":" + auth.GenerateSecret(app) + ":prefix=cart:"})

	for _, calls := range routesByScope {
		for _, call := range calls {
			method, path, _ := strings.Cut(call, " ")
			if reply := r.Do(method, path, nil, ""); strings.HasPrefix(path, "/redis") || strings.HasPrefix(path, "/cache") {
				assert.NotContains(t, []int{401, 403, 405, 500}, reply.Status, call)
			} else {
				reply.Refused(403, "narrowed")
			}
		}
	}
}

func TestNoCreatedTokenReachesAnAdminRoute(t *testing.T) {
	t.Parallel()
	r := rig.New(t, rig.Settings{"REDIS_URL": testkit.StartRedis(t).URL()})
	r.Admin.Post("/v1/admin/apps", nil, `{"name": "a"}`).OK()
	token := r.Admin.Post("/v1/admin/apps/a/tokens", nil, `{"name": "all", "scopes": ["publish", "read", "manage", "kv", "queues", "metrics"]}`).Object()

	for _, call := range routesByScope["admin"] {
		method, path, _ := strings.Cut(call, " ")
		r.As(token["secret"].(string)).Do(method, path, nil, "").Refused(403, "admin")
	}
}

func TestThereAreNoAdminRoutesWithoutAnAdminToken(t *testing.T) {
	t.Parallel()
	r := rig.New(t, rig.Settings{"ADMIN_TOKEN": ""})

	for _, call := range routesByScope["admin"] {
		method, path, _ := strings.Cut(call, " ")
		r.Do(method, path, nil, "").Refused(404, "no such route")
		r.As("").Do(method, path, nil, "").Refused(404, "no such route")
	}
}

func TestATokenPastItsRateIsRefusedForAMoment(t *testing.T) {
	t.Parallel()
	app := testkit.App(t)
	other := auth.GenerateSecret(app)
	r := rig.New(t, rig.Settings{"API_RATE_LIMIT": "2", "HTTP_TOKENS": fmt.Sprintf("%s:%s,%[1]s:%[3]s", app, auth.GenerateSecret(app), other)})
	r.Get("/v2/queues").OK()
	r.Get("/v2/queues").OK()

	var reply *rig.Reply
	rig.Await(t, "a refusal", func() bool {
		reply = r.Get("/v2/queues")
		return reply.Status != 200
	})

	reply.Refused(429, "API_RATE_LIMIT")
	assert.Equal(t, "2", reply.Header.Get("Burst-RateLimit-Limit"))
	assert.Equal(t, "0", reply.Header.Get("Burst-RateLimit-Remaining"))
	assert.Regexp(t, `^\d{10}$`, reply.Header.Get("Burst-RateLimit-Reset"))
	assert.Empty(t, reply.Header.Get("RateLimit-Limit"), "SDKs would take it for a daily limit")
	r.As(other).Get("/v2/queues").OK()
	rig.Await(t, "the next window", func() bool { return r.Get("/v2/queues").Status == 200 })
}

// twoApps starts a node with two apps, and returns a client of each.
func twoApps(t *testing.T) (one, other *rig.Client) {
	first, second := testkit.App(t), testkit.App(t)
	secret := auth.GenerateSecret(second)
	r := rig.New(t, rig.Settings{"HTTP_TOKENS": fmt.Sprintf("%s:%s,%s:%s", first, auth.GenerateSecret(first), second, secret)})
	return r.Client, r.As(secret)
}

func TestAppsCannotReachEachOther(t *testing.T) {
	t.Parallel()
	r, other := twoApps(t)
	receiver := rig.NewReceiver(t, rig.Status(500))
	waiting := rig.Header{"Upstash-Delay": "1h", "Upstash-Deduplication-Id": "same"}

	id := r.Publish(receiver.URL, waiting, "")
	r.Post("/v2/schedules/"+receiver.URL, rig.Header{"Upstash-Cron": "@yearly", "Upstash-Schedule-Id": "s"}, "").OK()
	r.Publish(receiver.URL, rig.Header{"Upstash-Retries": "0"}, "")
	letter := r.AwaitDeadLetters(1)[0]["dlqId"].(string)

	assert.NotEqual(t, id, other.Publish(receiver.URL, waiting, ""))
	assert.NotEqual(t, r.Get("/v2/keys").Object(), other.Get("/v2/keys").Object())
	for _, path := range []string{"/v2/messages/" + id, "/v2/schedules/s", "/v2/dlq/" + letter} {
		other.Get(path).Refused(404, "not found")
		other.Delete(path)
		r.Get(path).OK()
	}
}

func TestAppsCannotReachEachOthersPullQueues(t *testing.T) {
	t.Parallel()
	r, other := twoApps(t)
	const queue, job = "/v1/queues/jobs", `{"body": "job", "deduplicationId": "same"}`
	r.Post(queue+"/push", nil, `[`+job+`, {"body": "waiting"}]`).OK()
	receipt := r.Post(queue+"/receive", nil, `{"visibility": "1h"}`).Items("messages")[0]["receipt"]
	receipts := fmt.Sprintf(`{"receipts": [%q]}`, receipt)

	assert.Empty(t, other.Get("/v1/queues").List())
	other.Get(queue).Refused(404, "not found")
	assert.Empty(t, other.Post(queue+"/receive", nil, "").Items("messages"))
	for _, action := range []string{"/ack", "/extend", "/hand-back"} {
		assert.Equal(t, []any{receipt}, other.Post(queue+action, nil, receipts).Object()["stale"], action)
	}
	assert.NotContains(t, other.Post(queue+"/push", nil, job).Object(), "deduplicated")
	assert.EqualValues(t, 1, other.Post(queue+"/purge", nil, "").Object()["purged"])
	other.Delete(queue).OK()

	assert.EqualValues(t, 1, r.Get(queue).Object()["depth"])
	assert.EqualValues(t, 1, r.Post(queue+"/ack", nil, receipts).Object()["done"])
}

func TestAppsCannotReachEachOthersTopics(t *testing.T) {
	t.Parallel()
	r, other := twoApps(t)
	const topic = `{"topic": "orders"}`
	consume := func(c *rig.Client, instance string) []any {
		settings := rig.Header{"Kafka-Auto-Offset-Reset": "earliest", "Kafka-Enable-Auto-Commit": "false"}
		return rig.Column(c.Post("/kafka/consume/billing/"+instance, settings, topic).List(), "value")
	}
	r.Post("/kafka/produce", nil, `[{"topic": "orders", "value": "a"}, {"topic": "orders", "value": "b"}]`).OK()
	assert.Equal(t, []any{"a", "b"}, consume(r, "first"))
	r.Post("/kafka/commit/billing/first", nil, "").OK()

	assert.Empty(t, other.Get("/kafka/topics").Object())
	assert.Empty(t, other.Get("/kafka/consumers").List())
	assert.Empty(t, other.Post("/kafka/fetch", nil, `{"topic": "orders", "offset": 0, "timeout": 0}`).List())
	assert.Empty(t, other.Post("/kafka/committed/billing/first", nil, topic).List())
	assert.EqualValues(t, 0, other.Post("/kafka/offsets/latest", nil, topic).List()[0]["offset"])
	assert.EqualValues(t, 0, other.Post("/kafka/produce", nil, `{"topic": "orders", "value": "c"}`).List()[0]["offset"])
	assert.Equal(t, []any{"c"}, consume(other, "second"), "the other app's instance does not hold this topic")
	other.Post("/kafka/commit/billing/second", nil, "").OK()
	other.Post("/kafka/delete-consumer/billing/first", nil, "").OK()

	assert.EqualValues(t, 2, r.Post("/kafka/committed/billing/first", nil, topic).List()[0]["offset"])
	assert.Equal(t, []any{"billing"}, rig.Column(r.Get("/kafka/consumers").List(), "name"))
}
