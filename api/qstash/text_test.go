package qstash_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/duepost/duepost/internal/testkit/rig"
)

func TestANameIsTheSameTextByHeaderQueryOrJSON(t *testing.T) {
	t.Parallel()
	r, url := rig.New(t), rig.NewReceiver(t).URL
	later := func(header rig.Header) string {
		header["Upstash-Delay"] = "1h"
		return r.Publish(url, header, "")
	}
	id := later(rig.Header{
		"Upstash-Label": "caf\xe9", "Upstash-Deduplication-Id": "caf\xe9",
		"Upstash-Flow-Control-Key": "caf\xe9", "Upstash-Flow-Control-Value": "parallelism=1",
	})

	assertFields(t, rig.Object{"label": "café", "flowControlKey": "café"}, r.Get("/v2/messages/"+id).Object())
	r.Get("/v2/flowControl/caf%C3%A9").OK()
	again := r.Post("/v2/batch", nil, `[{"destination":"`+url+`","headers":{"Upstash-Deduplication-Id":"café"}}]`).List()[0]
	assert.Equal(t, rig.Object{"messageId": id, "deduplicated": true}, again)

	debounce := func(key string) string {
		return r.Publish(url, rig.Header{"Duepost-Debounce-Key": key, "Duepost-Debounce-Quiet": "1h", "Upstash-Label": "café"}, "")
	}
	debounce("caf\xe9")
	debounce("café")
	later(rig.Header{"Upstash-Label": "cafe"})
	assert.EqualValues(t, 2, r.Delete("/v2/messages?label=caf%C3%A9").Object()["cancelled"])
}

func TestLatin1HeadersArriveAsTheyWereAndReadBackAsText(t *testing.T) {
	t.Parallel()
	r, receiver, callbacks := rig.New(t), rig.NewReceiver(t, rig.Answer(500, rig.Header{"By": "Zo\xeb"}, "")), rig.NewReceiver(t)
	id := r.Publish(receiver.URL, rig.Header{
		"Upstash-Forward-A": "Jos\xe9", "Upstash-Forward-B": "José", "Upstash-Retries": "0", "Upstash-Callback": callbacks.URL,
	}, "")

	got := receiver.Next().Header
	assert.Equal(t, []string{"Jos\xe9", "José"}, []string{got.Get("A"), got.Get("B")})

	sent, answered := rig.Object{"A": []any{"José"}, "B": []any{"José"}}, rig.Object{"By": []any{"Zoë"}}
	for _, shown := range []rig.Object{r.AwaitDeadLetters(1)[0], awaitLogs(t, r, "state=ERROR&messageId="+id, 1)[0]} {
		assert.Equal(t, sent, shown["header"])
		assert.Subset(t, shown["responseHeader"], answered)
	}
	report := decodeReport(t, callbacks.Next())
	assert.Equal(t, sent, report["sourceHeader"])
	assert.Subset(t, report["header"], answered)
}
