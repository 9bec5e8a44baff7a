package faults_test

import (
	"bytes"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/duepost/duepost/internal/testkit"
	"github.com/duepost/duepost/internal/testkit/duepost"
	"github.com/duepost/duepost/internal/testkit/ledger"
	"github.com/duepost/duepost/internal/testkit/rig"
)

func TestRedisKilledUnderLoad(t *testing.T) {
	t.Parallel()
	redis := testkit.StartRedis(t, "--appendfsync", "always")

	report := crashUnderLoad(t, serveOn(t, redis.URL()), redis.Start)

	assert.Zero(t, report.Duplicates, "the node lived, so it had no need to repeat a request")
}

func TestEmbeddedStoreKilledUnderLoad(t *testing.T) {
	t.Parallel()
	server := serveEmbedded(t)

	report := crashUnderLoad(t, server.Server, server.killStore)

	assert.Zero(t, report.Duplicates, "the node lived, so it had no need to repeat a request")
	assert.Contains(t, server.Log(), "embedded store is down")
}

func TestEmbeddedStoreKilledWithItsNodeUnderLoad(t *testing.T) {
	t.Parallel()
	server := serveEmbedded(t)

	crashUnderLoad(t, server.Server, func() {
		server.killBoth()
		server.Restart()
	})
}

func TestNodeKilledWithoutItsEmbeddedStoreUnderLoad(t *testing.T) {
	t.Parallel()
	server := serveEmbedded(t)

	crashUnderLoad(t, server.Server, server.Restart)
}

// crashUnderLoad crashes twice, so that what a recovery wrote must be recovered too.
func crashUnderLoad(t *testing.T, server *duepost.Server, crash func()) ledger.Report {
	t.Helper()
	load := ledger.Start(t, ledger.Options{
		Nodes: []duepost.Credentials{server.Credentials}, Messages: 20_000, Rate: 50, Seed: 1, Hold: 50 * time.Millisecond,
		CheckLogs: true,
	})
	for range 2 {
		load.AwaitDelivered(50)
		end := load.Fault()
		crash()
		operate(t, server).awaitHealthy()
		end()
	}
	load.AwaitDelivered(50)
	load.StopPublishing()

	report := load.Settle()
	report.RequireClean(t)
	return report
}

func TestAOFCutMidWriteLosesOnlyThatWrite(t *testing.T) {
	t.Parallel()
	server, receiver := serveEmbedded(t), rig.NewReceiver(t)
	api := operate(t, server.Server)
	enqueue := func() string {
		return api.enqueue("held", receiver.URL, "job").Object()["messageId"].(string)
	}
	api.Post("/v2/queues", nil, `{"queueName": "held", "parallelism": 1}`).OK()
	api.Post("/v2/queues/held/pause", nil, "").OK()

	// Twice, since a repaired file must take further writes.
	var kept, torn []string
	for range 2 {
		kept = append(kept, enqueue(), enqueue())
		torn = append(torn, enqueue()) // stands for a publish that the crash would have left unanswered
		server.killBoth()
		server.cutAOFInside(torn[len(torn)-1])
		server.Restart()

		assert.Contains(t, server.Log(), "a write that a crash cut short")
		for _, id := range torn {
			assert.Equal(t, http.StatusNotFound, api.read("/v2/messages/"+id).Status)
		}
	}

	assert.EqualValues(t, len(kept), api.read("/v2/queues/held").Object()["lag"])
	api.Post("/v2/queues/held/resume", nil, "").OK()
	api.awaitDelivered(len(kept))
	assert.Equal(t, kept, messageIDs(receiver.All()))
}

// embeddedNode is a duepost on its embedded store.
type embeddedNode struct {
	*duepost.Server
	t        *testing.T
	storeDir string
}

func serveEmbedded(t *testing.T) *embeddedNode {
	t.Helper()
	dataDir, err := os.MkdirTemp("", "duepost-") // t.TempDir can be too long for a socket's path
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, os.RemoveAll(dataDir)) })

	options := optionsFor(t, "")
	options.Env["DATA_DIR"] = dataDir
	return &embeddedNode{Server: duepost.Serve(t, options), t: t, storeDir: filepath.Join(dataDir, "store")}
}

func (n *embeddedNode) storePID() int {
	n.t.Helper()
	client := redis.NewClient(&redis.Options{Network: "unix", Addr: filepath.Join(n.storeDir, "store.sock"), ReadTimeout: duepost.Patience})
	defer client.Close()
	return redisPID(n.t, client)
}

// killStore returns once the node has started another.
func (n *embeddedNode) killStore() {
	n.t.Helper()
	restarts := func() int { return strings.Count(n.Log(), "embedded store restarted") }
	before := restarts()
	require.NoError(n.t, syscall.Kill(n.storePID(), syscall.SIGKILL))
	rig.Await(n.t, "the store to be restarted", func() bool { return restarts() > before })
}

// killBoth freezes the node first, so that neither can react to the other's death.
func (n *embeddedNode) killBoth() {
	n.t.Helper()
	store := n.storePID()
	n.Signal(syscall.SIGSTOP)
	require.NoError(n.t, syscall.Kill(store, syscall.SIGKILL))
	n.Kill()
}

// cutAOFInside ends the file part-way through the last command of the write that stored id.
func (n *embeddedNode) cutAOFInside(id string) {
	n.t.Helper()
	files, err := filepath.Glob(filepath.Join(n.storeDir, "appendonlydir", "*.incr.aof"))
	require.NoError(n.t, err)
	require.Len(n.t, files, 1)
	commands, err := os.ReadFile(files[0])
	require.NoError(n.t, err)
	at := bytes.Index(commands, []byte(id))
	require.Positive(n.t, at, "an acknowledged message is not in the file")
	exec := regexp.MustCompile(`(?i)\*1\r\n\$4\r\nexec\r\n`).FindIndex(commands[at:])
	require.NotNil(n.t, exec)
	require.NoError(n.t, os.Truncate(files[0], int64(at+exec[0]-3)))
}

func redisPID(t *testing.T, client *redis.Client) int {
	t.Helper()
	info := client.InfoMap(t.Context(), "server")
	require.NoError(t, info.Err())
	pid, err := strconv.Atoi(info.Item("Server", "process_id"))
	require.NoError(t, err)
	return pid
}
