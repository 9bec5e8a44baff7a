package native_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/duepost/duepost/internal/testkit/rig"
)

func TestNothingNewCanUseASecretThatDerivesFromAURL(t *testing.T) {
	t.Parallel()
	const url, advice = "http://127.0.0.1:1/hook", "customer's endpoint"
	r := rig.New(t, rig.Settings{"WEBHOOK_KEYS": "whatever an earlier init wrote"})
	standard := rig.Header{"Duepost-Signature": "standard-webhooks"}
	r.Post("/v2/topics/g/endpoints", nil, `{"endpoints":[{"url":"`+url+`"}]}`).OK()

	for _, path := range []string{"/v2/publish/" + url, "/v2/publish/g", "/v2/enqueue/q/" + url, "/v2/trigger/" + url} {
		r.Post(path, standard, "").Refused(400, advice)
	}
	r.Post("/v2/publish/"+url+"?duepost-signature=standard-webhooks", nil, "").Refused(400, advice)
	r.Post("/v2/schedules/"+url, rig.Header{"Upstash-Cron": "@daily", "Duepost-Signature": "standard-webhooks"}, "").Refused(400, advice)
	r.Do("PATCH", "/v2/topics/g", nil, `{"headers":{"Duepost-Signature":"standard-webhooks"}}`).Refused(400, advice)
	r.Get("/v1/webhook-secret?url="+url).Refused(410, advice)
	r.Post("/v1/webhook-keys/rotate", nil, "").Refused(410, advice)

	r.Get("/v1/old-secret").Refused(400, "url")
	assert.Equal(t, "no-store", r.Get("/v1/old-secret?url="+url).OK().Header.Get("Cache-Control"))
}
