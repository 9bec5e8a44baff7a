package console_test

import (
	"testing"
	"unicode/utf8"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/duepost/duepost/internal/testkit/rig"
)

func TestAMessagePageShowsLatin1HeadersAndRedirects(t *testing.T) {
	r, b := open(t)
	receiver := rig.NewReceiver(t, rig.Answer(308, rig.Header{"Location": "/moved"}, ""), rig.Answer(500, rig.Header{"By": "Zo\xeb"}, ""))
	id := r.Publish(receiver.URL, rig.Header{"Upstash-Forward-Name": "Jos\xe9", "Upstash-Retries": "0"}, "")
	r.AwaitDeadLetters(1)

	html := b.get("/console/messages/" + id).html

	for _, want := range []string{"<dd>José</dd>", "<dd>Zoë</dd>", "Redirected to " + receiver.URL + "/moved"} {
		assert.Contains(t, html, want)
	}
	assert.True(t, utf8.ValidString(html))
}

func TestEditingAScheduleKeepsTheBytesOfALatin1Header(t *testing.T) {
	r, b := open(t)
	receiver := rig.NewReceiver(t)
	r.Post("/v2/schedules/"+receiver.URL, rig.Header{"Upstash-Cron": "0 0 29 2 *", "Upstash-Schedule-Id": "s", "Upstash-Forward-Name": "Jos\xe9"}, "").OK()

	require.Empty(t, b.edit(form{"cron": "* * * * * *"}).problem())

	assert.Equal(t, "Jos\xe9", receiver.Next().Header.Get("Name"))
}
