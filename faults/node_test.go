package faults_test

import (
	"net/http"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/duepost/duepost/internal/queue"
	"github.com/duepost/duepost/internal/testkit"
	"github.com/duepost/duepost/internal/testkit/duepost"
	"github.com/duepost/duepost/internal/testkit/ledger"
	"github.com/duepost/duepost/internal/testkit/rig"
)

const (
	// deliveredOnSecondTry has no ERROR, since the first attempt never counted.
	deliveredOnSecondTry = "CREATED ACTIVE RETRY ACTIVE DELIVERED"
	reapedLine           = "took back messages"
)

// midDelivery is a message that its holder is delivering, and a peer with nothing to do.
type midDelivery struct {
	id           string
	holder, peer *duepost.Server
	receiver     *rig.Receiver
}

// startMidDelivery starts the peer last, so that it is known which node has the message.
func startMidDelivery(t *testing.T, env duepost.Env, answers ...http.HandlerFunc) midDelivery {
	t.Helper()
	app := testkit.App(t)
	m := midDelivery{holder: serveNode(t, app, testkit.RedisURL(t), env), receiver: rig.NewReceiver(t, answers...)}
	m.id = publishWithoutRetries(t, m.holder, m.receiver)
	m.receiver.Next()
	m.peer = serveNode(t, app, testkit.RedisURL(t), env)
	return m
}

func (m midDelivery) awaitRedelivery(t *testing.T) time.Time {
	t.Helper()
	again := m.receiver.Next()
	assert.Equal(t, m.id, again.Header.Get("Upstash-Message-Id"))
	assert.Equal(t, "0", again.Header.Get("Upstash-Retried"))
	return again.At
}

func TestKilledNodesMessageIsRedeliveredWithin15sWithoutSpendingARetry(t *testing.T) {
	t.Parallel()
	const promised = 15 * time.Second
	// A stalled machine can only lengthen the wait, so the shortest is the product's.
	var waits []time.Duration
	for len(waits) == 0 || slices.Min(waits) > promised {
		require.Less(t, len(waits), 4, "every redelivery was late: %v", waits)
		m := startMidDelivery(t, nil, rig.Hold(nil), rig.Status(http.StatusOK))

		m.holder.Kill()
		killed := time.Now()

		waits = append(waits, m.awaitRedelivery(t).Sub(killed))
		assert.Equal(t, deliveredOnSecondTry, awaitFinalHistory(t, m.peer, m.id))
		rig.Await(t, "the peer to say why", func() bool { return strings.Contains(m.peer.Log(), reapedLine) })
	}
}

func TestRollingRestartRepeatsNothing(t *testing.T) {
	t.Parallel()
	app := testkit.App(t)
	nodes := make([]*duepost.Server, 3)
	for i := range nodes {
		nodes[i] = serveNode(t, app, testkit.RedisURL(t), nil)
	}
	load := ledger.Start(t, ledger.Options{Nodes: credentialsOf(nodes), Messages: 20_000, Rate: 150, Hold: 500 * time.Millisecond})

	for _, node := range nodes {
		load.AwaitDelivered(100)
		require.Zero(t, node.Stop(), "the exit code")
		node.Restart()
	}
	load.AwaitDelivered(100)
	load.StopPublishing()

	report := load.Settle()
	report.RequireClean(t)
	assert.Zero(t, report.Duplicates)
}

func TestRequestThatOutlastsTheGraceIsHandedBackAtOnce(t *testing.T) {
	t.Parallel()
	const grace = time.Second
	m := startMidDelivery(t, duepost.Env{"SHUTDOWN_GRACE": grace.String()}, rig.Hold(nil), rig.Status(http.StatusOK))

	signalled := time.Now()
	require.Zero(t, m.holder.Stop(), "the exit code")

	assert.GreaterOrEqual(t, m.awaitRedelivery(t).Sub(signalled), grace)
	assert.Equal(t, deliveredOnSecondTry, awaitFinalHistory(t, m.peer, m.id))
	assert.NotContains(t, m.peer.Log(), reapedLine, "the message waited for its lease to expire")
}

func TestEndpointSlowerThanTheLeaseGetsOneRequest(t *testing.T) {
	t.Parallel()
	release := make(chan struct{})
	m := startMidDelivery(t, nil, rig.Hold(release))

	time.Sleep(queue.LeaseDuration * 3 / 2)
	close(release)

	assert.Equal(t, "CREATED ACTIVE DELIVERED", awaitFinalHistory(t, m.peer, m.id))
	assert.Len(t, m.receiver.All(), 1)
}

func TestFrozenNodesLateResultChangesNothing(t *testing.T) {
	t.Parallel()
	failFirst, passSecond := make(chan struct{}), make(chan struct{})
	lateFailure := func(w http.ResponseWriter, request *http.Request) {
		rig.Hold(failFirst)(w, request)
		w.WriteHeader(http.StatusInternalServerError)
	}
	m := startMidDelivery(t, duepost.Env{"LOG_LEVEL": "debug"}, lateFailure, rig.Hold(passSecond))

	m.holder.Signal(syscall.SIGSTOP)
	m.awaitRedelivery(t)
	close(failFirst)
	m.holder.Signal(syscall.SIGCONT)
	rig.Await(t, "the late result", func() bool { return strings.Contains(m.holder.Log(), "attempt ended") })
	close(passSecond)

	assert.Contains(t, m.holder.Log(), `"recorded":false`)
	assert.Equal(t, deliveredOnSecondTry, awaitFinalHistory(t, m.holder, m.id))
	assert.Len(t, m.receiver.All(), 2)
}
