package faults_test

import (
	"maps"
	"net/http"
	"regexp"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/duepost/duepost/internal/testkit"
	"github.com/duepost/duepost/internal/testkit/duepost"
	"github.com/duepost/duepost/internal/testkit/ledger"
	"github.com/duepost/duepost/internal/testkit/rig"
	"github.com/duepost/duepost/scheduler"
)

// loadOnPostgres starts a node with a store and a database of its own, and a load on
// it. It returns once some history is in the database.
func loadOnPostgres(t *testing.T) (*testkit.Postgres, *duepost.Server, *ledger.Ledger) {
	t.Helper()
	postgres := testkit.StartPostgres(t)
	node := serveNode(t, testkit.App(t), testkit.StartRedis(t).URL(), duepost.Env{"DATABASE_URL": postgres.URL()})
	load := ledger.Start(t, ledger.Options{
		Nodes: []duepost.Credentials{node.Credentials}, Messages: 20_000, Rate: 50, Mix: failingMix, CheckLogs: true,
	})
	load.AwaitDelivered(1)
	api, delivered := operate(t, node), time.Now().UnixMilli()
	rig.Await(t, "the first copy", func() bool { return api.reach().Database.UncopiedSince > delivered })
	return postgres, node, load
}

func TestDeliveryGoesOnWhileTheDatabaseIsDown(t *testing.T) {
	t.Parallel()
	postgres, node, load := loadOnPostgres(t)
	api := operate(t, node)

	postgres.Kill()
	rig.Await(t, "the node to notice", func() bool { return strings.Contains(node.Log(), databaseFailingLine) })
	require.Zero(t, node.Stop(), "the exit code")
	node.Restart()
	load.AwaitDelivered(50)
	api.awaitHealthy()
	assert.False(t, api.reach().Database.Up)
	api.read("/v2/logs?order=earliestFirst").Refused(http.StatusServiceUnavailable, "the database")
	rig.Await(t, "the new node to notice", func() bool { return strings.Contains(node.Log(), databaseFailingLine) })

	load.StopPublishing()
	postgres.Start()
	load.Settle().RequireClean(t)
	rig.Await(t, "the node to say so", func() bool { return strings.Contains(node.Log(), databaseWorkingLine) })
	assert.NotContains(t, node.Log(), testkit.PostgresPassword)
}

func TestDeliveryGoesOnWhileTheDatabaseIsFrozen(t *testing.T) {
	t.Parallel()
	postgres, node, load := loadOnPostgres(t)
	api := operate(t, node)

	postgres.Freeze()
	time.Sleep(scheduler.DefaultCopyDelay) // so that a copy hangs
	load.AwaitDelivered(50)
	api.awaitHealthy()

	load.StopPublishing()
	postgres.Thaw()
	load.Settle().RequireClean(t)
}

func TestSmallStoreDropsHistoryButNoDeadLetterWhileTheDatabaseIsDown(t *testing.T) {
	t.Parallel()
	const maxMemory, messages, failEvery = 16 << 20, 100, 10
	postgres, redis := testkit.StartPostgres(t), testkit.StartRedis(t, "--maxmemory", strconv.Itoa(maxMemory))
	node := serveNode(t, testkit.App(t), redis.URL(), duepost.Env{"DATABASE_URL": postgres.URL()})
	api, healthy, failing := operate(t, node), rig.NewReceiver(t), rig.NewReceiver(t, rig.Status(http.StatusInternalServerError))
	api.awaitCopied()

	postgres.Kill()
	letters, events := map[string]string{}, 0
	for i := range messages {
		if body := bulkyBody(); i%failEvery == 0 {
			letters[api.publish(failing.URL, noRetries, body)] = body
			events += len([]string{"CREATED", "ACTIVE", "ERROR", "FAILED"})
		} else {
			api.publish(healthy.URL, rig.Header{"Upstash-Redact-Fields": "body"}, body) // for logs that are quick to read
			events += len([]string{"CREATED", "ACTIVE", "DELIVERED"})
		}
	}
	failing.Await(len(letters))
	api.awaitIdle(healthy, messages-len(letters))
	droppedLine := regexp.MustCompile(`dropped history that the database has not got.*"events":(\d+),"from":"[^"]+","to":"[^"]+"`)
	rig.Await(t, "the node to say what it dropped", func() bool { return droppedLine.MatchString(node.Log()) })

	postgres.Start()
	api.awaitCopied()
	dropped := api.reach().Dropped.Events
	logged, err := strconv.Atoi(droppedLine.FindStringSubmatch(node.Log())[1])
	require.NoError(t, err)
	assert.True(t, logged > 0 && logged <= dropped, "the log's first count is %d, of %d in all", logged, dropped)
	assert.Equal(t, events-dropped, len(api.everyPage("/v2/logs?count=1000", "logs")), "every event is either kept or counted")
	assert.True(t, maps.Equal(letters, api.deadLetterBodies()), "the dead letters are not those that failed")
}
