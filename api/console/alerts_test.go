package console_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/duepost/duepost/internal/testkit/rig"
)

func TestAnAlertIsAddedEditedAndTestedWithoutShowingItsURL(t *testing.T) {
	r, b := open(t)
	receiver := rig.NewReceiver(t, rig.Status(200), rig.Status(404))
	url := receiver.URL + "/" + secret
	assert.Contains(t, b.get("/console/alerts").html, "Nobody is told")

	refused := b.post("/console/new-alert", form{"name": "no spaces", "to": url, "run-failed": "yes"})
	assert.Equal(t, 400, refused.status)
	assert.Contains(t, refused.html, `name="run-failed" value="yes" checked`)
	added := b.post("/console/new-alert", form{"name": " ops ", "to": url, "format": "slack", "run-failed": "yes"})
	assert.Contains(t, added.html, "The alert is added")
	assert.Equal(t, 409, b.post("/console/new-alert", form{"name": "ops", "to": nowhere}).status)

	editing := b.get("/console/alerts/ops/edit")
	assert.Contains(t, b.post("/console/alerts/ops/edit", editing.filled(form{"dead-letters": "yes"})).html, "The alert is saved")
	saved := r.Get("/v1/alerts/ops").OK().Object()
	assert.Equal(t, "slack", saved["format"])
	assert.Equal(t, []any{"dead-letters", "run-failed"}, saved["events"])
	assert.NotContains(t, refused.html+added.html+editing.html, secret)

	test := form{"id": "ops", "back": "/console/alerts"}
	assert.Contains(t, b.post("/console/do/test-alert", test).html, "was delivered")
	assert.Contains(t, string(receiver.Next().Body), "Test")
	assert.Regexp(t, "was not delivered: .*404", b.post("/console/do/test-alert", test).problem())
}

func TestWhatIsFiringIsListedAndLeadsToItsPage(t *testing.T) {
	r, b := open(t)
	assert.Contains(t, b.get("/console/alerts").html, "Nothing is firing")
	assert.NotContains(t, b.get("/console").html, "<h2>Firing</h2>")

	r.Publish(rig.NewReceiver(t, rig.Status(500)).URL, rig.Header{"Upstash-Retries": "0"}, "")
	letter := r.AwaitDeadLetters(1)[0]["messageId"].(string)
	rig.Await(t, "trouble", func() bool { return !strings.Contains(b.get("/console/alerts").html, "Nothing is firing") })

	for _, page := range []string{"/console", "/console/alerts"} {
		links := b.get(page).all(`<div class="line" title="[^"]*"><a href="([^"]+)"`)
		require.Len(t, links, 1, page)
		assert.Contains(t, b.get(links[0]).html, letter, page)
	}
}
