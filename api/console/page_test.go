package console_test

import (
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/duepost/duepost/internal/testkit/rig"
)

func TestANoteOrProblemShowsOnlyOnItsOwnPage(t *testing.T) {
	r, b := open(t)
	furnish(t, r)
	b.CheckRedirect = func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }
	notices := func(page string) string { return strings.Join(b.get(page).all(`data-keep role="\w+">(.*)</p>`), "") }

	b.post("/console/do/pause-queue", form{"id": "q", "back": "/console/queues?q=a+b"})
	b.post("/console/do/pause-schedule", form{"id": "s", "back": "/console/schedules"})
	b.post("/console/do/pause-schedule", form{"id": "gone", "back": "/console/schedules?q=gone"})

	assert.Empty(t, notices("/console/messages"))
	assert.Empty(t, notices("/console/queues"))
	assert.Equal(t, "The queue is paused.", notices("/console/queues?q=a%20b"))
	assert.Equal(t, "The schedule is paused.", notices("/console/schedules"))
	assert.Contains(t, notices("/console/schedules?q=gone"), "not found")
	assert.Empty(t, notices("/console/schedules"), "a note shows once")
}

func TestEveryPageHighlightsOneSection(t *testing.T) {
	r, b := open(t)
	current := func(page string) []string {
		return b.get("/console" + page).all(`href="([^"]*)" aria-current="page"><svg`)
	}
	for _, page := range append(furnish(t, r).pages, "/schedules/s/edit", "/runs", "/keys", "/send") {
		if !strings.HasSuffix(page, "/body") {
			assert.Len(t, current(page), 1, page)
		}
	}
	assert.Equal(t, []string{"/console/schedules"}, current("/new-schedule"))
}

func TestARefusalNamesItsFieldOnceByItsLabel(t *testing.T) {
	r, b := open(t)
	waiting := furnish(t, r).waiting
	for _, c := range []struct {
		path   string
		fields form
		want   string
	}{
		{"/new-schedule", form{"destination": nowhere, "cron": "bad"}, `^Cron expression: "bad": want`},
		{"/send", form{"destination": nowhere, "retry-delay": "-1"}, `^Retry delay: "-1" is negative`},
		{"/send", form{"destination": nowhere, "callback": nowhere, "callback-retry-delay": "-1"}, `^Callback retry delay: "-1" is negative`},
		{"/do/reschedule", form{"id": waiting, "time": "2020-01-01T00:00"}, `^A time: 2020`},
		{"/do/reschedule", form{"id": waiting, "delay": "soon"}, `^A delay from now: `},
		{"/do/pin-flow", form{"id": "k", "rate": "many"}, `^Rate: [^:]*$`},
		{"/do/add-endpoint", form{"id": "g", "url": "no URL"}, `^Endpoint: `},
		{"/do/produce", form{"id": "no topic!", "value": "v"}, `^[^:]*topic`},
	} {
		assert.Regexp(t, c.want, b.post("/console"+c.path, c.fields).problem())
	}
	for query, want := range map[string]string{
		"messages?status=50": "^Status: ", "messages?state=lost": "^State: ", "runs?state=lost": "^State: ",
	} {
		assert.Regexp(t, want, b.get("/console/"+query).problem())
	}
}

func TestARefusedPushHasNoIndex(t *testing.T) {
	t.Parallel()
	r := rig.New(t, rig.Settings{"MAX_REQUEST_BYTES": "65536"})
	r.Post("/v1/queues/jobs/push", nil, `{"body":"job"}`).OK()

	v := signIn(t, r, r.Token).post("/console/do/push", form{"id": "jobs", "body": strings.Repeat("x", 65537)})

	assert.Regexp(t, `^the body is larger`, v.problem())
}
