package console_test

import (
	"net/url"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/duepost/duepost/internal/testkit/rig"
)

func TestDueAndDelayedAreDifferentLists(t *testing.T) {
	r, b := open(t)
	delayed := r.Publish(nowhere, rig.Header{"Upstash-Delay": "1h"}, "")
	r.Post("/v1/queues/jobs/push", nil, `{"body":"job"}`).OK()
	due := b.search("pull=jobs")
	require.Len(t, due, 1)

	list := func(figure string) []string {
		return b.search(b.get("/console").all(`messages\?([^"]*)"><span>` + figure)[0])
	}
	assert.Equal(t, due, list("Due"))
	assert.Equal(t, []string{delayed}, list("Delayed"))
}

func TestDeadLetterIsFoundByMessageIDAndCounted(t *testing.T) {
	r, b := open(t)
	failing := rig.NewReceiver(t, rig.Status(500), rig.Status(500)).URL
	id := r.Publish(failing, rig.Header{"Upstash-Retries": "0"}, "")
	r.Publish(failing, rig.Header{"Upstash-Retries": "0"}, "")
	r.AwaitDeadLetters(2)

	found := b.get("/console/dead-letters?q=+" + strings.ToUpper(id))
	assert.Equal(t, []string{id}, found.all(`href="/console/messages/(msg_\w+)"`))
	assert.Equal(t, []string{"1"}, found.all(`<h1>Dead letters that match <[^>]*>(\d+)`))
	assert.Equal(t, []string{"2"}, b.get("/console/dead-letters").all(`<h1>Dead letters <[^>]*>(\d+)`))
}

func TestDatesCoverAllOfTheirLastUnit(t *testing.T) {
	r, b := open(t)
	id := r.Publish(nowhere, rig.Header{"Upstash-Delay": "1h"}, "")
	at, err := time.Parse(time.RFC3339, b.get("/console/messages").all(`class="end muted"><time datetime="([^"]*)"`)[0])
	require.NoError(t, err)
	kathmandu, err := time.LoadLocation("Asia/Kathmandu")
	require.NoError(t, err)

	for layout, unit := range map[string]time.Duration{time.DateOnly: 24 * time.Hour, "2006-01-02T15:04": time.Minute, time.DateTime: time.Second} {
		within := func(t time.Time) []string {
			text := t.In(kathmandu).Format(layout)
			return b.search(url.Values{"from": {text}, "to": {text}, "zone": {"Asia/Kathmandu"}}.Encode())
		}
		assert.Equal(t, []string{id}, within(at), layout)
		assert.Empty(t, within(at.Add(-unit)), layout)
		assert.Empty(t, within(at.Add(unit)), layout)
	}
	assert.Contains(t, b.get("/console/messages?to=2030-01-01&zone=Mars").problem(), "unknown time zone")
}
