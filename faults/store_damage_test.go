package faults_test

import (
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/duepost/duepost/internal/auth"
	"github.com/duepost/duepost/internal/queue"
	"github.com/duepost/duepost/internal/testkit"
	"github.com/duepost/duepost/internal/testkit/rig"
)

func TestDamageStaysWithItsMessageOrItsApp(t *testing.T) {
	t.Parallel()
	redis, otherSecret := testkit.StartRedis(t), auth.GenerateSecret("other")
	r := rig.New(t, rig.Settings{"REDIS_URL": redis.URL(), "HTTP_TOKENS": "shop:" + auth.GenerateSecret("shop") + ",other:" + otherSecret})
	receiver := rig.NewReceiver(t)

	id := r.Publish(receiver.URL, rig.Header{"Upstash-Delay": "1h"}, "damaged")
	require.NoError(t, redis.Client().HSet(t.Context(), "duepost:{shop}:records", id, "garbage").Err())
	require.NoError(t, queue.RunNow(t.Context(), r.App, id))
	letter := r.AwaitDeadLetters(1)[0]
	assert.Equal(t, id, letter["messageId"])
	r.Post("/v2/dlq/retry/"+letter["dlqId"].(string), nil, "").Refused(http.StatusConflict, "nothing left to send")
	r.Get("/v2/logs").OK()
	r.Publish(receiver.URL, nil, "whole")
	assert.Equal(t, "whole", string(receiver.Next().Body))
	assert.Regexp(t, `app=shop .*`+id, r.Log())

	require.NoError(t, redis.Client().Set(t.Context(), "duepost:{shop}:records", "garbage", 0).Err())
	r.Post("/v2/publish/"+receiver.URL, nil, "refused").Refused(http.StatusInternalServerError, "damaged")
	r.As(otherSecret).Publish(receiver.URL, nil, "another app's")
	assert.Equal(t, "another app's", string(receiver.Next().Body))
	r.Get("/healthz").OK()
	assert.False(t, strings.Contains(r.Log(), "calls to the store are failing"), "it was reported as an outage")
}
