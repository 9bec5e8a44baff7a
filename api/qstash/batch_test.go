package qstash_test

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/duepost/duepost/internal/testkit/rig"
)

func TestABatchIsAnsweredInOrderWithGroupsNested(t *testing.T) {
	t.Parallel()
	r, receiver := rig.New(t), rig.NewReceiver(t)
	addGroup(r, "g", receiver.URL+"/g")

	reply := r.Post("/v2/batch", nil, fmt.Sprintf(`[
		{"destination":"%[1]s/python","headers":{"Upstash-Deduplication-Id":"d"},"body":null,"queue":null},
		{"destination":"g","headers":null,"body":"","queue":""},
		{"destination":"%[1]s/js","headers":{"upstash-forward-a":"1","content-type":"text/plain"},"body":"hi","queue":"q"},
		{"destination":"%[1]s/python","headers":{"Upstash-Deduplication-Id":"d"}}
	]`, receiver.URL)).OK()

	got := map[string]rig.Delivery{}
	for _, delivery := range receiver.Await(3) {
		got[delivery.Target] = delivery
	}
	id := func(target string) string { return got[target].Header.Get("Upstash-Message-Id") }
	assert.JSONEq(t, fmt.Sprintf(`[{"messageId":%q},[{"messageId":%q,"url":%q}],{"messageId":%q},{"messageId":%[1]q,"deduplicated":true}]`,
		id("/python"), id("/g"), receiver.URL+"/g", id("/js")), string(reply.Body))
	assert.Empty(t, got["/python"].Body)
	assert.Equal(t, "hi", string(got["/js"].Body))
	assert.Subset(t, got["/js"].Header, http.Header{"A": {"1"}, "Content-Type": {"text/plain"}})
	assert.Equal(t, []any{"q"}, rig.Column(r.Get("/v2/queues").List(), "name"))
}

func TestABatchWithABadItemStoresNothing(t *testing.T) {
	t.Parallel()
	r, receiver := rig.New(t), rig.NewReceiver(t)
	addGroup(r, "g", receiver.URL)
	after := func(item string) *rig.Reply { return r.Post("/v2/batch", nil, `[{"destination":"g"},`+item+`]`) }

	after(`null`).Refused(400, "item 1: a non-empty destination")
	after(`{"destination":"nope"}`).Refused(404, "item 1: topic nope not found")
	after(`{"destination":"g","queue":"a b"}`).Refused(400, "item 1: queue")
	after(`{"destination":"g","headers":{"upstash-delay":"soon"}}`).Refused(400, "item 1: Upstash-Delay")
	after(`{"destination":"g","headers":{"upstash-forward-a":"1\r\nB: 2"}}`).Refused(400, "item 1: Upstash-Forward-")
	after(`{"destination":"g","body":{}}`).Refused(400, "body cannot be a JSON object")

	assert.Empty(t, r.Get("/v2/logs").Items("logs"))
}

func TestTheBatchLimitCountsMessagesAfterFanOut(t *testing.T) {
	t.Parallel()
	r, receiver := rig.New(t), rig.NewReceiver(t)
	urls := make([]string, 1000)
	for i := range urls {
		urls[i] = fmt.Sprint(receiver.URL, "/", i)
	}
	addGroup(r, "g", urls...)

	batch := "[" + strings.Repeat(`{"destination":"g"},`, 10) + `{"destination":"` + receiver.URL + `"}]`
	r.Post("/v2/batch", nil, batch).Refused(413, "item 10: a request may make 10000 messages")

	assert.Empty(t, r.Get("/v2/logs").Items("logs"))
}
