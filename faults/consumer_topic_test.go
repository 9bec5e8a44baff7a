package faults_test

import (
	"fmt"
	"strconv"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/duepost/duepost/internal/testkit/ledger"
	"github.com/duepost/duepost/internal/testkit/rig"
)

const faultTopic = "events"

func TestEachGroupSeesATopicInOrderWhileNodesAndConsumersDie(t *testing.T) {
	t.Parallel()
	f := startFleet(t)
	var end atomic.Int64
	stopProducing := f.pace(func(number int) bool {
		var receipts [1]struct{ Offset int }
		tries := f.post("/kafka/produce", nil, rig.Object{"topic": faultTopic, "value": strconv.Itoa(number)}, &receipts)
		if tries > 0 {
			f.Produce(number, receipts[0].Offset, tries)
			end.Store(int64(receipts[0].Offset) + 1)
		}
		return tries > 0
	})
	groups := []*groupReader{{fleet: f, name: "by-hand"}, {fleet: f, name: "automatic", autoCommit: true}}
	for _, g := range groups {
		f.Commit(g.name, 0)
		g.stop = f.repeat(g.read)
	}

	// The first kills meet the first consumers, and the later ones their successors.
	f.killNodes()
	for _, g := range groups {
		g.doomed.Store(true)
	}
	for _, g := range groups {
		rig.Await(t, "a consumer to die holding records", func() bool { return g.abandoned.Load() > 0 })
	}
	diedAt := end.Load()
	for _, g := range groups {
		rig.Await(t, "a successor to take over", func() bool { return g.committed() > diedAt })
	}
	f.killNodes()
	stopProducing()
	for _, g := range groups {
		// A try that got no answer may have been stored after the one that did.
		rig.Await(t, g.name+" to commit the whole topic", func() bool { return g.committed() >= end.Load() })
		g.stop()
	}

	report, abandoned := f.Report(), int(groups[0].abandoned.Load()+groups[1].abandoned.Load())
	t.Logf("%d requests cut off, %d records abandoned\n%s", f.cutOff.Load(), abandoned, report)
	report.RequireClean(t)
	assert.GreaterOrEqual(t, report.Duplicates, abandoned, "every abandoned record comes back")
}

// groupReader is a group's consumer, and then each of its successors.
type groupReader struct {
	*fleet
	name       string
	autoCommit bool
	instance   int
	stop       func()
	// doomed makes the consumer die with the next records that it gets.
	doomed    atomic.Bool
	abandoned atomic.Int64
}

func (g *groupReader) path(verb string) string {
	return fmt.Sprintf("/kafka/%s/%s/instance-%d", verb, g.name, g.instance)
}

// read consumes one batch, and commits or abandons it.
func (g *groupReader) read() bool {
	settings := rig.Header{
		"Kafka-Auto-Offset-Reset":    "earliest",
		"Kafka-Enable-Auto-Commit":   strconv.FormatBool(g.autoCommit),
		"Kafka-Auto-Commit-Interval": "0",
		"Kafka-Session-Timeout-Ms":   "3000",
	}
	var batch []ledger.Record
	if g.post(g.path("consume"), settings, rig.Object{"topic": faultTopic, "timeout": 300}, &batch) == 0 {
		return false
	} else if len(batch) == 0 {
		return true
	}
	g.Consume(g.name, batch)
	if g.autoCommit {
		g.Commit(g.name, batch[0].Offset) // asking for this batch committed those before
	}

	if g.doomed.Swap(false) {
		g.Abandon(g.name)
		g.abandoned.Add(int64(len(batch)))
		g.instance++
	} else if !g.autoCommit {
		next := batch[len(batch)-1].Offset + 1
		if g.post(g.path("commit"), nil, rig.Object{"topic": faultTopic, "offset": next}, new(any)) == 0 {
			return false
		}
		g.Commit(g.name, next)
	}
	return true
}

func (g *groupReader) committed() int64 {
	var offsets [1]struct{ Offset int64 }
	require.NotZero(g.t, g.post("/kafka/committed/"+g.name+"/observer", nil, rig.Object{"topic": faultTopic}, &offsets))
	return offsets[0].Offset
}
