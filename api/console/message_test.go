package console_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/duepost/duepost/internal/testkit/rig"
)

func (b *browser) message(id string) view { return b.get("/console/messages/" + id) }

func deliveredMessage(t *testing.T, r *rig.Rig, b *browser) string {
	id := r.Publish(rig.NewReceiver(t).URL, nil, "")
	rig.Await(t, "the delivery", func() bool { return strings.Contains(b.message(id).html, "200 OK") })
	return id
}

func TestATimelineShowsEachMove(t *testing.T) {
	r, b := open(t)
	receiver := rig.NewReceiver(t)
	id := r.Publish(receiver.URL, rig.Header{"Upstash-Delay": "1h"}, "")

	b.post("/console/do/reschedule", form{"id": id, "time": lateTomorrow.Format("2006-01-02T15:04")})
	dues := b.message(id).all(`>((?:Was due|Due) at .*)</p>`)
	require.Len(t, dues, 2)
	assert.Contains(t, dues[0], "Was due at")
	assert.Regexp(t, "^Due at .*"+lateTomorrow.Format("2006-01-02.15:04"), dues[1])
	assert.Equal(t, []string{id}, b.search("state=waiting"))

	b.post("/console/do/run-now", form{"id": id})
	receiver.Next()
	assert.Equal(t, []string{"Accepted", "Rescheduled", "Moved to run now", "Attempt 1"}, b.message(id).all(`class="step">\s*<strong>([^<]+)`))
	assert.NotContains(t, b.message(id).html, "Due at")
}

func TestABadRescheduleSaysWhyAndMovesNothing(t *testing.T) {
	r, b := open(t)
	id := r.Publish(nowhere, rig.Header{"Upstash-Delay": "1h"}, "")
	due := r.Get("/v2/messages/" + id).Object()["notBefore"]

	for cause, fields := range map[string]form{
		"2020-01-31 09:00 is in the past": {"time": "2020-01-31T09:00"},
		"0026-01-31 09:00 is in the past": {"time": "0026-01-31T09:00"},
		"more than ten years away":        {"time": "2999-01-31T09:00"},
		"is not a time":                   {"time": "2030-02-31 09:00"},
		"is not a duration":               {"delay": "-5m"},
		"either a delay or a time":        {"delay": "5m", "time": "2030-01-31T09:00"},
		"either":                          {},
	} {
		fields["id"] = id
		assert.Contains(t, b.post("/console/do/reschedule", fields).problem(), cause)
	}
	assert.Equal(t, due, r.Get("/v2/messages/" + id).Object()["notBefore"])
}

func TestChangingADeliveredMessageSaysThatItWasDelivered(t *testing.T) {
	r, b := open(t)
	id := deliveredMessage(t, r, b)

	for _, action := range []string{"cancel-message", "run-now", "reschedule"} {
		assert.Contains(t, b.post("/console/do/"+action, form{"id": id, "delay": "1h"}).problem(), "it was delivered", action)
	}
}

func TestAMessageAndItsCopyLinkToEachOther(t *testing.T) {
	r, b := open(t)
	requireLinked := func(how, id string) {
		copies := b.message(id).all(`sent again as <a href="/console/messages/(\w+)"`)
		require.Len(t, copies, 1, how)
		assert.Equal(t, []string{id}, b.message(copies[0]).all(`a copy of <a href="/console/messages/(\w+)"`), how)
		assert.Equal(t, copies, b.search("original="+id), how)
	}

	delivered := deliveredMessage(t, r, b)
	b.post("/console/do/resend", form{"id": delivered})
	requireLinked("sent again", delivered)

	for how, replay := range map[string]func(letter string){
		"in the console": func(letter string) { b.post("/console/do/replay", form{"id": letter}) },
		"by the API":     func(letter string) { r.Post("/v2/dlq/retry/"+letter, nil, "").OK() },
		"in bulk":        func(letter string) { r.Post("/v2/dlq/retry?dlqIds="+letter, nil, "").OK() },
	} {
		dead := r.Publish(rig.NewReceiver(t, rig.Status(500), rig.Status(200)).URL, rig.Header{"Upstash-Retries": "0"}, "")
		replay(r.AwaitDeadLetters(1)[0]["dlqId"].(string))
		requireLinked(how, dead)
	}
}

func TestNoCommandSendsAStandIn(t *testing.T) {
	r, b := open(t)
	for _, c := range []struct {
		url, redact, body string
		hasCommands       bool
	}{
		{nowhere, "body", secret, false},
		{nowhere, "body", strings.Repeat(secret, 1000), false},
		{nowhere, "header[X-Key]", "", false},
		{"http://user:" + secret + "@127.0.0.1:1/hook", "header[X-Absent]", "", false},
		{nowhere, "header[X-Absent]", "plain", true},
	} {
		id := r.Publish(c.url, rig.Header{"Upstash-Delay": "1h", "Upstash-Forward-X-Key": "key", "Upstash-Redact-Fields": c.redact}, c.body)
		v := b.message(id)
		assert.Equal(t, c.hasCommands, strings.Contains(v.html, "curl --globoff"), "%s %s", c.url, c.redact)
		assert.Equal(t, !c.hasCommands, strings.Contains(v.html, "cannot be copied as a command"), "%s %s", c.url, c.redact)
	}
}
