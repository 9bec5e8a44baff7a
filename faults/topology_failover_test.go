package faults_test

import (
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/duepost/duepost/internal/testkit"
	"github.com/duepost/duepost/internal/testkit/duepost"
	"github.com/duepost/duepost/internal/testkit/ledger"
)

// primaryFailures are the ways a primary goes, and how it comes back. A frozen
// one wakes up believing that it is still the primary.
var primaryFailures = map[string]struct{ begin, end func(*testkit.Redis) }{
	"killed": {(*testkit.Redis).Kill, (*testkit.Redis).Start},
	"frozen": {(*testkit.Redis).Freeze, (*testkit.Redis).Thaw},
}

// neverFails is a failure timeout for the times when no fault is staged, so that
// a stall causes no failover that the ledger was not told of.
const neverFails = duepost.Patience

func setSentinelTimeout(t *testing.T, group *testkit.SentinelGroup, timeout time.Duration) {
	t.Helper()
	for _, sentinel := range group.Sentinels {
		require.NoError(t, sentinel.Client().Do(t.Context(), "sentinel", "set", "duepost", "down-after-milliseconds", timeout.Milliseconds()).Err())
	}
}

// setClusterTimeout leaves replicas alone, since only primaries decide that a node has failed.
func setClusterTimeout(t *testing.T, cluster *testkit.Cluster, timeout time.Duration) {
	t.Helper()
	for _, primary := range cluster.Primaries {
		require.NoError(t, primary.Client().Do(t.Context(), "config", "set", "cluster-node-timeout", timeout.Milliseconds()).Err())
	}
}

func TestSentinelFailoverLosesNothing(t *testing.T) {
	t.Parallel()
	for name, failure := range primaryFailures {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			group := testkit.StartSentinelGroup(t, 2)
			setSentinelTimeout(t, group, neverFails)
			load := loadApps(t, group.URL(), testkit.App(t))[0]

			end, start := load.Failover(), time.Now()
			setSentinelTimeout(t, group, testkit.FailureTimeout)
			failure.begin(group.Primary)
			awaitService(t, load)
			t.Logf("back in service after %.1f s", time.Since(start).Seconds())
			failure.end(group.Primary)
			awaitService(t, load)
			setSentinelTimeout(t, group, neverFails)
			end()

			requireNothingLost(t, load)
		})
	}
}

func TestClusterFailoverLosesNothing(t *testing.T) {
	t.Parallel()
	for name, failure := range primaryFailures {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			cluster := testkit.StartCluster(t)
			setClusterTimeout(t, cluster, neverFails)
			victim := cluster.Primaries[0] // also the only server that REDIS_URL names
			cluster.AddReplicas(victim, 2)
			loads := loadApps(t, cluster.URL(), cluster.AppOn(victim), cluster.AppOn(cluster.Primaries[1]))
			load, bystander := loads[0], loads[1]

			// By default a Cluster serves no slot while any is without a primary.
			end, endForBystander, start := load.Failover(), bystander.Fault(), time.Now()
			setClusterTimeout(t, cluster, testkit.FailureTimeout)
			failure.begin(victim)
			awaitService(t, load)
			t.Logf("back in service after %.1f s", time.Since(start).Seconds())
			failure.end(victim)
			awaitService(t, load)
			setClusterTimeout(t, cluster, neverFails)
			end()
			endForBystander()

			requireNothingLost(t, load, bystander)
		})
	}
}

func TestSlotMigrationLosesNothingAndSparesOtherApps(t *testing.T) {
	t.Parallel()
	cluster := testkit.StartCluster(t)
	setClusterTimeout(t, cluster, neverFails)
	from, to := cluster.Primaries[0], cluster.Primaries[1]
	cluster.AddReplicas(from, 1)
	cluster.AddReplicas(to, 1)
	app := cluster.AppOn(from)
	loads := loadApps(t, cluster.URL(), app, cluster.AppOn(to), cluster.AppOn(cluster.Primaries[2]))
	load, bystanders := loads[0], loads[1:]

	end, start := load.Fault(), time.Now()
	migration := cluster.BeginMigration(app, from, to)
	moved := 0
	for ; migration.MoveKey(); moved++ {
		if moved == 20 { // with the app's keys on both servers
			awaitService(t, bystanders...)
		}
	}
	migration.Finish()
	finished := time.Now()
	awaitService(t, load)
	t.Logf("moved %d keys in %.1f s; back in service %.1f s later", moved, finished.Sub(start).Seconds(), time.Since(finished).Seconds())
	end()

	require.Greater(t, moved, 20)
	requireNothingLost(t, loads...)
}

// loadApps starts two nodes that serve all the apps, and a load on each app.
func loadApps(t *testing.T, redisURL string, apps ...string) (loads []*ledger.Ledger) {
	t.Helper()
	secret := func(use, app string) string { return use + "_" + strings.Repeat(app, 2) }
	var tokens, keys []string
	for _, app := range apps {
		tokens = append(tokens, app+":"+secret("token", app))
		keys = append(keys, app+":"+secret("current", app)+":"+secret("next", app))
	}
	options := duepost.Options{Env: duepost.Env{
		"REDIS_URL": redisURL, "ALLOW_DESTINATIONS": "127.0.0.0/8",
		"HTTP_TOKENS": strings.Join(tokens, ","), "SIGNING_KEYS": strings.Join(keys, ","),
	}}
	servers := []*duepost.Server{duepost.Serve(t, options), duepost.Serve(t, options)}

	for _, app := range apps {
		var nodes []duepost.Credentials
		for _, server := range servers {
			nodes = append(nodes, duepost.Credentials{
				URL: server.URL, Token: secret("token", app), CurrentKey: secret("current", app), NextKey: secret("next", app),
			})
		}
		loads = append(loads, ledger.Start(t, ledger.Options{Nodes: nodes, Messages: 10_000, Rate: 50, Seed: 1, Hold: 100 * time.Millisecond}))
	}
	awaitService(t, loads...)
	return loads
}

// awaitService waits until each load has had new messages accepted and delivered.
func awaitService(t *testing.T, loads ...*ledger.Ledger) {
	t.Helper()
	const enough = 60 // more than can be on their way at this pace
	goals := make([]int, len(loads))
	for i, load := range loads {
		goals[i] = load.Report().Acknowledged + enough
	}
	for i, load := range loads {
		require.Eventually(t, func() bool { return load.Report().Delivered >= goals[i] },
			duepost.Patience, 50*time.Millisecond, "new messages should be accepted and delivered")
	}
}

func requireNothingLost(t *testing.T, loads ...*ledger.Ledger) {
	t.Helper()
	for _, load := range loads {
		load.StopPublishing()
	}
	for _, load := range loads {
		report := load.Settle()
		report.RequireClean(t)
		t.Logf("%d acknowledged, %d published more than once, %d duplicates", report.Acknowledged, report.Republished, report.Duplicates)
	}
}
