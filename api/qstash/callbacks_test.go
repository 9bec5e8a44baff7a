package qstash_test

import (
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/duepost/duepost/internal/testkit/rig"
)

func TestACallbackReportsEveryAttempt(t *testing.T) {
	t.Parallel()
	r, callbacks := rig.New(t), rig.NewReceiver(t)
	receiver := rig.NewReceiver(t, rig.Status(503), rig.Answer(201, rig.Header{"Made": "yes"}, "done"))
	id := enqueue(r, "q", receiver.URL, rig.Header{
		"Upstash-Retry-Delay": "0", "Upstash-Forward-A": "1", "Upstash-Failure-Callback": callbacks.URL + "/failed",
		"Upstash-Callback": callbacks.URL, "Upstash-Callback-Method": "PUT", "Upstash-Callback-Forward-B": "2",
	}, "hi")

	byAttempt := map[any]rig.Object{}
	for _, got := range callbacks.Await(2) {
		assert.Equal(t, "PUT", got.Method)
		assert.Subset(t, got.Header, http.Header{"Content-Type": {"application/json"}, "B": {"2"}})
		assert.NotEmpty(t, got.Header.Get("Upstash-Signature"))
		assert.NotContains(t, got.Header, "A")
		report := decodeReport(t, got)
		byAttempt[report["retried"]] = report
	}

	assertFields(t, rig.Object{"status": 503.0, "body": "", "dlqId": nil}, byAttempt[0.0])
	last := byAttempt[1.0]
	assert.Equal(t, rig.Object{
		"status": 201.0, "body": encoded("done"), "header": last["header"], "retried": 1.0, "maxRetries": 3.0,
		"sourceMessageId": id, "url": receiver.URL, "method": "POST", "sourceHeader": rig.Object{"A": []any{"1"}},
		"sourceBody": encoded("hi"), "callerIP": "127.0.0.1", "createdAt": last["createdAt"], "notBefore": last["notBefore"],
	}, last)
	assert.Equal(t, []any{"yes"}, last["header"].(rig.Object)["Made"])
	assert.InDelta(t, time.Now().UnixMilli(), last["createdAt"], 600_000)
	assert.Empty(t, r.Get("/v2/logs?path=/failed").Items("logs"))
}

func TestAFailureCallbackNamesTheDeadLetter(t *testing.T) {
	t.Parallel()
	for name, size := range map[string]int{"small": 1, "large": 1 << 20} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r, receiver := rig.New(t), rig.NewReceiver(t, rig.Answer(500, nil, "no"))
			callbacks, body := rig.NewReceiver(t, rig.Status(500), rig.Status(200)), strings.Repeat("\xff", size)
			addGroup(r, "g", receiver.URL)
			r.Post("/v2/publish/g", rig.Header{
				"Upstash-Retries": "1", "Upstash-Retry-Delay": "0",
				"Upstash-Failure-Callback": callbacks.URL, "Upstash-Failure-Callback-Retry-Delay": "0",
			}, body).OK()

			first, again := callbacks.Next(), callbacks.Next()

			assert.Equal(t, first.Header["Upstash-Message-Id"], again.Header["Upstash-Message-Id"])
			assertFields(t, rig.Object{
				"dlqId": r.AwaitDeadLetters(1)[0]["dlqId"], "status": 500.0, "retried": 1.0, "body": encoded("no"),
				"sourceBody": encoded(body), "topicName": "g", "endpointName": "e0",
			}, decodeReport(t, again))
		})
	}
}

func TestACallbackAfterNoResponseHasStatusZero(t *testing.T) {
	t.Parallel()
	r, receiver, callbacks := rig.New(t), rig.NewReceiver(t, rig.Hold(nil)), rig.NewReceiver(t)

	r.Publish(receiver.URL, rig.Header{"Upstash-Retries": "0", "Upstash-Timeout": "0.05s", "Upstash-Callback": callbacks.URL}, "")

	report := decodeReport(t, callbacks.Next())
	assertFields(t, rig.Object{"status": 0.0, "body": "", "sourceBody": ""}, report)
	assert.NotEmpty(t, report["error"])
}

func TestACallbackGetsAllOfASuccessOrSaysWhyNot(t *testing.T) {
	t.Parallel()
	const kept, limit = 16 << 10, 4 << 20
	text := strings.Repeat("0123456", limit/7+1)
	breaksOff := func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Length", "100")
		_, _ = w.Write([]byte(text[:10]))
	}
	for name, c := range map[string]struct {
		answer      http.HandlerFunc
		wantedBytes int
		wantedError any
	}{
		"long":       {rig.Answer(200, nil, text[:300_000]), 300_000, nil},
		"too long":   {rig.Answer(200, nil, text[:limit+1]), kept, "the response is longer than the limit of 4194304 bytes"},
		"broken off": {breaksOff, 10, "the response broke off, or ran out of time, after 10 bytes"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r, callbacks := rig.New(t), rig.NewReceiver(t)
			id := r.Publish(rig.NewReceiver(t, c.answer).URL, rig.Header{"Upstash-Callback": callbacks.URL}, "")

			report := decodeReport(t, callbacks.Next())

			assertFields(t, rig.Object{"status": 200.0, "body": encoded(text[:c.wantedBytes]), "error": c.wantedError}, report)
			assertFields(t, rig.Object{"state": "DELIVERED", "error": nil}, awaitLogs(t, r, "messageId="+id, 3)[2])
		})
	}
}
