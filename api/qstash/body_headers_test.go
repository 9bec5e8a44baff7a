package qstash_test

import (
	"net/http"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/duepost/duepost/internal/testkit/rig"
)

const gzipped = "\x1f\x8b\x08\x00\x00\x00\x00\x00\x00\x03\xab\xae\x05\x00\x43\xbf\xa6\xa3\x02\x00\x00\x00" // {}

func TestBodyHeadersTravelWithTheBody(t *testing.T) {
	t.Parallel()
	r, receiver := rig.New(t), rig.NewReceiver(t, rig.Status(500), rig.Status(200))
	header := func(more ...string) rig.Header {
		header := rig.Header{"Content-Type": "application/json", "Content-Encoding": "gzip", "Content-Language": "de"}
		for i := 0; i < len(more); i += 2 {
			header[more[i]] = more[i+1]
		}
		return header
	}
	arrives := func(by, body string) {
		got := receiver.Next()
		assert.Subset(t, got.Header, http.Header{"Content-Encoding": {"gzip"}, "Content-Language": {"de"}}, by)
		assert.Equal(t, body, string(got.Body), by)
	}

	r.Publish(receiver.URL, header("Upstash-Retries", "0"), gzipped)
	arrives("publish", gzipped)
	r.Post("/v2/dlq/retry/"+r.AwaitDeadLetters(1)[0]["dlqId"].(string), rig.Header{"Content-Encoding": "identity", "Content-Language": "fr"}, "").OK()
	arrives("retry", gzipped)
	enqueue(r, "q", receiver.URL, header(), gzipped)
	arrives("enqueue", gzipped)
	r.Post("/v2/batch", nil, `[{"destination":"`+receiver.URL+`","headers":{"content-encoding":"gzip","content-language":"de"}}]`).OK()
	arrives("batch", "")
	addGroup(r, "g", receiver.URL)
	setDefaults(r, "g", `{"content-encoding":"gzip","Content-Language":"de"}`).OK()
	r.Post("/v2/publish/g", nil, gzipped).OK()
	arrives("defaults", gzipped)
	r.Post("/v2/schedules/"+receiver.URL, header("Upstash-Cron", "* * * * * *"), gzipped).OK()
	arrives("schedule", gzipped)
}

func TestAHookSenderSaysHowToReadItsBody(t *testing.T) {
	t.Parallel()
	r, hook := withHookToken(t)
	receiver := rig.NewReceiver(t)
	addGroup(r, "in", receiver.URL)

	r.As(hook).Post("/v2/publish/in", rig.Header{"Content-Encoding": "gzip"}, gzipped).OK()

	assert.Equal(t, "gzip", receiver.Next().Header.Get("Content-Encoding"))
}

func TestBodyHeadersCountInContentDeduplication(t *testing.T) {
	t.Parallel()
	r, url := rig.New(t), rig.NewReceiver(t).URL
	publish := func(encoding string) string {
		return r.Publish(url, rig.Header{"Upstash-Content-Based-Deduplication": "true", "Content-Encoding": encoding}, gzipped)
	}
	first := publish("gzip")
	assert.Equal(t, first, publish("gzip"))
	assert.NotEqual(t, first, publish("br"))
}

func TestARouteThatReadsItsBodyRefusesAnEncodedOne(t *testing.T) {
	t.Parallel()
	r, url := rig.New(t), rig.NewReceiver(t).URL
	for _, path := range []string{"/v2/batch", "/v2/topics/g/endpoints", "/v2/notify/event"} {
		r.Post(path, rig.Header{"Content-Encoding": "gzip"}, gzipped).Refused(415, "Content-Encoding")
	}
	trigger := rig.Header{"Content-Encoding": "gzip", "Upstash-Workflow-Runid": "wfr_1", "Upstash-Workflow-Init": "true"}
	r.Post("/v2/publish/"+url, trigger, gzipped).Refused(415, "Content-Encoding")
	r.Post("/v2/batch", rig.Header{"Content-Encoding": "Identity"}, `[{"destination":"`+url+`"}]`).OK()
}
