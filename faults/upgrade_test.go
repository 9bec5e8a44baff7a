//go:build upgrade

package faults_test

import (
	"flag"
	"fmt"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/duepost/duepost/internal/testkit"
	"github.com/duepost/duepost/internal/testkit/duepost"
	"github.com/duepost/duepost/internal/testkit/ledger"
	"github.com/duepost/duepost/internal/testkit/rig"
)

var upgradeFrom = flag.String("upgrade.from", "", "the absolute path of the duepost that TestRollingUpgrade begins with")

// The ledger needs an app to itself, and so does the schedule's count of ticks.
const (
	loadApp     = "load"
	scheduleApp = "schedule"
	otherApp    = "other"
)

func tokenOf(app string) string { return app + strings.Repeat("-token", 6) }

func keysOf(app string) (current, next string) {
	return "sig_current_key_of_" + app, "sig_the_next_key_of_" + app
}

// upgrade is three nodes on one Redis, and the work that they must not disturb.
type upgrade struct {
	t     *testing.T
	nodes []*duepost.Server
	load  *ledger.Ledger
	// pulled has the ids that were pushed to the pull queue and not yet received, in order.
	pulled []string
}

// TestRollingUpgrade follows docs/upgrading.md. `make test-upgrade` runs it.
func TestRollingUpgrade(t *testing.T) {
	require.NotEmpty(t, *upgradeFrom, "-upgrade.from")
	old, current := *upgradeFrom, duepost.Build(t, "cmd/duepost")
	options := duepost.Options{Program: old, Env: upgradeSettings(t)}
	u := &upgrade{t: t, nodes: []*duepost.Server{duepost.Serve(t, options), duepost.Serve(t, options), duepost.Serve(t, options)}}

	u.load = ledger.Start(t, ledger.Options{
		Nodes: credentialsOf(u.nodes), Messages: 100_000, Rate: 200, Seed: 1, Hold: 300 * time.Millisecond, CheckLogs: true,
		Mix: ledger.Mix{Plain: 55, Delayed: 10, Queued: 10, FlowControlled: 10, FailOnce: 10, FailAlways: 5},
	})
	ticks := rig.NewReceiver(t)
	u.api(0, scheduleApp).Post("/v2/schedules/"+ticks.URL, everyTick, "report").OK()
	workflow := u.startWorkflow()
	u.load.AwaitDelivered(500)
	u.push(0)

	backup := filepath.Join(t.TempDir(), "backup.gz")
	require.Zero(t, duepost.Run(t, options, "export", backup).Wait(), "the export's exit code")
	for _, program := range []string{current, old, current} {
		for i := range u.nodes {
			u.replace(i, program)
		}
	}

	u.load.StopPublishing()
	steps := u.endWorkflow(workflow)
	runs := endSchedule(t, u.api(0, scheduleApp), nextTick())
	u.api(0, scheduleApp).awaitDelivered(len(runs))
	assert.Len(t, ticks.All(), len(runs), "the requests for the ticks")
	u.acknowledge(1, u.receive(0))
	before := u.load.Settle()
	t.Logf("%d ticks and %d workflow steps\n%s", len(runs), steps, before)
	before.RequireClean(t) // the ledger was told of no fault, so it excuses no duplicate
	require.Positive(t, before.Failed)

	history := u.otherHistory()
	u.giveDatabase(current)
	after := u.load.Settle()
	after.RequireClean(t)
	assert.Equal(t, before.Events, after.Events)
	assert.Equal(t, history, u.otherHistory())
	assert.Equal(t, runs, scheduleRuns(t, u.api(0, scheduleApp)))

	refused := duepost.Run(t, options, "serve")
	assert.NotZero(t, refused.Wait(), "the old version's exit code, on a store with a database")
	assert.Contains(t, refused.Log(), "format")

	// The way back from there is the backup, in an empty store.
	options.Env = upgradeSettings(t)
	require.Zero(t, duepost.Run(t, options, "import", backup).Wait(), "the import's exit code")
}

func upgradeSettings(t *testing.T) duepost.Env {
	var tokens, keys []string
	for _, app := range []string{loadApp, scheduleApp, otherApp} {
		current, next := keysOf(app)
		tokens, keys = append(tokens, app+":"+tokenOf(app)), append(keys, app+":"+current+":"+next)
	}
	return duepost.Env{
		"REDIS_URL": testkit.StartRedis(t).URL(), "DATABASE_URL": "", "ALLOW_DESTINATIONS": "127.0.0.1",
		"HTTP_TOKENS": strings.Join(tokens, ","), "SIGNING_KEYS": strings.Join(keys, ","),
	}
}

func (u *upgrade) api(node int, app string) *operator {
	return operate(u.t, u.nodes[node%len(u.nodes)]).as(tokenOf(app))
}

// replace takes the page's steps for one node. A pulled message is out meanwhile, and
// the next is pushed by one program and received from the other.
func (u *upgrade) replace(node int, program string) {
	receipt := u.receive(node)
	u.push(node)

	restore := u.load.Withdraw(node)
	require.Zero(u.t, u.nodes[node].Stop(), "the exit code")
	u.nodes[node].RestartAs(program, nil)
	u.api(node, loadApp).awaitHealthy()
	restore()

	u.acknowledge(node, receipt)
	u.acknowledge(node+1, u.receive(node))
	u.push(node)
	u.load.AwaitDelivered(400)
}

func (u *upgrade) push(node int) {
	reply := u.api(node, otherApp).Post("/v1/queues/jobs/push", nil, `{"body": "job"}`).OK()
	u.pulled = append(u.pulled, reply.Object()["messageId"].(string))
}

// receive wants all that the pull queue holds to be its oldest message, never received before.
func (u *upgrade) receive(node int) (receipt string) {
	messages := u.api(node, otherApp).Post("/v1/queues/jobs/receive", nil, `{"count": 10, "wait": "10s", "visibility": "10m"}`).Items("messages")
	require.Len(u.t, messages, 1)
	require.Subset(u.t, messages[0], rig.Object{"messageId": u.pulled[0], "body": "job", "retried": 0.0})
	u.pulled = u.pulled[1:]
	return messages[0]["receipt"].(string)
}

func (u *upgrade) acknowledge(node int, receipt string) {
	reply := u.api(node, otherApp).Post("/v1/queues/jobs/ack", nil, fmt.Sprintf(`{"receipts": [%q]}`, receipt))
	require.EqualValues(u.t, 1, reply.Object()["done"], "the messages acknowledged")
}

// startWorkflow starts a run that takes steps until endWorkflow.
func (u *upgrade) startWorkflow() *duepost.Process {
	credentials := duepost.Credentials{URL: u.nodes[0].URL, Token: tokenOf(otherApp)}
	credentials.CurrentKey, credentials.NextKey = keysOf(otherApp)
	endpoint := duepost.Start(u.t, duepost.Root(u.t), credentials.Env(), "node", "faults/testdata/long_workflow.js")
	endpoint.AwaitLine("step 1")
	return endpoint
}

// endWorkflow wants the run to have succeeded with each step run once, and returns how many it had.
func (u *upgrade) endWorkflow(endpoint *duepost.Process) int {
	endpoint.Signal(syscall.SIGUSR2)
	api := u.api(0, otherApp)
	rig.Await(u.t, "the run to end", func() bool { return !strings.HasPrefix(runEndings(api)["wfr_long"], "RUN_STARTED") })

	steps := strings.Split(strings.TrimSpace(endpoint.Stdout()), "\n")
	for i, step := range steps {
		require.Equal(u.t, "step "+strconv.Itoa(i+1), step)
	}
	require.Equal(u.t, map[string]string{"wfr_long": fmt.Sprint("RUN_SUCCESS ", len(steps))}, runEndings(api))
	return len(steps)
}

// otherHistory returns all that is recorded of the pull queue and the workflow.
func (u *upgrade) otherHistory() []string {
	api := u.api(0, otherApp)
	return []string{string(api.read("/v2/logs?pullQueue=jobs").OK().Body), string(api.read("/v2/workflows/logs").OK().Body)}
}

// giveDatabase restarts all nodes at once with a database, and waits until it has the history.
func (u *upgrade) giveDatabase(program string) {
	for _, node := range u.nodes {
		require.Zero(u.t, node.Stop(), "the exit code")
	}
	url := testkit.StartPostgres(u.t).URL()
	for _, node := range u.nodes {
		node.RestartAs(program, duepost.Env{"DATABASE_URL": url})
	}
	for _, app := range []string{loadApp, scheduleApp, otherApp} {
		u.api(0, app).awaitCopied()
	}
}
