// Package testkit gives tests a real Redis: one server shared by a test binary,
// or private servers, Sentinel groups and Clusters to configure, kill and restart.
//
// The environment chooses the server:
//
//	DUEPOST_TEST_REDIS_URL  share this running server instead of starting one
//	DUEPOST_TEST_SERVER     run this program, even where Docker is available
//	DUEPOST_TEST_IMAGE      the image to run where Docker is available
//	DUEPOST_TEST_TOPOLOGY   "cluster" shares a three-primary Cluster of local processes
//
// It also gives them a database, SQLite or PostgreSQL: see DatabaseURL.
package testkit

import (
	"crypto/rand"
	"errors"
	"flag"
	"fmt"
	"os"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"
)

const (
	// readyLine is what a server logs once it listens and has loaded its data.
	readyLine = "Ready to accept connections"
	// startTimeout is generous because test machines are often busy.
	startTimeout = time.Minute
)

// durableArgs are the settings duepost asks of a store.
var durableArgs = []string{
	"--appendonly", "yes",
	"--appendfsync", "everysec",
	"--maxmemory-policy", "noeviction",
	"--save", "",
}

// shared is the server of this test binary, started on first use.
var shared struct {
	managed bool // Main is running, so the server will be stopped
	once    sync.Once
	url     string
	stop    func() error
	err     error
}

// Main is the body of a package's TestMain. It runs the tests, stops the shared
// server, fails the run if goroutines leaked, and exits.
func Main(m *testing.M, leaks ...goleak.Option) {
	shared.managed = true
	// Property tests are repeatable; -rapid.seed on the command line explores further.
	if seed := flag.Lookup("rapid.seed"); seed != nil {
		_ = seed.Value.Set("1") // a valid number
	}
	// After its Redis has died, a closed client sleeps for up to a second before it stops dialling.
	leaks = append(leaks, goleak.IgnoreAnyFunction("github.com/redis/go-redis/v9/internal/pool.(*ConnPool).tryDial"))
	goleak.VerifyTestMain(suite{m}, leaks...)
}

// suite stops the shared server between the tests and the leak check.
type suite struct{ tests *testing.M }

func (s suite) Run() int {
	code := s.tests.Run()
	dropStoreDatabases()
	if sharedPostgres.server != nil {
		sharedPostgres.server.stop()
	}
	if shared.stop == nil {
		return code
	}
	if err := shared.stop(); err != nil {
		fmt.Fprintln(os.Stderr, "testkit: stop the shared Redis:", err)
		return 1
	}
	return code
}

// RedisURL returns the URL of the server this test binary shares. Tests keep
// apart by using App, and must not flush or reconfigure it.
func RedisURL(t testing.TB) string {
	t.Helper()
	require.True(t, shared.managed, "testkit.RedisURL needs a TestMain that calls testkit.Main")
	if url := os.Getenv("DUEPOST_TEST_REDIS_URL"); url != "" {
		return url
	}
	isCluster := wantsCluster(t)
	shared.once.Do(func() {
		switch {
		case isCluster:
			shared.url, shared.stop, shared.err = startLocal(clusterPrimaries)
		case os.Getenv("DUEPOST_TEST_SERVER") == "" && dockerAnswers():
			shared.url, shared.stop, shared.err = startContainer()
		default:
			shared.url, shared.stop, shared.err = startLocal(1)
		}
	})
	require.NoError(t, shared.err, "start the shared Redis")
	storeDatabases.shared.Store(shared.url, true)
	return shared.url
}

// ChosenRedisURL starts a private store of the kind that the environment chooses,
// for a test that cannot choose its app's name. It returns "" if the environment
// chooses nothing, which leaves duepost to embed its store.
func ChosenRedisURL(t testing.TB) string {
	t.Helper()
	primaries := 1
	if wantsCluster(t) {
		primaries = clusterPrimaries
	} else if os.Getenv("DUEPOST_TEST_SERVER") == "" {
		return ""
	}
	url, stop, err := startLocal(primaries)
	require.NoError(t, err, "start a private store")
	t.Cleanup(func() { require.NoError(t, stop()) })
	return url
}

func wantsCluster(t testing.TB) bool {
	t.Helper()
	topology := strings.ToLower(strings.TrimSpace(os.Getenv("DUEPOST_TEST_TOPOLOGY")))
	require.Contains(t, []string{"", "cluster"}, topology, "DUEPOST_TEST_TOPOLOGY is either unset or cluster")
	return topology == "cluster"
}

// App returns an app name that no other test uses.
func App(t testing.TB) string {
	t.Helper()
	return "test-" + strings.ToLower(rand.Text()[:12])
}

// startLocal runs one server, or several as a Cluster that is in no hurry to fail over.
func startLocal(primaries int) (url string, stop func() error, err error) {
	var servers []*process
	stop = func() (err error) {
		for _, server := range servers {
			server.kill()
			forgetDatabaseOf(server.addr)
			err = errors.Join(err, os.RemoveAll(server.dir))
		}
		return err
	}
	for range primaries {
		dir, err := os.MkdirTemp("", "duepost-test-")
		if err != nil {
			return "", nil, errors.Join(err, stop())
		}
		server := &process{dir: dir}
		if primaries > 1 {
			server.role = clusterNode
		}
		if err := server.start(); err != nil {
			return "", nil, errors.Join(err, os.RemoveAll(dir), stop())
		}
		servers = append(servers, server)
	}
	if primaries > 1 {
		if err := formCluster(servers); err != nil {
			return "", nil, errors.Join(err, stop())
		}
	}
	return "redis://" + servers[0].addr, stop, nil
}
