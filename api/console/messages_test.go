package console_test

import (
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/duepost/duepost/api/console"
	"github.com/duepost/duepost/internal/testkit/rig"
)

var lateTomorrow = time.Now().UTC().Truncate(24 * time.Hour).Add(47 * time.Hour)

func TestEachFilterFindsItsMessages(t *testing.T) {
	r, b := open(t)
	delivered := r.Publish(rig.NewReceiver(t).URL+"/Orders", rig.Header{"Upstash-Label": "paid"}, "Needle")
	dead := r.Publish(rig.NewReceiver(t, rig.Status(503)).URL+"/down", rig.Header{"Upstash-Retries": "0"}, "")
	waiting := r.Publish(nowhere, rig.Header{"Upstash-Delay": "1h", "Upstash-Flow-Control-Key": "k", "Upstash-Flow-Control-Value": "rate=1"}, "")
	r.AwaitDeadLetters(1)
	rig.Await(t, "the delivery", func() bool { return len(b.search("state=delivered")) == 1 })
	tomorrow := lateTomorrow.Format("2006-01-02+15:04")

	for query, want := range map[string][]string{
		"q=+orders+": {delivered}, "text=nEEDLE": {delivered}, "label=paid": {delivered}, "status=200": {delivered},
		"state=Failed": {dead}, "status=5XX": {dead}, "path=/down": {dead},
		"state=waiting": {waiting}, "host=127.0.0.1:1": {waiting}, "flow=k": {waiting},
		"to=" + tomorrow: {delivered, dead, waiting}, "from=" + tomorrow: nil, "to=2020-01-01": nil,
		"label=paid&state=failed": nil, "queue=q": nil, "group=g": nil, "schedule=s": nil, "pull=p": nil, "error=e": nil,
	} {
		assert.ElementsMatch(t, want, b.search(query), query)
	}
	assert.Contains(t, b.get("/console/messages?q=+"+strings.ToUpper(dead)).html, "503 Service Unavailable")
	assert.Contains(t, b.get("/console").html, dead, "the overview leads to the latest failure")
}

func TestABadFilterNamesItsCause(t *testing.T) {
	_, b := open(t)
	for query, cause := range map[string]string{
		"messages?state=lost": "is not a state", "messages?status=50": "503 or 5xx", "messages?from=noon": "From: ",
		"messages?cursor=x": "cursor", "messages?cursor=scan_x": "cursor", "dead-letters?to=never": "To: ",
		"dead-letters/bulk?do=burn": "replay or delete",
	} {
		v := b.get("/console/" + query)
		assert.Equal(t, 400, v.status, query)
		assert.Contains(t, v.html, cause, query)
	}
}

func TestAWaitingMessageSaysWhy(t *testing.T) {
	r, b := open(t)
	held, failing := rig.NewReceiver(t, rig.Hold(nil)), rig.NewReceiver(t, rig.Status(500))
	single := rig.Header{"Upstash-Flow-Control-Key": "k", "Upstash-Flow-Control-Value": "parallelism=1"}
	r.Publish(held.URL, single, "")
	held.Next()
	r.Post("/v2/queues", nil, `{"queueName":"q"}`).OK()
	r.Post("/v2/queues/q/pause", nil, "").OK()
	r.Post("/v2/enqueue/q/"+nowhere, nil, "").OK()
	r.Post("/v2/enqueue/q/"+nowhere, nil, "").OK()
	r.Post("/v1/queues/jobs/push", nil, `{"body":"job"}`).OK()

	for reason, id := range map[string]string{
		"waiting out its delay":                   r.Publish(nowhere, rig.Header{"Upstash-Delay": "1h"}, ""),
		"before retry 1 of 3":                     r.Publish(failing.URL, rig.Header{"Upstash-Retry-Delay": "3600000"}, ""),
		"key k allows 1 at a time":                r.Publish(held.URL, single, ""),
		"queue q is paused. It is behind 1 other": b.search("queue=q")[0],
		"a consumer of jobs":                      b.search("pull=jobs")[0],
	} {
		rig.Await(t, reason, func() bool { return strings.Contains(b.get("/console/messages/"+id).html, reason) })
	}
}

func TestSpan(t *testing.T) {
	t.Parallel()
	for text, want := range map[string]string{
		"-5ms": "0 ms", "999ms": "999 ms", "1s": "1 s", "1.5s": "1.5 s", "59.9s": "59 s", "1m": "1 min", "1m59.6s": "2 min", "9m5s": "9 min 5 s",
		"10m5s": "10 min", "59m45s": "1 h", "90m": "1 h 30 min", "23h45m": "1 d", "25h": "1 d 1 h", "8760h": "365 d",
	} {
		d, err := time.ParseDuration(text)
		assert.NoError(t, err)
		assert.Equal(t, want, console.Span(d), text)
	}
}
