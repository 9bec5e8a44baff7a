package faults_test

import (
	"fmt"
	"net/url"
	"regexp"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/duepost/duepost/internal/testkit"
	"github.com/duepost/duepost/internal/testkit/duepost"
	"github.com/duepost/duepost/internal/testkit/rig"
)

// What testdata/workflow.js prints about single deliveries.
var (
	unansweredLine = regexp.MustCompile(`(?m)^unanswered (\S+) (\S+)$`)
	repeatedLine   = regexp.MustCompile(`(?m)^repeated (\S+ \S+) (\S+) (\d+) (\d+)$`)
)

func TestWorkflowRunsOutliveKilledNodesAndRedis(t *testing.T) {
	t.Parallel()
	const waveSize = 100
	redis, app := testkit.StartRedis(t, "--appendfsync", "always"), testkit.App(t)
	first, second := serveNode(t, app, redis.URL(), nil), serveNode(t, app, redis.URL(), nil)
	api := operate(t, first)
	// The last takes every node, which ends every request that was left unanswered.
	kills := []func(){first.Restart, redis.Start, second.Restart, redis.Start, func() {
		first.Kill()
		second.Kill()
		redis.Start()
		first.Restart()
		second.Restart()
	}}
	endpoint := duepost.Start(t, duepost.Root(t), first.Env().With(duepost.Env{
		"NODE_URLS": first.URL + "," + second.URL, "WAVES": strconv.Itoa(len(kills)), "WAVE_SIZE": strconv.Itoa(waveSize),
	}), "node", "faults/testdata/workflow.js")
	endpoint.AwaitLine("ready")

	for wave, kill := range kills {
		endpoint.Signal(syscall.SIGUSR2)
		endpoint.AwaitLine(fmt.Sprintf("wave %d is under way", wave))
		kill()
	}
	endpoint.AwaitLine("all but done")
	releaseWitnesses(t, api, first, endpoint)
	rig.Await(t, "the runs to end", func() bool {
		return len(api.read("/v2/workflows/logs?count=1&state=RUN_STARTED").Items("runs")) == 0
	})

	want := map[string]string{}
	for run := range len(kills) * waveSize {
		want[fmt.Sprint("wfr_", run)] = fmt.Sprintf(`RUN_SUCCESS "%[1]dab|%[1]dac|%[1]dadefghi"`, run)
	}
	assert.Equal(t, want, runEndings(api))
	assertNoRecordedStepRanAgain(t, api, endpoint)
}

// releaseWitnesses lets the runs that wait for an event end, once each of their
// unanswered deliveries has been taken up again.
func releaseWitnesses(t *testing.T, api *operator, node *duepost.Server, endpoint *duepost.Process) {
	t.Helper()
	witnesses := map[string]bool{}
	for _, line := range unansweredLine.FindAllStringSubmatch(endpoint.Stdout(), -1) {
		run, messageID := line[1], line[2]
		history := awaitFinalHistory(t, node, messageID)
		assert.Greater(t, strings.Count(history, "ACTIVE"), 1, "an unanswered delivery of %s: %s", run, history)
		witnesses[run] = true
	}
	require.NotEmpty(t, witnesses)
	for run := range witnesses {
		api.Post("/v2/notify/"+run+"/carry-on", nil, "").OK()
	}
}

// runEndings returns each run's state and result, by its id.
func runEndings(api *operator) map[string]string {
	endings := map[string]string{}
	for cursor, more := "", true; more; more = cursor != "" {
		page := api.read("/v2/workflows/logs?cursor=" + url.QueryEscape(cursor))
		for _, run := range page.Items("runs") {
			endings[run["workflowRunId"].(string)] = fmt.Sprint(run["workflowState"], " ", run["workflowRunResponse"])
		}
		cursor, _ = page.Object()["cursor"].(string)
	}
	return endings
}

// assertNoRecordedStepRanAgain allows a step one start for each attempt that began
// before it was recorded: on a slow machine, such an attempt can arrive afterwards.
func assertNoRecordedStepRanAgain(t *testing.T, api *operator, endpoint *duepost.Process) {
	t.Helper()
	for _, line := range repeatedLine.FindAllStringSubmatch(endpoint.Stdout(), -1) {
		step, messageID, recordedAt := line[1], line[2], line[4]
		starts, err := strconv.Atoi(line[3])
		require.NoError(t, err)
		earlier := api.read("/v2/logs?state=ACTIVE&messageId=" + messageID + "&toDate=" + recordedAt).Items("logs")
		assert.LessOrEqual(t, starts, len(earlier), "step %q ran again after it was recorded", step)
	}
}
