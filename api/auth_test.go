package api_test

import (
	"fmt"
	"net/url"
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

func TestScopes(t *testing.T) {
	t.Parallel()
	app, secrets := testkit.App(t), map[string]string{}
	var tokens []string
	for _, scope := range []string{"publish", "read", "manage"} {
		secrets[scope] = auth.GenerateSecret(app)
		tokens = append(tokens, fmt.Sprintf("%s:%s:%s", app, secrets[scope], scope))
	}
	r := rig.New(t, rig.Settings{"HTTP_TOKENS": strings.Join(tokens, ",")})

	for call, needed := range map[string]string{
		"POST /v2/publish/":          "publish",
		"GET /v2/messages/m":         "read",
		"GET /v2/schedules":          "read",
		"GET /v2/dlq":                "read",
		"GET /v2/keys":               "manage",
		"POST /v2/keys/rotate":       "manage",
		"DELETE /v2/messages/m":      "manage",
		"POST /v2/schedules/s/pause": "manage",
		"POST /v2/dlq/retry":         "manage",
		"DELETE /v2/dlq":             "manage",
	} {
		method, path, _ := strings.Cut(call, " ")
		for scope, secret := range secrets {
			if reply := r.As(secret).Do(method, path, nil, ""); scope == needed {
				assert.NotContains(t, []int{401, 403}, reply.Status, call)
			} else {
				reply.Refused(403, needed)
			}
		}
	}
}

func TestAppsCannotReachEachOther(t *testing.T) {
	t.Parallel()
	first, second := testkit.App(t), testkit.App(t)
	secret := auth.GenerateSecret(second)
	r := rig.New(t, rig.Settings{"HTTP_TOKENS": fmt.Sprintf("%s:%s,%s:%s", first, auth.GenerateSecret(first), second, secret)})
	other, receiver := r.As(secret), rig.NewReceiver(t, rig.Status(500))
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
