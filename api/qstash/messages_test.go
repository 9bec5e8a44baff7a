package qstash_test

import (
	"net/http"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/duepost/duepost/internal/testkit/rig"
)

func TestGetAndCancelAWaitingMessage(t *testing.T) {
	t.Parallel()
	r, receiver := rig.New(t), rig.NewReceiver(t)
	id := r.Publish(receiver.URL, rig.Header{"Upstash-Delay": "10d", "Upstash-Retries": "0", "Upstash-Forward-test-header": "a"}, "\xff")

	got := r.Get("/v2/messages/" + id).Object()
	assert.InDelta(t, 10*86_400_000, got["notBefore"].(float64)-got["createdAt"].(float64), 1)
	assert.Equal(t, rig.Object{
		"messageId": id, "url": receiver.URL, "method": "POST", "maxRetries": 0.0, "bodyBase64": "/w==",
		"header": rig.Object{"Test-Header": []any{"a"}}, "callerIP": "127.0.0.1", "callerIp": "127.0.0.1",
		"notBefore": got["notBefore"], "createdAt": got["createdAt"],
	}, got)

	reply := r.Delete("/v2/messages/" + id)
	assert.Equal(t, 202, reply.Status)
	assert.JSONEq(t, `{"cancelled":1}`, string(reply.Body))
	r.Delete("/v2/messages/"+id).Refused(404, id)
	r.Get("/v2/messages/"+id).Refused(404, id)
}

func TestCancellingInFlightAbortsTheRequest(t *testing.T) {
	t.Parallel()
	aborted := make(chan struct{})
	r := rig.New(t)
	receiver := rig.NewReceiver(t, func(_ http.ResponseWriter, request *http.Request) {
		<-request.Context().Done()
		close(aborted)
	})
	id := r.Publish(receiver.URL, nil, "")
	receiver.Next()
	r.Get("/v2/messages/" + id).OK()

	r.Delete("/v2/messages/" + id).OK()

	<-aborted
	r.Get("/v2/messages/"+id).Refused(404, id)
}
