package native_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/duepost/duepost/internal/queue"
	"github.com/duepost/duepost/internal/testkit/rig"
)

func TestReschedulingMovesAMessageAndKeepsItsID(t *testing.T) {
	t.Parallel()
	r, receiver := rig.New(t), rig.NewReceiver(t, rig.Hold(nil))
	id := r.Publish(receiver.URL, rig.Header{"Upstash-Delay": "1h"}, "")
	path, later := "/v1/messages/"+id+"/reschedule", time.Now().Add(48*time.Hour).UnixMilli()

	moved := r.Post(path, nil, fmt.Sprintf(`{"notBefore":%d}`, later)).Object()
	assert.Equal(t, rig.Object{"messageId": id, "notBefore": float64(later)}, moved)
	assert.Equal(t, moved["notBefore"], r.Get("/v2/messages/" + id).Object()["notBefore"])

	moved = r.Post(path, nil, `{"delay":"0.1s"}`).Object()
	got := receiver.Next()
	assert.Equal(t, id, got.Header.Get("Upstash-Message-Id"))
	assert.GreaterOrEqual(t, float64(got.At.UnixMilli()), moved["notBefore"])

	r.Post(path, nil, `{"delay":"1h"}`).Refused(409, "in flight")
	r.Delete("/v2/messages/" + id).OK()
	r.Post(path, nil, `{"delay":"1h"}`).Refused(409, "ended")
}

func TestBadReschedulesAreRefused(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	const path = "/v1/messages/msg_unknown/reschedule"

	for body, cause := range map[string]string{
		`{}`: "either", `{"delay":"1s","notBefore":1}`: "either", `{"delay":"soon"}`: "delay", `{"delay":5}`: "delay",
		`{"notBefore":1800000000}`: "milliseconds", `{"notBefore":99999999999999}`: "ten years", ``: "JSON",
	} {
		r.Post(path, nil, body).Refused(400, cause)
	}
	r.Post(path, nil, `{"delay":"1s"}`).Refused(404, "not found")
}

func TestDebouncingDeliversOnlyTheLatestBody(t *testing.T) {
	t.Parallel()
	r, receiver := rig.New(t), rig.NewReceiver(t)
	publish := func(key, quiet, body string) string {
		return r.Publish(receiver.URL, rig.Header{"Duepost-Debounce-Key": key, "Duepost-Debounce-Quiet": quiet}, body)
	}
	replaced, other := publish("k", "1h", "old"), publish("other", "1h", "other")

	publish("k", "0.05s", "latest")

	assert.Equal(t, "latest", string(receiver.Next().Body))
	r.Get("/v2/messages/"+replaced).Refused(404, replaced)
	r.Get("/v2/messages/" + other).OK()
}

func TestTheLongestWaitCountsFromTheFirstPublish(t *testing.T) {
	t.Parallel()
	r, receiver := rig.New(t), rig.NewReceiver(t)
	header := rig.Header{"Duepost-Debounce-Key": "k", "Duepost-Debounce-Quiet": "2h", "Duepost-Debounce-Max-Wait": "1h"}
	publish := func() rig.Object { return r.Get("/v2/messages/" + r.Publish(receiver.URL, header, "")).Object() }
	first := publish()
	rig.Await(t, "the clock to move", func() bool { return float64(time.Now().UnixMilli()) > first["createdAt"].(float64)+2 })

	assert.Equal(t, first["notBefore"], publish()["notBefore"])
	assert.InDelta(t, first["createdAt"].(float64)+3_600_000, first["notBefore"], 1)
}

func TestBadMergingOptionsAreRefused(t *testing.T) {
	t.Parallel()
	r, receiver := rig.New(t), rig.NewReceiver(t)

	for query, cause := range map[string]string{
		"duepost-debounce-key=k":    "needs both",
		"duepost-debounce-quiet=1s": "needs both",
		"duepost-debounce-key=k&duepost-debounce-quiet=1s&upstash-delay=1s": "delay",
		"duepost-deduplication-window=91d":                                  "Duepost-Deduplication-Window",
		"duepost-deduplication-window=0s":                                   "above zero",
	} {
		r.Post("/v2/publish/"+receiver.URL+"?"+query, nil, "").Refused(400, cause)
	}
}

func TestADedupWindowEnds(t *testing.T) {
	t.Parallel()
	r, receiver := rig.New(t), rig.NewReceiver(t)
	header := rig.Header{"Upstash-Deduplication-Id": "d", "Duepost-Deduplication-Window": "0.2s"}
	start, first := time.Now(), r.Publish(receiver.URL, header, "")

	rig.Await(t, "the window to end", func() bool { return r.Publish(receiver.URL, header, "") != first })

	assert.GreaterOrEqual(t, time.Since(start), 199*time.Millisecond)
}

func TestClearingADedupIDFreesItForEveryEndpoint(t *testing.T) {
	t.Parallel()
	r, receiver := rig.New(t), rig.NewReceiver(t)
	r.Post("/v2/topics/g/endpoints", nil, fmt.Sprintf(`{"endpoints":[{"url":"%s/a"},{"url":"%[1]s/b"}]}`, receiver.URL)).OK()
	header := rig.Header{"Upstash-Deduplication-Id": "order/7", "Duepost-Deduplication-Window": "90d"}
	duplicates := func() []any {
		receipts := append(r.Post("/v2/publish/g", header, "").List(), r.Post("/v2/publish/"+receiver.URL, header, "").Object())
		return rig.Column(receipts, "deduplicated")
	}
	duplicates()
	assert.Equal(t, []any{true, true, true}, duplicates())

	assert.Equal(t, rig.Object{"cleared": true}, r.Delete("/v1/deduplication/order/7").Object())

	assert.Equal(t, rig.Object{"cleared": false}, r.Delete("/v1/deduplication/order/7").Object())
	assert.Equal(t, []any{nil, nil, nil}, duplicates())
}

func TestAMoveAddsNoStateToTheLogs(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	id := r.Publish("http://127.0.0.1:1/hook", rig.Header{"Upstash-Delay": "1h"}, "")

	r.Post("/v1/messages/"+id+"/reschedule", nil, `{"delay":"2h"}`).OK()

	for _, query := range []string{"", "?messageId=" + id} {
		assert.Equal(t, []any{"CREATED"}, rig.Column(r.Get("/v2/logs"+query).Items("logs"), "state"), query)
	}
}

func TestAMessageIsSentAgainWithItsRealContent(t *testing.T) {
	t.Parallel()
	r, receiver := rig.New(t), rig.NewReceiver(t)
	body := strings.Repeat("secret", queue.MaxInlineBody)
	id := r.Publish(receiver.URL, rig.Header{
		"Upstash-Forward-X-Key": "key", "Upstash-Redact-Fields": "body,header[X-Key]", "Upstash-Deduplication-Id": "once",
	}, body)
	receiver.Next()
	rig.Await(t, "the delivery", func() bool { return len(r.Get("/v2/logs?state=DELIVERED").Items("logs")) == 1 })

	copyID := r.Post("/v1/messages/"+id+"/resend", nil, "").Object()["messageId"]

	again := receiver.Next()
	assert.NotEqual(t, id, copyID)
	assert.Equal(t, copyID, again.Header.Get("Upstash-Message-Id"))
	assert.Equal(t, "key", again.Header.Get("X-Key"))
	assert.Equal(t, body, string(again.Body))
	assert.NotContains(t, fmt.Sprint(r.Get("/v2/logs").Items("logs")), "X-Key:[key]", "the copy is redacted too")
}

func TestOnlyAWholeMessageThatHasEndedIsSentAgain(t *testing.T) {
	t.Parallel()
	r := rig.New(t, rig.Settings{"DATABASE_URL": "none"}) // which would keep a copy of the body
	resend := func(id string) *rig.Reply { return r.Post("/v1/messages/"+id+"/resend", nil, "") }
	dead := r.Publish(rig.NewReceiver(t, rig.Status(500)).URL, rig.Header{"Upstash-Retries": "0"}, "")
	r.AwaitDeadLetters(1)
	id := r.Publish("http://127.0.0.1:1/hook", rig.Header{"Upstash-Delay": "1h"}, strings.Repeat("x", 2*queue.MaxInlineBody))

	resend("msg_unknown").Refused(404, "not found")
	resend(dead).Refused(409, "failed for good")
	resend(id).Refused(409, "is waiting")

	r.Delete("/v2/messages/" + id).OK()
	r.Delete("/v2/messages/"+id).Refused(404, "not found")
	m, err := queue.Get(t.Context(), r.App, id)
	require.NoError(t, err)
	require.NoError(t, r.App.Do(t.Context(), "UNLINK", queue.BlobKey(r.App, m.Blob)).Err())
	resend(id).Refused(409, "has left the store")
}
