package faults_test

import (
	"math/rand/v2"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/Shopify/toxiproxy/v2"
	"github.com/rs/zerolog"
	"github.com/stretchr/testify/require"

	"github.com/duepost/duepost/internal/queue"
	"github.com/duepost/duepost/internal/testkit"
	"github.com/duepost/duepost/internal/testkit/duepost"
	"github.com/duepost/duepost/internal/testkit/ledger"
	"github.com/duepost/duepost/internal/testkit/rig"
	"github.com/duepost/duepost/scheduler"
)

// deployment is three nodes, each with a link of its own to one Redis. They share
// postgres or, if that is nil, one SQLite file.
type deployment struct {
	redis    *testkit.Redis
	postgres *testkit.Postgres
	links    []*toxiproxy.Proxy
	nodes    []*duepost.Server
}

func deployBehindProxies(t *testing.T, postgres *testkit.Postgres) deployment {
	// A quarter of the memory holds a million messages' history, none of which may be dropped while the database is down.
	d := deployment{redis: testkit.StartRedis(t, "--appendfsync", "always", "--maxmemory", "6gb"), postgres: postgres}
	app, env := testkit.App(t), duepost.Env{"DATABASE_URL": testkit.SQLiteURL(t), "ALLOW_DESTINATIONS": "127.0.0.1", "ALLOW_ENDPOINTS": "127.0.0.1"}
	if postgres != nil {
		env["DATABASE_URL"] = postgres.URL()
	}
	for range 3 {
		link := linkTo(t, d.redis)
		d.links = append(d.links, link)
		d.nodes = append(d.nodes, duepost.Serve(t, duepost.Options{Program: *soakProgram, App: app, Env: env.With(duepost.Env{"REDIS_URL": "redis://" + link.Listen})}))
	}
	return d
}

// linkTo starts a proxy that a test can cut or slow.
func linkTo(t *testing.T, redis *testkit.Redis) *toxiproxy.Proxy {
	t.Helper()
	proxies := toxiproxy.NewServer(toxiproxy.NewMetricsContainer(nil), zerolog.Nop())
	link := toxiproxy.NewProxy(proxies, "redis", "127.0.0.1:0", redis.Addr())
	require.NoError(t, link.Start())
	t.Cleanup(link.Stop)
	return link
}

type soak struct {
	deployment
	t      *testing.T
	random *rand.Rand
	load   *ledger.Ledger
}

// faultKind's strike does the harm, to one node if it needs one, and then undoes it.
type faultKind struct {
	name   string
	strike func(s *soak, victim int)
}

// Only a killed or frozen node loses what it had in flight, so the ledger is told
// of no other fault.
var (
	repeatingFaults = []faultKind{
		{"kill -9 a node", (*soak).killNode},
		{"freeze a node past its lease", (*soak).freezeNode},
	}
	sparingFaults = []faultKind{
		{"SIGTERM a node", (*soak).stopNode},
		{"kill -9 Redis", (*soak).killRedis},
		{"SCRIPT FLUSH", (*soak).flushScripts},
		{"cut a node off from Redis", (*soak).cutLink},
		{"drop Redis's replies", (*soak).dropReplies},
		{"slow Redis's replies", (*soak).slowReplies},
	}
	postgresFaults = []faultKind{
		{"kill -9 PostgreSQL", (*soak).killPostgres},
		{"freeze PostgreSQL", (*soak).freezePostgres},
		{"restart PostgreSQL", (*soak).restartPostgres},
	}
	faultKinds = slices.Concat(repeatingFaults, sparingFaults, postgresFaults)
)

func (s *soak) killNode(victim int) {
	end := s.load.Fault()
	s.nodes[victim].Kill()
	end()
	s.endure()
	s.nodes[victim].Restart()
}

func (s *soak) stopNode(victim int) {
	require.Zero(s.t, s.nodes[victim].Stop(), "the exit code")
	s.nodes[victim].Restart()
}

// freezeNode counts as two moments: between them, the other nodes have no excuse.
func (s *soak) freezeNode(victim int) {
	signal := func(signal syscall.Signal) {
		defer s.load.Fault()()
		s.nodes[victim].Signal(signal)
	}
	signal(syscall.SIGSTOP)
	time.Sleep(queue.LeaseDuration + 2*time.Second)
	signal(syscall.SIGCONT)
}

func (s *soak) killRedis(int) {
	s.redis.Kill()
	s.endure()
	s.redis.Start()
	// Loading its data can take longer than the ledger's margin. A node that was killed
	// next would repeat results that it had been holding all that time.
	s.awaitRecovery()
	time.Sleep(time.Second)
}

func (s *soak) flushScripts(int) {
	require.NoError(s.t, s.redis.Client().ScriptFlush(s.t.Context()).Err())
}

func (s *soak) cutLink(victim int) {
	s.links[victim].Stop()
	s.endure()
	rig.Await(s.t, "the link's port to be free", func() bool { return s.links[victim].Start() == nil })
}

// dropReplies lets commands run, swallows their replies, and then closes the connections.
func (s *soak) dropReplies(victim int) {
	s.poison(victim, `{"type": "timeout", "stream": "downstream", "attributes": {"timeout": 0}}`)
}

func (s *soak) slowReplies(victim int) {
	s.poison(victim, `{"type": "latency", "stream": "downstream", "attributes": {"latency": 200, "jitter": 150}}`)
}

func (s *soak) poison(victim int, toxic string) {
	toxics := s.links[victim].Toxics
	_, err := toxics.AddToxicJson(strings.NewReader(toxic))
	require.NoError(s.t, err)
	s.endure()
	toxics.ResetToxics(s.t.Context())
}

func (s *soak) killPostgres(int) {
	s.postgres.Kill()
	s.endure()
	s.postgres.Start()
}

// freezePostgres lasts until the history is due to be copied, however light the load.
func (s *soak) freezePostgres(int) {
	s.postgres.Freeze()
	time.Sleep(scheduler.DefaultCopyDelay)
	s.endure()
	s.postgres.Thaw()
}

func (s *soak) restartPostgres(int) {
	s.postgres.Stop()
	s.endure()
	s.postgres.Start()
}

// endure lets a fault last from half a second to one and a half.
func (s *soak) endure() {
	time.Sleep(time.Second/2 + time.Duration(s.random.Int64N(int64(time.Second))))
}
