package qstash_test

import (
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/duepost/duepost/internal/testkit/rig"
)

// publishPair publishes a plain message, and one that every returned filter singles out.
func publishPair(r *rig.Rig, base, options string) (plain, marked string, filters []string) {
	addGroup(r, "g", base+"/a,b")
	plain = r.Publish(base+"?"+options, nil, "plain")
	header := underFlow("k,1", "rate=100")
	header["Upstash-Label"] = "red,blue"
	marked = r.Post("/v2/enqueue/q/g?"+options, header, "marked").List()[0]["messageId"].(string)
	return plain, marked, []string{
		"url=" + url.QueryEscape(base+"/a,b"), "topicName=g", "queueName=x,q", "queueName=x&queueName=q", "flowControlKey=k,1",
		"label=blue", "label=red&callerIp=127.0.0.1", "label=red&callerIP=127.0.0.1", "label=red&fromDate=1&api=llm",
	}
}

var filtersMatchingNothing = []string{
	"label=green", "label=red&queueName=x", "scheduleId=s", "callerIp=127.0.0.2", "toDate=1", "fromDate=99999999999999",
}

func TestFiltersSelectLogsAndDeadLetters(t *testing.T) {
	t.Parallel()
	r, receiver := rig.New(t), rig.NewReceiver(t, rig.Status(500))
	plain, marked, filters := publishPair(r, receiver.URL, "upstash-retries=0")
	r.AwaitDeadLetters(2)
	logged := func(query string) []any {
		return rig.Column(r.Get("/v2/logs?state=FAILED&"+query).Items("logs"), "messageId")
	}
	dead := func(query string) []any { return rig.Column(r.Get("/v2/dlq?"+query).Items("messages"), "messageId") }

	for _, query := range append(filters, "messageId="+marked) {
		assert.Equal(t, []any{marked}, logged(query), query)
		assert.Equal(t, []any{marked}, dead(query), query)
	}
	for _, query := range filtersMatchingNothing {
		assert.Empty(t, logged(query), query)
		assert.Empty(t, dead(query), query)
	}
	assert.Equal(t, []any{marked}, logged("path=/a,b&host=127.0.0.1"))
	assert.Empty(t, logged("host=localhost"))
	assert.ElementsMatch(t, []any{plain, marked}, dead("responseStatus=404,500"))
	assert.Empty(t, dead("responseStatus=404"))

	at := int64(awaitLogs(t, r, "state=FAILED&label=red", 1)[0]["time"].(float64))
	assert.Contains(t, logged(fmt.Sprintf("fromDate=%d&toDate=%[1]d", at)), marked, "dates are inclusive")
	assert.Len(t, r.Get("/v2/logs?label=red&messageIds="+plain).Items("logs"), 4, "ids override filters")
	assert.Empty(t, r.Get("/v2/logs?messageIds=").Items("logs"))
}

func TestBulkCancel(t *testing.T) {
	t.Parallel()
	r, receiver := rig.New(t), rig.NewReceiver(t)
	plain, marked, _ := publishPair(r, receiver.URL, "upstash-delay=1h")
	cancels := func(count int, query, body string) {
		t.Helper()
		reply := r.Do("DELETE", "/v2/messages?"+query, rig.Header{"Content-Type": "application/json"}, body)
		assert.Equal(t, 202, reply.Status)
		assert.JSONEq(t, fmt.Sprintf(`{"cancelled":%d}`, count), string(reply.Body), query+body)
	}

	for _, query := range append([]string{"messageIds=", "host=localhost", "path=/b"}, filtersMatchingNothing...) {
		cancels(0, query, "")
	}
	cancels(0, "", `{"messageIds":[]}`)
	cancels(0, "", `{"messageIds":null}`)
	cancels(1, "label=blue", "")
	r.Get("/v2/messages/"+marked).Refused(404, marked)
	cancels(1, "", fmt.Sprintf(`{"messageIds":[%q,%[1]q,%q,"msg_unknown"]}`, plain, marked))

	later := func() string { return r.Publish(receiver.URL, rig.Header{"Upstash-Delay": "1h"}, "") }
	ids := []string{later(), later(), later(), later()}
	cancels(2, "messageIds="+ids[0]+"&messageIds="+ids[1], "")
	cancels(2, "count=100", "")
}

func TestAMistakenFilterNeverSelectsEverything(t *testing.T) {
	t.Parallel()
	r, receiver := rig.New(t), rig.NewReceiver(t, rig.Status(500))
	waiting := r.Publish(receiver.URL, rig.Header{"Upstash-Delay": "1h"}, "")
	r.Publish(receiver.URL, rig.Header{"Upstash-Retries": "0"}, "")
	letters := r.AwaitDeadLetters(1)

	for _, call := range []string{"DELETE /v2/messages", "DELETE /v2/dlq", "POST /v2/dlq/retry", "GET /v2/dlq", "GET /v2/logs"} {
		method, path, _ := strings.Cut(call, " ")
		for query, cause := range map[string]string{
			"lable=a": "lable", "label=": "no value", "label=,": "no value", "url=": "no value", "label=a;b": "query",
			"fromDate=today": "fromDate", "count=0": "count", "order=up": "order", "state=DONE": "state", "async=true": "async",
		} {
			r.Do(method, path+"?"+query, nil, "").Refused(400, cause)
		}
		for body, cause := range map[string]string{`{"ids":["a"]}`: "ids", `{"label":null}`: "no value", `[]`: "object", `null`: "object"} {
			r.Do(method, path, nil, body).Refused(400, cause)
		}
	}

	r.Get("/v2/messages/" + waiting).OK()
	assert.Equal(t, letters, r.AwaitDeadLetters(1))
}

func TestBulkRetryAndDeleteOfDeadLetters(t *testing.T) {
	t.Parallel()
	r, receiver := rig.New(t), rig.NewReceiver(t, append(slices.Repeat([]http.HandlerFunc{rig.Status(500)}, 4), rig.Status(200))...)
	for _, label := range []string{"a", "b", "c", "d"} {
		enqueue(r, "q", receiver.URL, rig.Header{"Upstash-Retries": "0", "Upstash-Label": label}, label)
	}
	d := r.AwaitDeadLetters(4)[0]["dlqId"].(string)

	assert.Empty(t, r.Post("/v2/dlq/retry", nil, `{"dlqIds":[]}`).Items("responses"))
	r.Post("/v2/dlq/retry?dlqIds="+d+"&dlqIds=1-0", nil, "").Refused(404, "1-0")
	reply := r.Post("/v2/dlq/retry?label=b,a", rig.Header{"Upstash-Method": "PUT"}, "")

	assert.Equal(t, 201, reply.Status)
	again := receiver.Await(6)[4:]
	assert.Equal(t, []string{"a", "b"}, rig.Bodies(again))
	for i, receipt := range reply.Items("responses") {
		assert.Equal(t, rig.Object{"messageId": again[i].Header.Get("Upstash-Message-Id")}, receipt)
		assert.Equal(t, "PUT", again[i].Method)
	}
	assert.JSONEq(t, `{"deleted":1}`, string(r.Do("DELETE", "/v2/dlq", nil, `{"dlqIds":["`+d+`","1-0"]}`).Body))
	assert.JSONEq(t, `{"deleted":1}`, string(r.Delete("/v2/dlq?label=c").Body))
	assert.Empty(t, r.Get("/v2/dlq").Items("messages"))
}

func TestRunNowEndsADelayAndABackoff(t *testing.T) {
	t.Parallel()
	r, receiver := rig.New(t), rig.NewReceiver(t, rig.Status(500), rig.Hold(nil))
	path := "/v2/messages/" + r.Publish(receiver.URL, rig.Header{"Upstash-Delay": "1h", "Upstash-Retry-Delay": "3600000"}, "") + "/retry"

	r.Post(path, nil, "").OK()
	awaitLogs(t, r, "state=RETRY", 1)
	r.Post(path, nil, "").OK()

	assert.Equal(t, "1", receiver.Await(2)[1].Header.Get("Upstash-Retried"))
	r.Post(path, nil, "").Refused(404, "not waiting")
	r.Post("/v2/messages/msg_unknown/retry", nil, "").Refused(404, "not found")
}
