package faults_test

import (
	"syscall"
	"testing"

	"github.com/Shopify/toxiproxy/v2"

	"github.com/duepost/duepost/internal/blocks"
	"github.com/duepost/duepost/internal/queue"
	"github.com/duepost/duepost/internal/testkit"
	"github.com/duepost/duepost/internal/testkit/duepost"
	"github.com/duepost/duepost/internal/testkit/ledger"
	"github.com/duepost/duepost/internal/testkit/rig"
)

// midCopy is a node that has read history and dead letters from the store, and whose
// transactions for both are held open. It has nothing left to deliver.
type midCopy struct {
	app      string
	node     *duepost.Server
	redis    *testkit.Redis
	link     *toxiproxy.Proxy
	database *watchedDatabase
	load     *ledger.Ledger
}

func startMidCopy(t *testing.T) midCopy {
	t.Helper()
	m := midCopy{app: testkit.App(t), redis: testkit.StartRedis(t), database: newWatchedDatabase(t)}
	m.link = linkTo(t, m.redis)
	m.node = serveNode(t, m.app, "redis://"+m.link.Listen, duepost.Env{"DATABASE_URL": m.database.url})
	m.load = ledger.Start(t, ledger.Options{
		Nodes: []duepost.Credentials{m.node.Credentials}, Messages: 20_000, Rate: 30, Mix: failingMix, CheckLogs: true,
	})

	m.awaitMoreThan(t, 0, 0)
	m.database.holdWrites()
	m.database.awaitWriters(2)
	m.load.StopPublishing()
	api := operate(t, m.node)
	rig.Await(t, "the load to end", func() bool {
		return !m.load.Publishing() && m.load.Progress().Outstanding == 0 && api.inFlight() == 0
	})
	m.database.awaitWriters(2) // on a slow machine the first may have timed out
	return m
}

func (m midCopy) awaitMoreThan(t *testing.T, history, letters int) {
	t.Helper()
	rig.Await(t, "history and dead letters to be committed", func() bool {
		return m.database.documents(blocks.CollectionName) > history && m.database.documents(queue.DeadLetterCollection) > letters
	})
}

func TestNodeKilledBeforeItsCopyCommits(t *testing.T) {
	t.Parallel()
	m := startMidCopy(t)

	m.node.Kill()
	m.database.releaseWrites()
	m.node.Restart()

	m.load.Settle().RequireClean(t)
}

func TestNodeKilledAfterItsCopyCommitsAndBeforeTheStoreHears(t *testing.T) {
	t.Parallel()
	m := startMidCopy(t)
	history, letters := m.database.documents(blocks.CollectionName), m.database.documents(queue.DeadLetterCollection)

	m.link.Stop()
	m.database.releaseWrites()
	m.awaitMoreThan(t, history, letters)
	m.node.Kill()
	rig.Await(t, "the link's port to be free", func() bool { return m.link.Start() == nil })
	m.node.Restart()

	m.load.Settle().RequireClean(t)
}

func TestNodeFrozenInItsCopyIsOvertakenAndAddsNothing(t *testing.T) {
	t.Parallel()
	m := startMidCopy(t)

	m.node.Signal(syscall.SIGSTOP)
	m.database.releaseWrites()
	operate(t, serveNode(t, m.app, m.redis.URL(), duepost.Env{"DATABASE_URL": m.database.url})).awaitCopied()
	m.node.Signal(syscall.SIGCONT)

	m.load.Settle().RequireClean(t)
}
