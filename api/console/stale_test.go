package console_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/duepost/duepost/internal/testkit/rig"
)

func TestAnActionNeitherReplacesNorRevivesAThing(t *testing.T) {
	r, b := open(t)
	putGroup(r, "g", `{}`)
	r.Post("/v2/queues", nil, `{"queueName":"q"}`).OK()
	read := func() (all string) {
		for _, path := range []string{"/v2/topics", "/v2/queues", "/v1/queues", "/v2/schedules", "/v2/logs"} {
			all += string(r.Get(path).Body)
		}
		return all
	}
	before := read()

	for _, try := range []struct {
		path   string
		fields form
		cause  string
	}{
		{"do/create-queue", form{"name": "q"}, "queue q already"},
		{"do/create-group", form{"group": "g", "url": nowhere + "/other"}, "URL group g already"},
		{"do/create-group", form{"group": "a b", "url": nowhere}, "URL group name"},
		{"do/add-endpoint", form{"id": "g", "name": "first", "url": nowhere + "/other"}, `named "first" already`},
		{"do/add-endpoint", form{"id": "g", "url": nowhere}, "this URL already"},
		{"do/add-endpoint", form{"id": "g", "url": "ftp://127.0.0.1"}, "Endpoint: "},
		{"do/add-endpoint", form{"id": "gone", "url": nowhere}, "URL group gone not found"},
		{"do/pause-queue", form{"id": "gone"}, "queue gone not found"},
		{"do/resume-queue", form{"id": "gone"}, "queue gone not found"},
		{"do/set-parallelism", form{"id": "gone", "parallelism": "2"}, "queue gone not found"},
		{"do/push", form{"id": "gone", "body": "b"}, "queue gone not found"},
		{"send", form{"destination": nowhere, "queue": "typo"}, "queue typo not found"},
		{"new-schedule", form{"destination": nowhere, "cron": "@daily", "queue": "typo"}, "queue typo not found"},
	} {
		assert.Contains(t, b.post("/console/"+try.path, try.fields).problem(), try.cause, try.path)
	}

	assert.Equal(t, before, read())
	assert.Empty(t, b.post("/console/send", form{"destination": nowhere, "queue": "q"}).problem())
}

func TestTheSendFormOverridesNoDefaultOfAGroup(t *testing.T) {
	r, b := open(t)
	putGroup(r, "g", `{"Upstash-Retries":"9","Upstash-Method":"PUT","Upstash-Delay":"1h","Content-Type":"text/plain"}`)

	require.Empty(t, b.post("/console/send", b.get("/console/send?destination=g").filled(nil)).problem())

	sent := r.Get("/v2/messages/" + b.search("group=g")[0]).Object()
	assert.Equal(t, []any{9.0, "PUT", map[string]any{"Content-Type": []any{"text/plain"}}}, []any{sent["maxRetries"], sent["method"], sent["header"]})
}

func TestDeletingAThingNamesTheSchedulesThatUseIt(t *testing.T) {
	r, b := open(t)
	putGroup(r, "g", `{}`)
	r.Post("/v2/queues", nil, `{"queueName":"q"}`).OK()
	assert.NotContains(t, b.get("/console/groups").html+b.get("/console/queues").html, "Schedules that use it")

	putSchedule(r, "g", rig.Header{"Upstash-Queue-Name": "q"})

	const warning = `>Schedules that use it: (\w+)\.`
	assert.Equal(t, []string{"s", "s"}, b.get("/console/groups").all(warning), "the group, and its last endpoint")
	assert.Equal(t, []string{"s"}, b.get("/console/queues").all(warning))
}

func TestPinnedSaysWhichLimit(t *testing.T) {
	r, b := open(t)
	r.Post("/v2/flowControl/a/pin?rate=1", nil, "").OK()
	r.Post("/v2/flowControl/b/pin?parallelism=1", nil, "").OK()

	assert.Equal(t, []string{"Rate", "Parallelism"}, b.get("/console/flow-control").all(`>(\w+) pinned<`))
}
