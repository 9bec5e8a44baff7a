package console_test

import (
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/duepost/duepost/api/console"
	"github.com/duepost/duepost/internal/testkit/rig"
)

func TestARefusedDialogComesBackAsItWasFilledIn(t *testing.T) {
	r, b := open(t)
	furnish(t, r)

	v := b.post("/console/do/add-endpoint", form{"once": "one", "id": "g", "object": "g", "url": "no URL", "name": "second", "back": "/console/groups?q=g"})

	assert.Equal(t, 400, v.status)
	assert.NotEmpty(t, v.problem())
	for _, kept := range []string{`name="id" value="g"`, `name="url" value="no URL"`, `name="name" value="second"`, `code">g<`, `href="/console/groups?q=g">Go back`} {
		assert.Contains(t, v.html, kept)
	}
	assert.NotContains(t, v.all(`name="once" value="(\w+)"`), "one")
}

func TestEveryConfirmationNamesItsObject(t *testing.T) {
	r, b := open(t)
	for name, a := range console.Actions {
		assert.NotContains(t, a.Question, "%s", "%s: the dialog shows the name itself", name)
	}
	for _, page := range append(furnish(t, r).pages, "/keys", liveRun(t, r, "live").page, failedRun(t, r, "failed").page) {
		for _, dialog := range b.get("/console" + page).all(`(?s)<form [^>]*class="dialog"(.*?)</form>`) {
			if strings.Contains(dialog, "<p>") {
				assert.Contains(t, dialog, `class="object`, page)
			}
		}
	}
}

func TestLongURLsThatDifferAtTheEndLookDifferent(t *testing.T) {
	r, b := open(t)
	for _, end := range []string{"/one", "/two"} {
		r.Publish(nowhere+strings.Repeat("/long", 100)+end, rig.Header{"Upstash-Delay": "1h"}, "")
	}
	require.ElementsMatch(t, []string{"one", "two"}, b.get("/console/messages").all(`…[/\w]*/(\w+)</a>`))
}

func TestADialogThatPublishesNamesTheDestination(t *testing.T) {
	r, b := open(t)
	furnish(t, r)
	receiver := rig.NewReceiver(t, rig.Status(200)).URL
	page := "/console/messages/" + r.Publish(receiver, nil, "")
	destinationIn := func(page, action string) []string {
		return b.get(page).all(`(?s)/do/` + action + `".*?class="object code">[^<\n]*(?:\nto )?([^<]*)<`)
	}

	assert.Equal(t, []string{nowhere}, destinationIn("/console/schedules/s", "run-schedule"))
	require.Eventually(t, func() bool { return destinationIn(page, "resend") != nil }, time.Minute, 10*time.Millisecond)
	assert.Equal(t, []string{receiver}, destinationIn(page, "resend"))
}
