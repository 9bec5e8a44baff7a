package console_test

import (
	"fmt"
	"maps"
	"net/http"
	"regexp"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/duepost/duepost/internal/message"
	"github.com/duepost/duepost/internal/schedules"
	"github.com/duepost/duepost/internal/testkit/fixture"
	"github.com/duepost/duepost/internal/testkit/rig"
)

const editPath = "/console/schedules/s/edit"

// filled returns the fields of a schedule's form as a browser would submit them, but for changes.
func (v view) filled(changes form) form {
	fields := form{}
	for _, pattern := range []string{
		`<input (?:class="code" |type="hidden" )?name="([\w-]+)" value="([^"]*)"`,
		`<input type="checkbox" name="([\w-]+)" value="([^"]*)" checked`,
		`<select name="([\w-]+)">.*<option selected>([^<]*)`,
		`(?s)<textarea name="([\w-]+)"[^>]*>\n(.*?)</textarea>`,
	} {
		for _, match := range regexp.MustCompile(pattern).FindAllStringSubmatch(v.html, -1) {
			fields[match[1]] = strings.NewReplacer("\r\n", "\r\n", "\r", "\r\n", "\n", "\r\n").Replace(match[2])
		}
	}
	maps.Copy(fields, changes)
	return fields
}

// edit submits the form of the schedule s as it was shown, but for changes.
func (b *browser) edit(changes form) view {
	return b.post(editPath, b.get(editPath).filled(changes))
}

func putSchedule(r *rig.Rig, destination string, header rig.Header) {
	header["Upstash-Cron"], header["Upstash-Schedule-Id"] = "0 0 29 2 *", "s"
	r.Post("/v2/schedules/"+destination, header, "tick").OK()
}

func storedPlan(t *testing.T, r *rig.Rig) schedules.Plan {
	s, err := schedules.Get(t.Context(), r.App, "s")
	require.NoError(t, err)
	return s.Plan
}

func putGroup(r *rig.Rig, name, defaults string) {
	r.Post("/v2/topics/"+name+"/endpoints", nil, `{"endpoints":[{"name":"first","url":"`+nowhere+`"}]}`).OK()
	r.Do("PATCH", "/v2/topics/"+name, nil, `{"headers":`+defaults+`}`).OK()
}

func TestEditingAScheduleKeepsWhatWasNotChanged(t *testing.T) {
	for name, test := range map[string]struct {
		header rig.Header
		body   string
	}{
		"redacted":        {redacted(rig.Header{}), secret},
		"large":           {rig.Header{"Upstash-Timeout": "7s", "Upstash-Delay": "1m", "Upstash-Label": "l"}, strings.Repeat("x", 200_000)},
		"mixed line ends": {rig.Header{"Content-Type": "text/plain"}, "\na\r\nb\rc"},
	} {
		t.Run(name, func(t *testing.T) {
			r, b := open(t)
			test.header["Upstash-Cron"], test.header["Upstash-Schedule-Id"] = "0 0 29 2 *", "s"
			r.Post("/v2/schedules/"+nowhere, test.header, test.body).OK()
			r.Post("/v2/schedules/s/pause", nil, "").OK()
			want := r.Get("/v2/schedules/s").Object()
			want["cron"] = "0 0 2 2 *"

			require.Empty(t, b.edit(form{"cron": "0 0 2 2 *"}).problem())

			assert.Equal(t, want, r.Get("/v2/schedules/s").Object()) // a stand-in is a hash of the value
		})
	}
}

func TestABadEditIsRefusedWithItsCause(t *testing.T) {
	r, b := open(t)
	furnish(t, r)
	before := r.Get("/v2/schedules/s").Object()
	standIn := before["body"].(string)

	for cause, changes := range map[string]form{
		"Retries: ":            {"retries": "many"},
		"Name: value":          {"headers": "no colon"},
		"redacted X-Other":     {"headers": "X-Other: " + standIn},
		"redacted body":        {"body": standIn + " and more"},
		"or callback":          {"callback": nowhere},
		"stop redacting it":    {"redact": "header[X-Key]"},
		"stop redacting X-Key": {"redact": "body"},
		"queue typo not found": {"queue": "typo"},
		"Cron expression: ":    {"cron": "61 * * * *"},
		"Timeout: ":            {"timeout": "soon"},
		"Callback: ":           {"callback": "ftp://127.0.0.1"},
		"but no URL":           {"callback-retries": "1"},
		"a key and limits":     {"flow-key": "k"},
		"another destination":  {"destination": nowhere + "/mine"},
	} {
		assert.Contains(t, b.edit(changes).problem(), cause)
	}
	taken := form{"id": "s", "cron": "* * * * *", "destination": nowhere, "method": "POST"}
	assert.Contains(t, b.post("/console/new-schedule", taken).problem(), "already")
	assert.Equal(t, before, r.Get("/v2/schedules/s").Object())

	assert.Empty(t, b.edit(form{"destination": "g", "headers": "X-Key: new", "body": "new"}).problem())
}

func TestTheFormHoldsEveryOptionOfASchedule(t *testing.T) {
	r, b := open(t)
	withPassword := "http://user:" + secret + "@127.0.0.1:1/"
	header := redacted(rig.Header{
		"Upstash-Method": "PUT", "Upstash-Retries": "5", "Upstash-Retry-Delay": "1000 * retried", "Upstash-Timeout": "1500ms", "Upstash-Delay": "1d10m",
		"Upstash-Label": "a,b", "Upstash-Queue-Name": "not-yet", "Duepost-Skip-If-Running": "true",
		"Upstash-Flow-Control-Key": "k", "Upstash-Flow-Control-Value": "parallelism=2,rate=3,period=1h",
	})
	for _, stem := range []string{"Upstash-Callback", "Upstash-Failure-Callback"} {
		for option, value := range map[string]string{
			"": withPassword + stem, "-Method": "PATCH", "-Retries": "1", "-Retry-Delay": "5", "-Timeout": "2s", "-Delay": "250ms", "-Forward-X-Key": secret + stem,
		} {
			header[stem+option] = value
		}
	}
	putSchedule(r, withPassword, header)
	want := storedPlan(t, r)

	assert.NotContains(t, b.get(editPath).html, secret)
	assert.NotContains(t, b.edit(form{"timeout": "soon"}).html, secret)
	require.Empty(t, b.edit(nil).problem())
	assert.Equal(t, want, storedPlan(t, r))

	require.Empty(t, b.edit(form{"timeout": "9s", "label": "c", "queue": "", "flow-key": "", "flow-limits": "", "skip-if-running": "", "callback-retries": "7"}).problem())
	content := &want.Content
	content.Timeout, content.Labels, content.Queue, content.Flow, want.SkipIfRunning, content.Callback.Retries = 9*time.Second, []string{"c"}, "", nil, false, 7
	assert.Equal(t, want, storedPlan(t, r))
}

func TestTheFormKeepsASignatureThatDerivesFromTheURL(t *testing.T) {
	r, b := open(t)
	plan := schedules.Plan{Cron: "@yearly"}
	plan.Content.URL, plan.Content.Method, plan.Content.StandardWebhook = nowhere, "POST", true
	require.NoError(t, schedules.Import(t.Context(), r.App, &schedules.Item{ID: "s", Plan: plan}))

	require.Empty(t, b.edit(form{"retries": "1", "destination": nowhere + "?v=2"}).problem())
	assert.True(t, storedPlan(t, r).Content.StandardWebhook)

	require.Empty(t, b.edit(form{"destination": nowhere + "/other"}).problem())
	assert.False(t, storedPlan(t, r).Content.StandardWebhook, "nobody holds that URL's secret")
}

func TestASecondSaveIsAConflictThatLosesNothing(t *testing.T) {
	r, b := open(t)
	putSchedule(r, nowhere, rig.Header{})
	second := b.get(editPath)
	require.Empty(t, b.edit(form{"cron": "0 0 1 1 *", "retries": "5"}).problem())

	refused := b.post(editPath, second.filled(form{"body": "mine", "retries": "6"}))

	assert.Equal(t, http.StatusConflict, refused.status)
	assert.Equal(t, []string{"0 0 1 1 *", "5"}, refused.all(`Saved as <code>(.*?)</code>`))
	assert.Equal(t, "tick", string(storedPlan(t, r).Content.Body))

	require.Empty(t, b.post(editPath, refused.filled(nil)).problem())
	plan := storedPlan(t, r)
	assert.Equal(t, []any{"0 0 1 1 *", 6, "mine"}, []any{plan.Cron, plan.Content.Retries, string(plan.Content.Body)})

	stale := b.get(editPath)
	r.Do("DELETE", "/v2/schedules/s", nil, "").OK()
	refused = b.post(editPath, stale.filled(form{"body": "typed"}))
	assert.Contains(t, refused.problem(), "schedule s not found")
	assert.Equal(t, "typed", refused.filled(nil)["body"])
	r.Get("/v2/schedules/s").Refused(404, "not found")
}

func TestOfSavesAtOnceOnlyOneIsTaken(t *testing.T) {
	r, b := open(t)
	race := func(path string, fields func(i int) form) (taken int32) {
		var saves sync.WaitGroup
		for _, submitted := range []form{fields(0), fields(1), fields(2), fields(3), fields(4), fields(5)} {
			saves.Go(func() {
				if b.post(path, submitted).status == http.StatusOK {
					atomic.AddInt32(&taken, 1)
				}
			})
		}
		saves.Wait()
		return taken
	}

	assert.EqualValues(t, 1, race("/console/new-schedule", func(i int) form {
		return form{"id": "s", "cron": "0 0 29 2 *", "destination": nowhere, "body": fmt.Sprint("new ", i)}
	}))
	assert.EqualValues(t, 1, race(editPath, func(i int) form { return b.get(editPath).filled(form{"body": fmt.Sprint("edited ", i)}) }))
	assert.Contains(t, string(storedPlan(t, r).Content.Body), "edited")
}

func TestAScheduleLeavesItsGroupsDefaultsBehind(t *testing.T) {
	const defaults = `{"Upstash-Forward-X-Key":"%s","Upstash-Retries":"9","Upstash-Timeout":"7s","Upstash-Callback-Forward-X-Key":"%[1]s"}`
	for _, recorded := range []bool{true, false} {
		t.Run(fmt.Sprint("recorded ", recorded), func(t *testing.T) {
			r, b := open(t)
			putGroup(r, "a", fmt.Sprintf(defaults, "old"))
			putGroup(r, "b", `{"Upstash-Retries":"8"}`)
			require.Empty(t, b.post("/console/new-schedule", b.get("/console/new-schedule").filled(form{
				"id": "s", "cron": "0 0 29 2 *", "destination": "a", "headers": "X-Own: mine", "callback": nowhere,
			})).problem())
			plan := storedPlan(t, r)
			require.Equal(t, []any{9, "old"}, []any{plan.Content.Retries, plan.Content.Callback.Header.Get("X-Key")})
			if plan.Defaults = nil; !recorded {
				require.NoError(t, schedules.Put(t.Context(), fixture.Caller(r.App), "s", plan, schedules.KeepPause))
			}
			putGroup(r, "a", fmt.Sprintf(defaults, "rotated"))

			for _, move := range []struct {
				to      string
				retries int
			}{{"b", 8}, {nowhere, 3}} {
				require.Empty(t, b.edit(form{"destination": move.to}).problem())
				content := storedPlan(t, r).Content
				assert.Equal(t, message.Request{URL: content.URL, Method: "POST", Header: http.Header{"X-Own": {"mine"}}, Retries: move.retries}, content.Request)
				assert.Equal(t, message.Request{URL: nowhere, Method: "POST", Retries: move.retries}, content.Callback.Request)
			}
		})
	}
}
