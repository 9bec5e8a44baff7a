package e2e_test

import (
	"io"
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/duepost/duepost/internal/testkit/duepost"
	"github.com/duepost/duepost/internal/testkit/rig"
)

func (c cli) migratingFrom(url, token string) cli {
	return c.with(duepost.Env{"MIGRATE_FROM_URL": url, "MIGRATE_FROM_TOKEN": token})
}

// migrate returns each item's outcome and note, by its name.
func (c cli) migrate(exitCode int, flags ...string) (outcomes, notes map[any]any) {
	c.t.Helper()
	process := c.start(append([]string{"migrate", "--json"}, flags...)...)
	require.Equal(c.t, exitCode, process.Wait())
	outcomes, notes = map[any]any{}, map[any]any{}
	for _, result := range jsonLines(c.t, process.Stdout()) {
		outcomes[result["name"]], notes[result["name"]] = result["outcome"], result["note"]
	}
	return outcomes, notes
}

// settings returns something from the API, without what differs in any copy.
func (c cli) settings(path string) rig.Object {
	c.t.Helper()
	object := c.api(http.MethodGet, path, "").(rig.Object)
	for _, name := range []string{"createdAt", "updatedAt", "isPaused", "nextScheduleTime"} {
		delete(object, name)
	}
	return object
}

func TestAnEmptyGroupIsMigratedWithItsDefaults(t *testing.T) {
	t.Parallel()
	source, old := newCLI(t)
	target, _ := newCLI(t)
	source.api(http.MethodPatch, "/v2/topics/idle", `{"create": true, "headers": {"Upstash-Retries": "1"}}`)

	outcomes, _ := target.migratingFrom(old.URL, old.Token).migrate(0)

	assert.Equal(t, map[any]any{"idle": "copied"}, outcomes)
	assert.Equal(t, source.settings("/v2/topics/idle"), target.settings("/v2/topics/idle"))
}

func TestMigrateBetweenTwoServers(t *testing.T) {
	t.Parallel()
	source, old := newCLI(t)
	target, _ := newCLI(t)
	target = target.migratingFrom(old.URL, old.Token)

	source.api(http.MethodPost, "/v2/topics/team/endpoints", `{"endpoints": [{"url": "http://127.0.0.1:1/a", "name": "first one"}, {"url": "http://127.0.0.1:1/b"}]}`)
	source.api(http.MethodPatch, "/v2/topics/team", `{"headers": {"Upstash-Retries": "1"}}`)
	source.api(http.MethodPost, "/v2/queues", `{"queueName": "mail", "parallelism": 4, "paused": true}`)
	outputOf(t, source.with(duepost.Env{"CRON": "CRON_TZ=Asia/Tokyo " + leapDay}).shell(`set -e
		duepost schedule create team --id dormant --cron "$CRON" --paused -d text
		printf '\377\000' | duepost schedule create 'http://127.0.0.1:1//a%2Fb?upstash-retries=9&x=+' --id full --cron "$CRON" \
			-d @- -H 'Content-Type: image/png' -H 'X-Twice: 1' -H 'X-Twice: 2' --method PUT --queue mail --label a,b \
			--retries 0 --delay 90s --timeout 7s --callback http://127.0.0.1:1/done --failure-callback http://127.0.0.1:1/failed \
			--option 'Upstash-Callback-Forward-X-A: a' --option 'Upstash-Failure-Callback-Forward-X-B: b' \
			--option 'Upstash-Flow-Control-Key: k' --option 'Upstash-Flow-Control-Value: rate=5, parallelism=2, period=1m' \
			--option 'Upstash-Retry-Delay: 1000 * retried' --option 'Duepost-Skip-If-Running: true'`))
	each := func(outcome string) map[any]any {
		return map[any]any{"team": outcome, "mail": outcome, "dormant": outcome, "full": outcome}
	}

	outcomes, _ := target.migrate(0, "--dry-run")
	assert.Equal(t, each("would copy"), outcomes)
	for _, list := range []string{"/v2/topics", "/v2/queues", "/v2/schedules"} {
		assert.Empty(t, target.api(http.MethodGet, list, ""))
	}

	outcomes, _ = target.migrate(0)
	assert.Equal(t, each("copied"), outcomes)
	for _, path := range []string{"/v2/topics/team", "/v2/queues/mail", "/v2/schedules/dormant", "/v2/schedules/full"} {
		assert.Equal(t, source.settings(path), target.settings(path))
	}
	active := []string{"schedule", "list", "--state", "active", "--ids"}
	assert.Empty(t, target.run(active...))

	// The manual's steps: migrate, which is now a second run, and the handover.
	source.run("schedule", "create", "team", "--id", "secret", "--cron", leapDay, "-d", "x", "--option", "Upstash-Redact-Fields: body")
	target.shell(strings.Join(manualBlocks(t, "moving-from-qstash.md"), "")).Wait()
	assert.Equal(t, "secret", source.run(active...))
	assert.Equal(t, "full", target.run(active...))
	source.run("schedule", "delete", "secret")

	target.api(http.MethodPost, "/v2/queues", `{"queueName": "mail", "parallelism": 9}`)
	outcomes, _ = target.migrate(0)
	assert.Equal(t, each("exists"), outcomes)
	assert.Equal(t, "full", target.run(active...))
	assert.EqualValues(t, 9, target.settings("/v2/queues/mail")["parallelism"])

	target.migratingFrom("", old.Token).refused("set MIGRATE_FROM_URL", "migrate")
	target.migratingFrom("", "wrong").refused("read the source's URL groups", "migrate", "--from", old.URL)
	source.migratingFrom(old.URL, old.Token).refused("are the same", "migrate")
}

// hostedAccount is spelt as QStash's documentation has it.
var hostedAccount = map[string]string{
	"/v2/queues": `[]`,
	"/v2/topics": `[
		{"name": "hidden", "endpoints": [{"url": "http://127.0.0.1:1/"}], "headers": {"Upstash-Forward-X-Key": ["REDACTED:1f"]}},
		{"name": "odd", "endpoints": [{"url": "http://127.0.0.1:1/"}], "headers": {"Upstash-Retries": ["many"]}}
	]`,
	"/v2/schedules": `[
		{"scheduleId": "llm", "cron": "* * * * *", "destination": "api/llm"},
		{"scheduleId": "body", "cron": "* * * * *", "destination": "http://127.0.0.1:1/", "body": "REDACTED:2e"},
		{"scheduleId": "header", "cron": "* * * * *", "destination": "http://127.0.0.1:1/", "header": {"Authorization": ["REDACTED:3d"]}},
		{"scheduleId": "callback", "cron": "* * * * *", "destination": "http://127.0.0.1:1/",
			"callback": "http://127.0.0.1:1/", "callbackHeader": {"X-Key": ["REDACTED:4c"]}},
		{"scheduleId": "orphan", "cron": "* * * * *", "destination": "hidden"},
		{"scheduleId": "scd_plain", "cron": "* * * * *", "destination": "http://127.0.0.1:1/", "createdAt": 1725323658779,
			"method": "POST", "retries": 2, "isPaused": false, "callerIP": "127.0.0.1", "label": "only",
			"flowControlKey": "k", "parallelism": 3, "period": 1}
	]`,
}

func TestMigrateReportsWhatItCannotCopy(t *testing.T) {
	t.Parallel()
	hosted := rig.NewReceiver(t, func(w http.ResponseWriter, request *http.Request) {
		assert.Equal(t, http.MethodGet, request.Method)
		if answer, ok := hostedAccount[request.URL.Path]; ok {
			_, _ = io.WriteString(w, answer)
		} else {
			http.NotFound(w, request)
		}
	})
	target, server := newCLI(t)
	target = target.migratingFrom(hosted.URL, "hosted-token")

	outcomes, notes := target.migrate(1)
	for name, cause := range map[string]string{
		"hidden":   "redacts Upstash-Forward-X-Key",
		"odd":      "Upstash-Retries",
		"llm":      "must start with http://",
		"body":     "redacts the body",
		"header":   "redacts Upstash-Forward-Authorization",
		"callback": "redacts Upstash-Callback-Forward-X-Key",
		"orphan":   "group hidden was not copied",
	} {
		assert.Equal(t, "not copied", outcomes[name], name)
		assert.Contains(t, notes[name], cause)
	}
	assert.Empty(t, target.api(http.MethodGet, "/v2/topics", ""), "a group is copied whole or not at all")
	copied := target.objects("schedule", "list")
	require.Len(t, copied, 1)
	assert.Subset(t, copied[0], rig.Object{"scheduleId": "scd_plain", "isPaused": true, "retries": 2.0, "label": "only", "parallelism": 3.0})

	reversed := cli{t, duepost.Env{"QSTASH_URL": hosted.URL, "QSTASH_TOKEN": "hosted-token"}}.migratingFrom(server.URL, server.Token)
	reversed.refused("is not duepost", "migrate")
}
