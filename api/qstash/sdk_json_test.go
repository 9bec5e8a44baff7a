package qstash_test

import (
	"maps"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/duepost/duepost/internal/testkit/rig"
)

// The Python SDK indexes these fields directly, and the Go SDK decodes them by type.
func TestRequiredFieldsArePresentWhenZeroAndNothingIsNull(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	silent := rig.NewReceiver(t, func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) })
	once := rig.Header{"Upstash-Retries": "0"}
	r.Publish(silent.URL, once, "")
	letter := r.AwaitDeadLetters(1)[0]["dlqId"].(string)
	id := r.Publish(silent.URL, rig.Header{"Upstash-Retries": "0", "Upstash-Delay": "1h"}, "")
	r.Post("/v2/schedules/"+silent.URL, rig.Header{"Upstash-Cron": leapDay, "Upstash-Schedule-Id": "s", "Upstash-Retries": "0"}, "").OK()
	r.Post("/v2/queues/", nil, `{"queueName":"q","parallelism":0,"paused":false}`).OK()
	r.Post("/v2/topics/g/endpoints", nil, `{"endpoints":[{"url":"`+silent.URL+`","name":null}]}`).OK()
	r.Post("/v2/flowControl/k/pin?parallelism=1", nil, "").OK()

	const ofMessage = "messageId url method maxRetries notBefore createdAt callerIP callerIp"
	for path, fields := range map[string]string{
		"/v2/messages/" + id:    ofMessage,
		"/v2/dlq/" + letter:     ofMessage + " dlqId responseStatus error",
		"/v2/schedules/s":       "scheduleId cron destination createdAt method retries isPaused nextScheduleTime callerIP callerIp",
		"/v2/queues/q":          "name parallelism createdAt updatedAt lag paused",
		"/v2/topics/g":          "name createdAt updatedAt endpoints",
		"/v2/globalParallelism": "parallelismMax parallelismCount",
		"/v2/keys":              "current next",
		"/v2/logs":              "logs",
		"/v2/dlq":               "messages",
		"/v2/flowControl/k": "flowControlKey waitListSize parallelismMax parallelismCount rateMax rateCount " +
			"ratePeriod ratePeriodStart isPaused isPinnedParallelism isPinnedRate",
	} {
		reply := r.Get(path)
		assert.ElementsMatch(t, strings.Fields(fields), slices.Collect(maps.Keys(reply.Object())), path)
		assert.NotContains(t, string(reply.Body), ":null", path)
	}
	assertFields(t, rig.Object{"responseStatus": 0.0, "maxRetries": 0.0}, r.Get("/v2/dlq/"+letter).Object())
	assertFields(t, rig.Object{"parallelism": 1.0, "lag": 0.0, "paused": false}, r.Get("/v2/queues/q").Object())
	assert.Equal(t, []any{rig.Object{"url": silent.URL}}, r.Get("/v2/topics/g").Object()["endpoints"])
	for _, log := range r.Get("/v2/logs").Items("logs") {
		assert.Subset(t, slices.Collect(maps.Keys(log)), []string{"time", "messageId", "state", "url"})
	}
}

func TestEmptyListsAreArraysWithNoCursor(t *testing.T) {
	t.Parallel()
	r := rig.New(t)

	for path, want := range map[string]string{
		"queues": `[]`, "queues/": `[]`, "topics": `[]`, "schedules": `[]`, "flowControl": `[]`,
		"dlq": `{"messages":[]}`, "logs": `{"logs":[]}`, "events": `{"events":[]}`,
	} {
		assert.JSONEq(t, want, string(r.Get("/v2/"+path).OK().Body), path)
	}
	assert.JSONEq(t, `{"responses":[]}`, string(r.Post("/v2/dlq/retry", nil, "").OK().Body))
	assert.JSONEq(t, `[]`, string(r.Post("/v2/batch", nil, "[]").OK().Body))
}

func TestBothSpellingsOfANameAreSent(t *testing.T) {
	t.Parallel()
	r, receiver, callbacks := rig.New(t), rig.NewReceiver(t, rig.Answer(500, rig.Header{"Why": "busy"}, "no")), rig.NewReceiver(t)
	addGroup(r, "g", receiver.URL)
	id := r.Post("/v2/enqueue/q/g", rig.Header{
		"Upstash-Retry-Delay": "3600000", "Upstash-Label": "b, a", "Upstash-Timeout": "7s",
		"Upstash-Flow-Control-Key": "k", "Upstash-Flow-Control-Value": "rate=5",
		"Upstash-Failure-Callback": callbacks.URL, "Upstash-Failure-Callback-Forward-A": "1",
	}, "hi").List()[0]["messageId"].(string)

	log, waiting := awaitLogs(t, r, "state=ERROR", 1)[0], r.Get("/v2/messages/"+id).Object()

	for _, got := range []rig.Object{log, waiting} {
		assertFields(t, rig.Object{
			"topicName": "g", "endpointName": "e0", "queueName": "q", "label": "b", "labels": []any{"b", "a"},
			"retryDelayExpression": "3600000", "failureCallback": callbacks.URL, "callerIP": "127.0.0.1", "callerIp": "127.0.0.1",
			"flowControlKey": "k", "rate": 5.0, "period": 1.0, "parallelism": nil,
		}, got)
	}
	header := rig.Object{"A": []any{"1"}}
	assertFields(t, rig.Object{"urlGroup": "g", "body": "hi", "failureCallbackHeader": header}, waiting)
	assertFields(t, rig.Object{
		"retryDelayExpr": "3600000", "body": encoded("hi"), "failureCallbackHeaders": header, "timeout": 7000.0,
		"responseStatus": 500.0, "responseBody": encoded("no"), "responseHeaders": log["responseHeader"],
	}, log)
	assert.Equal(t, []any{"busy"}, log["responseHeader"].(rig.Object)["Why"])
}

func TestTheSixAliases(t *testing.T) {
	t.Parallel()
	r, receiver := rig.New(t), rig.NewReceiver(t)

	id := r.Post("/v2/Schedules/"+receiver.URL, rig.Header{"Upstash-Cron": leapDay}, "").Object()["scheduleId"].(string)
	r.Do("PATCH", "/v2/schedules/"+id+"/pause", nil, "").OK()
	assertFields(t, rig.Object{"isPaused": true, "destination": receiver.URL}, r.Get("/v2/Schedules/"+id).Object())
	r.Do("PATCH", "/v2/schedules/"+id+"/resume", nil, "").OK()
	assert.Equal(t, false, r.Get("/v2/Schedules/" + id).Object()["isPaused"])

	before := r.Get("/v2/keys").Object()
	assert.Equal(t, before["next"], r.Post("/v2/rotate", nil, "").Object()["current"])

	r.Publish(receiver.URL, nil, "")
	assert.Equal(t, awaitLogs(t, r, "", 3), r.Get("/v2/events?order=earliestFirst").Items("events"))
}

func TestPythonsBooleans(t *testing.T) {
	t.Parallel()
	r, receiver := rig.New(t), rig.NewReceiver(t)

	for spelling, merged := range map[string]bool{"True": true, "False": false} {
		header := rig.Header{"Upstash-Content-Based-Deduplication": spelling, "Upstash-Callback-X": "ignored"}
		first := r.Publish(receiver.URL, header, spelling)
		assert.Equal(t, merged, first == r.Publish(receiver.URL, header, spelling), spelling)
	}
}

func TestTheErrorTextsThatTheGoSDKMatches(t *testing.T) {
	t.Parallel()
	r := rig.New(t)

	assert.JSONEq(t, `{"error":"a non-empty destination must be provided"}`, string(r.Post("/v2/publish/", nil, "").Body))
	assert.JSONEq(t, `{"error":"topic nope not found"}`, string(r.Get("/v2/topics/nope").Body))
	r.Post("/v2/publish/nope", nil, "").Refused(404, "topic nope not found")
}
