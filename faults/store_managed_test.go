package faults_test

import (
	"bytes"
	"encoding/json"
	"io"
	"net"
	"net/http"
	"os"
	"regexp"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/duepost/duepost/internal/testkit"
	"github.com/duepost/duepost/internal/testkit/duepost"
	"github.com/duepost/duepost/internal/testkit/rig"
)

func TestRefusedCommandsAreNamedAtStart(t *testing.T) {
	t.Parallel()
	primary := testkit.StartRedis(t, "--rename-command", "XTRIM", "")
	primary.StartReplica()
	setACL(t, primary, "-wait -zpopmin")
	env := duepost.Env{"REDIS_URL": primary.URL()}

	assert.Contains(t, startUpComplaint(t, env), "XTRIM, ZPOPMIN, WAIT")
	assert.Regexp(t, "^broken .*XTRIM, ZPOPMIN, WAIT", doctorFindings(t, env)["commands"])
	assert.Zero(t, primary.Client().DBSize(t.Context()).Val())

	setACL(t, primary, "-info")
	assert.Contains(t, startUpComplaint(t, env), "refuses a command that duepost needs, such as INFO")
}

func TestWaitAndNoticesCanBeDoneWithout(t *testing.T) {
	t.Parallel()
	primary := testkit.StartRedis(t)
	setACL(t, primary, "-wait resetchannels")

	node := rig.New(t, rig.Settings{"REDIS_URL": primary.URL()})

	awaitAccepted(t, node, "")
	assert.Contains(t, node.Log(), "the store refuses notices")
	assert.Regexp(t, "^warning .*PUBLISH and SUBSCRIBE", doctorFindings(t, duepost.Env{"REDIS_URL": primary.URL()})["commands"])
	primary.StartReplica()
	awaitAccepted(t, rig.New(t, rig.Settings{"REDIS_URL": primary.URL(), "REDIS_MIN_REPLICAS": "0"}), "")
}

func TestTheACLOfComposeIsEnoughOnEveryTopology(t *testing.T) {
	t.Parallel()
	script, err := os.ReadFile("../deploy/start-valkey.sh")
	require.NoError(t, err)
	rules := regexp.MustCompile(`user default on \S+ (.*)`).FindStringSubmatch(string(script))[1]

	for topology, start := range map[string]func(*testing.T) (string, []*testkit.Redis){
		"Sentinel": func(t *testing.T) (string, []*testkit.Redis) {
			group := testkit.StartSentinelGroup(t, 1)
			setSentinelTimeout(t, group, neverFails)
			return group.URL(), []*testkit.Redis{group.Primary}
		},
		"Cluster": func(t *testing.T) (string, []*testkit.Redis) {
			cluster := testkit.StartCluster(t)
			setClusterTimeout(t, cluster, neverFails)
			return cluster.URL(), cluster.Primaries
		},
	} {
		t.Run(topology, func(t *testing.T) {
			t.Parallel()
			url, primaries := start(t)
			cache := startCache(t)
			for _, server := range append(primaries, cache) {
				setACL(t, server, rules+" +psync +replconf") // for the replica, which signs in as the same user
			}
			env := duepost.Env{"REDIS_URL": url, "CACHE_REDIS_URL": cache.URL()}

			node := rig.New(t, rig.Settings(env))

			awaitAccepted(t, node, "")
			assert.NotContains(t, node.Log(), "refuses")
			findings := doctorFindings(t, env)
			assert.Regexp(t, `^(ok .*\n)+$`, findings["commands"]+findings["cache"])
		})
	}
}

func TestTheOperatorStatesWhatTheStoreHides(t *testing.T) {
	t.Parallel()
	hidden := []string{"maxmemory", "total_system_memory", "maxmemory_policy", "used_memory", "run_id", "server_time_usec"}
	env := duepost.Env{"REDIS_URL": hidingFields(t, testkit.StartRedis(t), hidden...), "CACHE_REDIS_URL": hidingFields(t, startCache(t), hidden...)}

	complaint := refusalToStart(t, env)
	assert.Contains(t, complaint, "STORE_MAX_MEMORY")
	assert.Contains(t, complaint, "STORE_EVICTION_POLICY=noeviction")
	findings := doctorFindings(t, env)
	for _, check := range []string{"memory", "eviction", "cache"} {
		assert.Regexp(t, "^broken .*does not say", findings[check])
	}

	env = env.With(duepost.Env{"STORE_MAX_MEMORY": "4MiB", "STORE_EVICTION_POLICY": " NoEviction"})
	assert.Contains(t, refusalToStart(t, env), "CACHE_EVICTION_POLICY")

	env["CACHE_EVICTION_POLICY"] = "allkeys-lru"
	findings = doctorFindings(t, env)
	for _, check := range []string{"memory", "eviction", "cache", "store clock"} {
		assert.Regexp(t, "^ok ", findings[check], check)
	}
	node := rig.New(t, rig.Settings(env))
	awaitAccepted(t, node, "")
	rig.Await(t, "the stated size to be reached", func() bool {
		reply := node.Post("/v2/publish/http://127.0.0.1:1/never", rig.Header{"Upstash-Delay": "1h"}, strings.Repeat("x", 256<<10))
		return reply.Status == http.StatusServiceUnavailable && bytes.Contains(reply.Body, []byte("4.0 MiB"))
	})
}

func TestAStatedPolicyDoesNotOverruleTheServer(t *testing.T) {
	t.Parallel()
	env := duepost.Env{"REDIS_URL": startCache(t).URL(), "STORE_EVICTION_POLICY": "noeviction"}

	assert.Contains(t, refusalToStart(t, env), "maxmemory-policy is allkeys-lru")
	assert.Contains(t, refusalToStart(t, env.With(duepost.Env{"STORE_EVICTION_POLICY": "volatile-lru"})), "STORE_EVICTION_POLICY: must be noeviction")
}

func TestAnUnusableCacheStopsStartUp(t *testing.T) {
	t.Parallel()
	store, cache := testkit.StartRedis(t), startCache(t)
	setACL(t, cache, "-script|load -@stream")
	complaintAbout := func(url string) string {
		return startUpComplaint(t, duepost.Env{"REDIS_URL": store.URL(), "CACHE_REDIS_URL": url})
	}

	assert.Regexp(t, "CACHE_REDIS_URL: .*read_timeout", complaintAbout(cache.URL()+"?read_timeout=1m"))
	assert.Regexp(t, `CACHE_REDIS_URL: .*needs: SCRIPT LOAD \(`, complaintAbout(cache.URL()))
}

func TestTheStoreRemembersItsReplicasUntilToldOtherwise(t *testing.T) {
	t.Parallel()
	primary := testkit.StartRedis(t)
	env := duepost.Env{"REDIS_URL": primary.URL(), "HTTP_TOKENS": "shop:a-token-that-both-nodes-know-0123456789"}
	first := rig.New(t, rig.Settings(env))
	replica := primary.StartReplica()
	rig.Await(t, "the replica to be noticed", func() bool {
		return primary.Client().HExists(t.Context(), "duepost:{shop}:meta", "had_replicas").Val()
	})
	first.Stop()
	killReplica := func() {
		replica.Kill()
		rig.Await(t, "the replica to be missed", func() bool {
			return primary.Client().InfoMap(t.Context()).Item("Replication", "connected_slaves") == "0"
		})
	}
	killReplica()

	duringOutage := rig.New(t, rig.Settings(env))
	rig.Await(t, "the refusal", func() bool { return strings.Contains(duringOutage.Log(), "has had replicas") })
	publishForLater(duringOutage, "").Refused(http.StatusServiceUnavailable, "REDIS_MIN_REPLICAS=0")
	assert.Regexp(t, "^broken .*has had replicas", doctorFindings(t, env)["store"])
	replica.Start()
	awaitAccepted(t, duringOutage, "")
	duringOutage.Stop()

	killReplica()
	awaitAccepted(t, rig.New(t, rig.Settings(env), rig.Settings{"REDIS_MIN_REPLICAS": "0"}), "")
	awaitAccepted(t, rig.New(t, rig.Settings(env)), "")
	assert.Regexp(t, "^ok ", doctorFindings(t, env)["store"])
}

func startCache(t *testing.T) *testkit.Redis {
	t.Helper()
	return testkit.StartRedis(t, "--maxmemory", "64mb", "--maxmemory-policy", "allkeys-lru")
}

func setACL(t *testing.T, server *testkit.Redis, rules string) {
	t.Helper()
	require.NoError(t, server.Client().ACLSetUser(t.Context(), "default", strings.Fields(rules)...).Err())
}

func refusalToStart(t *testing.T, env duepost.Env) string {
	t.Helper()
	server := duepost.Run(t, duepost.Options{App: "shop", Env: env}, "serve")
	require.NotZero(t, server.Wait())
	return server.Log()
}

// doctorFindings has a line for each finding about stores that no server is
// using, as "status detail", by check.
func doctorFindings(t *testing.T, env duepost.Env) map[string]string {
	t.Helper()
	doctor := duepost.Run(t, duepost.Options{App: "shop", Env: env.With(duepost.Env{"LISTEN_ADDR": testkit.RefusingAddr(t)})}, "doctor", "--json")
	doctor.Wait()
	var report struct {
		Findings []struct{ Check, Status, Detail string }
	}
	require.NoError(t, json.Unmarshal([]byte(doctor.Stdout()), &report))
	findings := map[string]string{}
	for _, finding := range report.Findings {
		findings[finding.Check] += finding.Status + " " + finding.Detail + "\n"
	}
	return findings
}

// hidingFields returns the URL of a proxy that garbles the names of fields in
// the server's INFO, which keeps each reply's length.
func hidingFields(t *testing.T, server *testkit.Redis, fields ...string) string {
	t.Helper()
	var pairs []string
	for _, field := range fields {
		pairs = append(pairs, "\n"+field+":", "\n"+strings.Repeat("x", len(field))+":")
	}
	hide := strings.NewReplacer(pairs...)
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)

	var relays sync.WaitGroup
	relay := func(node net.Conn) {
		defer node.Close()
		store, err := net.Dial("tcp", server.Addr())
		if err != nil {
			return
		}
		relays.Go(func() {
			defer store.Close()
			_, _ = io.Copy(store, node) // until either hangs up
		})
		reply := make([]byte, 1<<20)
		for size, err := store.Read(reply); err == nil; size, err = store.Read(reply) {
			_, _ = io.WriteString(node, hide.Replace(string(reply[:size])))
		}
	}
	relays.Go(func() {
		for node, err := listener.Accept(); err == nil; node, err = listener.Accept() {
			relays.Go(func() { relay(node) })
		}
	})
	t.Cleanup(func() {
		assert.NoError(t, listener.Close())
		relays.Wait()
	})
	return "redis://" + listener.Addr().String()
}
