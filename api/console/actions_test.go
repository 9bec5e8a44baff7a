package console_test

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/duepost/duepost/api/console"
	"github.com/duepost/duepost/internal/stats"
	"github.com/duepost/duepost/internal/testkit/rig"
)

func TestEveryActionDoesItsJob(t *testing.T) {
	r, b := open(t)
	f := furnish(t, r)
	receiver := rig.NewReceiver(t)
	later := r.Publish(receiver.URL, rig.Header{"Upstash-Delay": "1h"}, "later")
	r.Publish(rig.NewReceiver(t, rig.Status(500)).URL, rig.Header{"Upstash-Retries": "0"}, "")
	unwanted := r.AwaitDeadLetters(2)[0]["dlqId"].(string)
	untested := maps.Clone(console.Actions)
	press := func(name string, fields form) {
		delete(untested, name)
		v := b.post("/console/do/"+name, fields)
		assert.Contains(t, v.html, `class="notice good"`, "%s: %s", name, v.problem())
	}
	const gone = `^404 `

	for _, step := range []struct {
		action, id string
		fields     form
		path, want string // what the API then says there, and did not before
	}{
		{"reschedule", f.waiting, form{"time": lateTomorrow.Format("2006-01-02 15:04")}, "/v2/messages/" + f.waiting, fmt.Sprint(lateTomorrow.UnixMilli())},
		{"delete-dead-letter", unwanted, nil, "/v2/dlq/" + unwanted, gone},
		{"replay", f.letter, nil, "/v2/dlq/" + f.letter, gone},
		{"pause-schedule", "s", nil, "/v2/schedules/s", `"isPaused":true`},
		{"resume-schedule", "s", nil, "/v2/schedules/s", `"isPaused":false`},
		{"run-schedule", "s", nil, "/v2/schedules/s", `lastScheduleStates`},
		{"delete-schedule", "s", nil, "/v2/schedules/s", gone},
		{"create-queue", "", form{"name": " new "}, "/v2/queues/new", `^200`},
		{"pause-queue", "q", nil, "/v2/queues/q", `"paused":true`},
		{"set-parallelism", "q", form{"parallelism": "7"}, "/v2/queues/q", `"parallelism":7`},
		{"resume-queue", "q", nil, "/v2/queues/q", `"paused":false`},
		{"delete-queue", "q", nil, "/v2/queues/q", gone},
		{"pause-flow", "k", nil, "/v2/flowControl/k", `"isPaused":true`},
		{"resume-flow", "k", nil, "/v2/flowControl/k", `"isPaused":false`},
		{"pin-flow", "k", form{"rate": "9", "period": "1h"}, "/v2/flowControl/k", `"rateMax":9`},
		{"unpin-flow", "k", nil, "/v2/flowControl/k", `"isPinnedRate":false`},
		{"cancel-message", f.waiting, nil, "/v2/logs?messageId=" + f.waiting, `CANCEL`},
		{"create-group", "", form{"group": "new", "url": nowhere}, "/v2/topics/new", `^200`},
		{"remove-endpoint", "new " + nowhere, nil, "/v2/topics/new", gone},
		{"add-endpoint", "g", form{"url": nowhere + "/second"}, "/v2/topics/g", `/second`},
		{"delete-group", "g", nil, "/v2/topics/g", gone},
		{"push", "jobs", form{"body": "b"}, "/v1/queues/jobs", `"depth":2`},
		{"purge", "jobs", nil, "/v2/logs", `(?s)(CANCELED.*){3}`},
		{"delete-pull-queue", "jobs", nil, "/v1/queues", `^200 \[\]`},
		{"produce", "fresh", form{"value": "v"}, "/kafka/topics", `fresh`},
		{"remove-consumer", "readers/one", nil, "/kafka/consumers", `^200 \[\]`},
		{"create-customer", "", form{"name": "New", "uid": " new "}, "/api/v1/app/new", `"name":"New"`},
		{"disable-endpoint", "acme e", nil, "/api/v1/app/acme/endpoint/e", `"disabled":true`},
		{"enable-endpoint", "acme e", nil, "/api/v1/app/acme/endpoint/e", `"disabled":false`},
		{"recover-endpoint", "acme e", nil, "/api/v1/background-task", `endpoint.recover`},
		{"delete-endpoint", "acme e", nil, "/api/v1/app/acme/endpoint/e", gone},
		{"delete-customer", "acme", nil, "/api/v1/app/acme", gone},
		{"create-event-type", "", form{"name": "new"}, "/api/v1/event-type/new", `^200`},
		{"archive-event-type", "invoice.paid", nil, "/api/v1/event-type/invoice.paid", `"archived":true`},
		{"restore-event-type", "invoice.paid", nil, "/api/v1/event-type", `invoice.paid`},
		{"configure-portal", "", form{"frameOrigins": "https://a.example,https://b.example"}, "/v1/portal", `"https://a.example","https://b.example"`},
		{"delete-credential", "out", nil, "/v1/credentials/out", gone},
		{"rotate-keys", "", nil, "/v2/keys", `"current":"` + r.Get("/v2/keys").Object()["next"].(string)},
	} {
		read := func() string {
			reply := r.Get(step.path)
			return fmt.Sprintf("%d %s", reply.Status, reply.Body)
		}
		before, fields := read(), form{"id": step.id}
		maps.Copy(fields, step.fields)
		press(step.action, fields)
		assert.NotRegexp(t, step.want, before, step.action)
		assert.Regexp(t, step.want, read(), step.action)
	}

	if r.Store.Database() == nil {
		delete(untested, "delete-vector-index")
	} else {
		press("delete-vector-index", form{"id": "films"})
	}
	assert.Empty(t, r.Get("/v1/vector-indexes").Items("indexes"))

	press("test-alert", form{"id": "ops"})
	press("delete-alert", form{"id": "ops"})
	assert.Equal(t, 404, r.Get("/v1/alerts/ops").Status)

	oldURL := r.Get("/v1/sources/in").OK().Object()["url"]
	press("replace-source-url", form{"id": "in"})
	assert.NotEqual(t, oldURL, r.Get("/v1/sources/in").OK().Object()["url"])
	press("delete-source", form{"id": "in"})
	assert.Equal(t, 404, r.Get("/v1/sources/in").Status)

	press("run-now", form{"id": later})
	assert.Equal(t, "later", string(receiver.Next().Body))

	hourly := rig.Header{"Upstash-Flow-Control-Key": "hourly", "Upstash-Flow-Control-Value": "rate=1,period=1h"}
	r.Publish(receiver.URL, hourly, "first")
	receiver.Next()
	r.Publish(receiver.URL, hourly, "second")
	press("reset-rate", form{"id": "hourly"})
	assert.Equal(t, "second", string(receiver.Next().Body))

	assert.Equal(t, 200, b.post("/console/do/cancel-message", form{"id": r.Publish(receiver.URL, rig.Header{"Upstash-Delay": "1h"}, "again")}).status)
	press("resend", form{"id": b.search("state=cancelled&text=again")[0]})
	assert.Equal(t, "again", string(receiver.Next().Body))

	press("erase", form{"id": later})
	assert.Empty(t, b.search("text=later"))
	r.Publish(receiver.URL, rig.Header{"Upstash-Label": "private"}, "personal")
	receiver.Next()
	require.Len(t, b.search("text=personal"), 1)
	press("erase-label", form{"id": "private"})
	assert.Empty(t, b.search("text=personal"))

	press("cancel-run", form{"id": liveRun(t, r, "live").key})
	assert.Equal(t, []string{"live"}, b.runs("state=cancelled"))
	for i, action := range []string{"resume-run", "restart-run"} {
		failed := failedRun(t, r, action)
		press(action, form{"id": failed.letter})
		assert.Equal(t, 404, r.Get("/v2/workflows/dlq/"+failed.letter).Status, action)
		assert.Len(t, b.runs("q=wfr_"), i+1, action)
	}
	assert.ElementsMatch(t, slices.Collect(maps.Keys(console.AdminActions)), slices.Collect(maps.Keys(untested)), "only the admin's are tested elsewhere")
}

func TestAnActionWithNoIDTouchesNothing(t *testing.T) {
	r, b := open(t)
	f := furnish(t, r)

	for _, path := range []string{"do/cancel-message", "do/delete-dead-letter", "do/replay", "dead-letters/bulk?do=delete&id="} {
		assert.Contains(t, b.post("/console/"+path, nil).problem(), "is missing", path)
	}
	assert.Contains(t, b.post("/console/dead-letters/bulk?do=delete", nil).problem(), "not confirmed")

	r.Get("/v2/messages/" + f.waiting).OK()
	r.Get("/v2/dlq/" + f.letter).OK()
}

func TestABulkJobActsOnExactlyWhatWasConfirmed(t *testing.T) {
	const confirmed = console.AppliedAtOnce + 5
	for job, published := range map[string]int64{"replay": 2*confirmed + 2, "delete": confirmed + 2} {
		t.Run(job, func(t *testing.T) {
			r, b := open(t)
			receiver := rig.NewReceiver(t, rig.Status(500))
			awaitFailures := func(count int64) {
				rig.Await(t, "failures", func() bool {
					totals, _, err := stats.Totals(t.Context(), r.App)
					require.NoError(t, err)
					return totals.DeadLettered == count && totals.Published == count
				})
			}
			fail := func(label string) string {
				return r.Publish(receiver.URL, rig.Header{"Upstash-Retries": "0", "Upstash-Label": label}, "")
			}
			spared := []string{fail("other")}
			for range confirmed {
				fail("chosen")
			}
			awaitFailures(confirmed + 1)

			var v view
			rig.Await(t, "the count", func() bool {
				v = b.get("/console/dead-letters/bulk?label=chosen&do=" + job)
				for strings.Contains(v.html, "Counting") {
					v = b.get(v.all(`href="([^"]*)" data-continue`)[0])
				}
				return strings.Contains(v.html, fmt.Sprint(confirmed, " dead letters?"))
			})
			spared = append(spared, fail("chosen"))
			awaitFailures(confirmed + 2)
			requests := 0
			for ; !strings.Contains(v.html, "notice good"); requests++ {
				next := v.all(`method="post" action="(/console/dead-letters/bulk[^"]*)"`)
				require.NotEmpty(t, next, v.problem())
				v = b.post(next[0], nil)
			}

			assert.GreaterOrEqual(t, requests, 2)
			assert.Contains(t, v.html, fmt.Sprint("ed ", confirmed, " dead letters."))
			awaitFailures(published)
			assert.Subset(t, rig.Column(r.Get("/v2/dlq?order=earliestFirst&count=2").Items("messages"), "messageId"), spared)
		})
	}
}
