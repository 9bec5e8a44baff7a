package qstash_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/duepost/duepost/internal/testkit/rig"
)

var noRetries = rig.Header{"Upstash-Retries": "0"}

func TestADeadLetterKeepsItsLastResponseAndCanBeRetried(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	receiver := rig.NewReceiver(t, rig.Status(500), rig.Answer(418, rig.Header{"X-Why": "tea"}, "no coffee"), rig.Status(200))
	id := r.Publish(receiver.URL, rig.Header{"Upstash-Retries": "1", "Upstash-Retry-Delay": "0", "Content-Type": "text/csv"}, "a,b")

	letter := r.AwaitDeadLetters(1)[0]
	path := letter["dlqId"].(string)
	assert.Equal(t, letter, r.Get("/v2/dlq/"+path).Object())
	assert.Subset(t, letter, rig.Object{"messageId": id, "body": "a,b", "responseStatus": 418.0, "responseBody": "no coffee"})
	assert.Subset(t, letter["responseHeader"], rig.Object{"X-Why": []any{"tea"}})

	reply := r.Post("/v2/dlq/retry/"+path, rig.Header{"Upstash-Method": "PUT", "Content-Type": "application/json"}, "")
	assert.Equal(t, 201, reply.Status)
	got := receiver.Await(3)[2]
	assert.Equal(t, []string{"PUT", "a,b", "text/csv", "0"}, []string{got.Method, string(got.Body), got.Header.Get("Content-Type"), got.Header.Get("Upstash-Retried")})
	assert.Equal(t, reply.Object()["messageId"], got.Header.Get("Upstash-Message-Id"))

	for _, gone := range []string{path, "nonsense", "99999999999999999999-0"} {
		r.Get("/v2/dlq/"+gone).Refused(404, "not found")
		r.Delete("/v2/dlq/"+gone).Refused(404, "not found")
		r.Post("/v2/dlq/retry?dlqIds="+gone, nil, "").Refused(404, "not found")
	}
}

func TestDeadLettersComeInPages(t *testing.T) {
	t.Parallel()
	r, receiver := rig.New(t), rig.NewReceiver(t, rig.Status(500))
	for i := range 70 {
		r.Publish(fmt.Sprint(receiver.URL, "/", i%2), noRetries, "")
	}
	all := r.AwaitDeadLetters(70)

	var paged []rig.Object
	for cursor, more := any(""), true; more; {
		reply := r.Get(fmt.Sprint("/v2/dlq?count=9&cursor=", cursor))
		paged = append(paged, reply.Items("messages")...)
		cursor, more = reply.Object()["cursor"]
	}

	assert.Equal(t, all, paged)
	assert.Equal(t, all[69], r.Get("/v2/dlq?order=earliestFirst").Items("messages")[0])
	assert.Len(t, r.Get("/v2/dlq?responseStatus=404,500&url="+receiver.URL+"/1").Items("messages"), 35)
	r.Get("/v2/dlq?cursor=nonsense").Refused(400, "cursor")
}

func TestBulkDeleteNeverMistakesNothingForEverything(t *testing.T) {
	t.Parallel()
	r, receiver := rig.New(t), rig.NewReceiver(t, rig.Status(500))
	for range 3 {
		r.Publish(receiver.URL, noRetries, "")
	}
	letters := r.AwaitDeadLetters(3)
	deleted := func(query, body string) string {
		return string(r.Do("DELETE", "/v2/dlq"+query, rig.Header{"Content-Type": "application/json"}, body).OK().Body)
	}

	assert.JSONEq(t, `{"deleted":0}`, deleted("", `{"dlqIds":[]}`))
	assert.JSONEq(t, `{"deleted":0}`, deleted("", `{"dlqIds":null}`))
	assert.JSONEq(t, `{"deleted":0}`, deleted("?dlqIds=", ""))
	for _, query := range []string{"dlqId=1-0", "URL=x", "url=", "url=%zz", "a;b", "fromDate=today", "host=a.test", "api=llm"} {
		r.Delete("/v2/dlq?"+query).Refused(400, "")
	}
	for _, body := range []string{`{"ids":["1-0"]}`, `["1-0"]`, `null`, `{"url":[]}`} {
		r.Do("DELETE", "/v2/dlq", nil, body).Refused(400, "")
	}

	assert.JSONEq(t, `{"deleted":1}`, deleted("", fmt.Sprintf(`{"dlqIds":[%q,"1-0","stale"]}`, letters[0]["dlqId"])))
	assert.JSONEq(t, `{"deleted":2}`, deleted("", ""))
}

func TestBodyTextSelectsDeadLettersInEitherPlace(t *testing.T) {
	t.Parallel()
	r, receiver := rig.New(t), rig.NewReceiver(t, rig.Status(500))
	fail := func(body, redact string) string {
		return r.Publish(receiver.URL, rig.Header{"Upstash-Retries": "0", "Upstash-Redact-Fields": redact}, body)
	}
	small, large := fail("a Needle, here", "header"), fail("needle"+strings.Repeat("x", 100_000), "header")
	fail("hay", "header")
	fail("a hidden needle", "body")
	r.AwaitDeadLetters(4)

	assert.ElementsMatch(t, []any{small, large}, rig.Column(r.Get("/v2/dlq?bodyText=NEEDLE").Items("messages"), "messageId"))
	rig.Await(t, "the store to let go of the letters", func() bool {
		usage, err := r.App.Usage(t.Context())
		return r.App.Database() == nil || (err == nil && usage.Dead+usage.History == 0)
	})
	assert.ElementsMatch(t, []any{small, large}, rig.Column(r.Get("/v2/dlq?bodyText=NEEDLE").Items("messages"), "messageId"))
	assert.EqualValues(t, 2, r.Delete("/v2/dlq?bodyText=needle").Object()["deleted"])
	r.AwaitDeadLetters(2)
}
