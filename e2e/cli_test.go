package e2e_test

import (
	"encoding/json"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/duepost/duepost/internal/testkit/duepost"
	"github.com/duepost/duepost/internal/testkit/rig"
)

// leapDay is a cron expression that will not fire during a test.
const leapDay = "0 0 29 2 *"

// cli runs the binary as a client of one server.
type cli struct {
	t   *testing.T
	env duepost.Env
}

func newCLI(t *testing.T) (cli, *duepost.Server) {
	t.Helper()
	server := duepost.Dev(t, duepost.Options{})
	return cli{t, server.Env()}, server
}

func (c cli) with(env duepost.Env) cli { return cli{c.t, c.env.With(env)} }

func (c cli) start(args ...string) *duepost.Process {
	c.t.Helper()
	return duepost.Run(c.t, duepost.Options{Env: c.env}, args...)
}

func (c cli) run(args ...string) string {
	c.t.Helper()
	return outputOf(c.t, c.start(args...))
}

func (c cli) refused(cause string, args ...string) {
	c.t.Helper()
	assert.Contains(c.t, complaintOf(c.t, c.start(args...)), cause, "%q", args)
}

func (c cli) objects(args ...string) []rig.Object {
	c.t.Helper()
	return jsonLines(c.t, c.run(append(args, "--json")...))
}

// shell runs a script that has duepost on its PATH.
func (c cli) shell(script string) *duepost.Process {
	c.t.Helper()
	return duepost.Shell(c.t, duepost.Options{Env: c.env}, `PATH=$(dirname "$0"):$PATH`+"\n"+script)
}

// api makes a request that the command line has no command for.
func (c cli) api(method, path, body string) (answer any) {
	c.t.Helper()
	status, reply := send(c.t, method, c.env["QSTASH_URL"]+path, body, bearer(c.env["QSTASH_TOKEN"]))
	require.Equal(c.t, 2, status/100, reply)
	_ = json.Unmarshal([]byte(reply), &answer) // some answers have no body
	return answer
}

// publishMany publishes count like messages in one batch.
func (c cli) publishMany(count int, destination string, options rig.Header) {
	c.t.Helper()
	items := make([]rig.Object, count)
	for i := range items {
		items[i] = rig.Object{"destination": destination, "headers": options}
	}
	batch, err := json.Marshal(items)
	require.NoError(c.t, err)
	c.api(http.MethodPost, "/v2/batch", string(batch))
}

func jsonLines(t *testing.T, text string) (objects []rig.Object) {
	t.Helper()
	for line := range strings.Lines(text) {
		var object rig.Object
		require.NoError(t, json.Unmarshal([]byte(line), &object), line)
		objects = append(objects, object)
	}
	return objects
}

// manualBlocks returns a page's sh blocks that do not call curl.
func manualBlocks(t *testing.T, page string) (blocks []string) {
	t.Helper()
	text, err := os.ReadFile(filepath.Join(duepost.Root(t), "docs", page))
	require.NoError(t, err)
	for _, block := range shellBlock.FindAllStringSubmatch(string(text), -1) {
		if !curlCall.MatchString(block[1]) {
			blocks = append(blocks, block[1])
		}
	}
	require.NotEmpty(t, blocks)
	return blocks
}

func TestCLIManual(t *testing.T) {
	t.Parallel()
	c, server := newCLI(t)
	c = c.with(duepost.Env{"ADMIN_TOKEN": server.AwaitLine(`ADMIN_TOKEN=(\S+)`)[1]})
	script := strings.ReplaceAll(strings.Join(manualBlocks(t, "cli.md"), ""), "http://"+manualReceiver, rig.NewReceiver(t).URL)
	assert.Contains(t, outputOf(t, c.shell("set -e\n"+script)), "Deleted report.")
}

func TestCLIPublish(t *testing.T) {
	t.Parallel()
	c, _ := newCLI(t)
	receiver := rig.NewReceiver(t)

	const target = "/a//b%2Fc/100%25?z=1+2&upstash-delay=1d"
	id := outputOf(t, c.with(duepost.Env{"TO": receiver.URL + target}).shell(`
		printf 'x-secret:  one \r\n\r\nX-Secret: two\r\n' >headers
		printf '\377\n' | duepost publish " $TO" -d @- -H @headers -H 'Content-Type: image/png' --method put --queue mail`))
	delivery := receiver.Next()
	assert.Equal(t, id, delivery.Header.Get("Upstash-Message-Id"))
	assert.Equal(t, "PUT "+target, delivery.Method+" "+delivery.Target)
	assert.Equal(t, "\xff\n", string(delivery.Body))
	assert.Equal(t, []string{"one", "two"}, delivery.Header["X-Secret"])
	assert.Equal(t, "image/png", delivery.Header.Get("Content-Type"))
	assert.Equal(t, "mail", c.objects("logs", "--message", id)[0]["queueName"])

	once := []string{"publish", receiver.URL, "--deduplication-id", "once"}
	assert.Equal(t, []rig.Object{{"messageId": c.run(once...), "deduplicated": true}}, c.objects(once...))

	c.api(http.MethodPost, "/v2/topics/both/endpoints", `{"endpoints": [{"url": "`+receiver.URL+`/1"}, {"url": "`+receiver.URL+`/2"}]}`)
	assert.Equal(t, []any{receiver.URL + "/1", receiver.URL + "/2"}, rig.Column(c.objects("publish", "both"), "url"))

	c.refused("must start with http://", "publish", "localhost/hook")
	c.refused("is not a duration", "publish", receiver.URL, "--delay", "soon")
	c.refused("'Name: value'", "publish", receiver.URL, "-H", "no colon")
	c.refused("use --header", "publish", receiver.URL, "--option", "X-Mine: 1")
	c.refused("no such file", "publish", receiver.URL, "-d", "@missing")
}

func TestCLICredentials(t *testing.T) {
	t.Parallel()
	c, server := newCLI(t)
	keys := "QSTASH_CURRENT_SIGNING_KEY=" + server.CurrentKey + "\nQSTASH_NEXT_SIGNING_KEY=" + server.NextKey

	assert.Equal(t, keys, outputOf(t, c.shell(`
		printf 'QSTASH_URL=%s/\r\nQSTASH_TOKEN=overridden\r\n' "$QSTASH_URL" >.env
		QSTASH_URL= duepost keys show`)))

	c.with(duepost.Env{"QSTASH_TOKEN": ""}).refused("QSTASH_TOKEN is not set", "logs")
	c.with(duepost.Env{"QSTASH_TOKEN": "wrong"}).refused("HTTP 401", "logs")
	c.with(duepost.Env{"QSTASH_URL": server.Addr()}).refused("must be http://", "logs")
	c.refused("unknown command", "keys", "rotat")

	elsewhere := rig.NewReceiver(t)
	redirector := rig.NewReceiver(t, rig.Answer(http.StatusFound, rig.Header{"Location": elsewhere.URL}, ""))
	c.with(duepost.Env{"QSTASH_URL": redirector.URL}).refused("HTTP 302", "publish", elsewhere.URL)
	assert.Empty(t, elsewhere.All())

	limited := rig.NewReceiver(t, rig.Status(http.StatusTooManyRequests), rig.Answer(http.StatusOK, nil, `{"messageId": "msg_1"}`))
	assert.Equal(t, "msg_1", c.with(duepost.Env{"QSTASH_URL": limited.URL}).run("publish", elsewhere.URL))

	c.refused("add --yes", "keys", "rotate")
	assert.Equal(t, server.NextKey, c.objects("keys", "rotate", "--yes")[0]["current"])
}

func TestCLISchedules(t *testing.T) {
	t.Parallel()
	c, _ := newCLI(t)
	create := func(more ...string) []string {
		return append([]string{"schedule", "create", "http://127.0.0.1:1/report", "--cron", leapDay}, more...)
	}
	assert.Equal(t, "alpha", c.run(create("--id", "alpha", "-d", "first\x1b[2J\n")...))
	c.run(create("--id", "beta", "--paused")...)
	c.refused("--replace", create("--id", "alpha")...)

	assert.Regexp(t, `^ID +STATE +CRON +NEXT +LAST +DESTINATION\nalpha +active +0 0 29 2 \* +2\S+ +- +http://127.0.0.1:1/report\nbeta +paused`, c.run("schedule", "list"))
	assert.Regexp(t, `Body +first\\x1b\[2J\\n$`, c.run("schedule", "get", "alpha"))
	c.run(create("--id", "alpha", "--replace", "-d", "second")...)
	assert.Equal(t, "second", c.objects("schedule", "get", "alpha")[0]["body"])

	assert.Equal(t, "beta\tpaused, "+leapDay+"\n:4", c.run("__complete", "schedule", "pause", "alpha", ""))
	assert.Contains(t, c.run("__complete", "logs", "--state", ""), "DELIVERED\n")

	c.run("schedule", "pause", "alpha")
	assert.Equal(t, "Ran alpha.", c.run("schedule", "run", "alpha"))
	assert.Len(t, c.objects("schedule", "get", "alpha")[0]["lastScheduleStates"], 1)
	c.run("schedule", "resume", "beta")
	assert.Equal(t, "alpha", c.run("schedule", "list", "--ids", "--state", "Paused"))

	c.run(create("--id", "alpha", "--replace", "--label", "reports")...)
	assert.Equal(t, "alpha", c.run("schedule", "list", "--ids", "--state", "paused", "--label", "reports"))
	c.run(create("--id", "alpha", "--replace", "--paused=false")...)
	assert.Empty(t, c.objects("schedule", "list", "--label", "reports"))
	assert.Equal(t, "alpha", c.run("schedule", "list", "--ids", "--state", "active", "--limit", "1"))

	c.refused("schedule gamma not found", "schedule", "delete", "alpha", "gamma", "--yes")
	c.refused("Delete 2 schedules", "schedule", "delete", "alpha", "beta")
	assert.Len(t, c.objects("schedule", "list"), 2)
	c.run("schedule", "delete", "alpha", "beta", "--yes")
	assert.Empty(t, c.objects("schedule", "list"))
}
