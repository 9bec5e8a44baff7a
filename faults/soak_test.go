package faults_test

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/duepost/duepost/internal/testkit"
	"github.com/duepost/duepost/internal/testkit/ledger"
)

var (
	soakMessages = flag.Int("soak.messages", 5000, "how many messages TestSoak publishes")
	soakFaults   = flag.Int("soak.faults", len(faultKinds), "how many faults TestSoak injects")
	soakSeed     = flag.Uint64("soak.seed", 1, "decides TestSoak's messages and faults")
	soakMargin   = flag.Duration("soak.margin", ledger.DefaultMargin, "how near a fault an attempt must be for TestSoak to excuse its repeat")
)

const (
	// loadPerFault is a little more than the average fault takes, so that the load outlasts them.
	loadPerFault = 3700 * time.Millisecond
	// soakInFlight is about how many are kept in flight for the faults to hit.
	soakInFlight = 60
)

// TestSoak is short by default. `make soak` runs it at full size.
func TestSoak(t *testing.T) {
	t.Parallel()
	require.Positive(t, *soakFaults, "-soak.faults")

	report := runSoak(t, testkit.StartPostgres(t), faultKinds, *soakMessages, *soakFaults)

	if *soakFaults >= len(faultKinds) {
		assert.Positive(t, report.Duplicates, "no fault caught a delivery in flight")
		assert.Positive(t, report.Republished, "no fault caught a publish")
	}
}

// In a short soak every moment is near a kill or a freeze, which would excuse these faults too.
func TestFaultsThatSpareTheNodesRepeatNothing(t *testing.T) {
	t.Parallel()
	assert.Zero(t, runSoak(t, nil, sparingFaults, 2000, len(sparingFaults)).Duplicates)
}

// runSoak requires that the ledger is clean, and returns its report. With no postgres it uses SQLite.
func runSoak(t *testing.T, postgres *testkit.Postgres, kinds []faultKind, messages, faults int) ledger.Report {
	rate := max(1, int(float64(messages)/loadPerFault.Seconds())/faults)

	start := time.Now()
	s := &soak{t: t, deployment: deployBehindProxies(t, postgres), random: rand.New(rand.NewPCG(*soakSeed, 1))}
	s.load = ledger.Start(t, ledger.Options{
		Nodes: credentialsOf(s.nodes), Messages: messages, Rate: rate, Seed: *soakSeed, CheckLogs: true,
		Mix: soakMix(rate), BatchSize: max(10, rate/50), Hold: soakInFlight * time.Second / time.Duration(rate),
	})
	s.load.Margin = *soakMargin

	struck, underLoad := map[string]int{}, 0
	for i, kind := range s.shuffledFaults(kinds, faults) {
		s.awaitAcknowledged((i + 1) * messages / (faults + 2))
		if s.load.Publishing() {
			underLoad++
		}
		victim := s.random.IntN(len(s.nodes))
		t.Logf("%4.0fs  %-26s %+v", time.Since(start).Seconds(), kind.name, s.load.Progress())
		kind.strike(s, victim)
		struck[kind.name]++
		s.awaitRecovery()
	}
	report := s.load.Settle()

	t.Logf("seed %d, %s\n%s\n%s", *soakSeed, time.Since(start).Round(time.Second), report, faultTable(struck, underLoad))
	require.NoError(t, report.Err())
	assert.Equal(t, messages, report.Delivered+report.Failed)
	assert.Positive(t, report.Failed)
	return report
}

// soakMix thins out the queued messages of a fast load, since a queue delivers
// one at a time and must catch up after every lost lease.
func soakMix(rate int) ledger.Mix {
	const mostPerSecond = 60
	limited := min(100, 1000*mostPerSecond/rate)
	return ledger.Mix{Plain: 830 - 2*limited, Delayed: 100, FailOnce: 50, FailAlways: 20, Queued: limited, FlowControlled: limited}
}

// shuffledFaults deals every kind once before any comes again. The first kind stays
// first, so that a killed node is sure to catch deliveries: on a slow machine the
// load can end before the faults do, and a frozen node can keep its leases.
func (s *soak) shuffledFaults(kinds []faultKind, count int) (faults []faultKind) {
	for len(faults) < count {
		for _, i := range s.random.Perm(len(kinds)) {
			faults = append(faults, kinds[i])
		}
	}
	first := slices.IndexFunc(faults, func(kind faultKind) bool { return kind.name == kinds[0].name })
	faults[0], faults[first] = faults[first], faults[0]
	return faults[:count]
}

// awaitAcknowledged spreads the faults over the load, however fast the machine is.
// The load gives up by itself if it is refused for long.
func (s *soak) awaitAcknowledged(count int) {
	for s.load.Publishing() && s.load.Progress().Acknowledged < count {
		time.Sleep(10 * time.Millisecond)
	}
}

// awaitRecovery waits until every node is healthy again, unaided.
func (s *soak) awaitRecovery() {
	for _, node := range s.nodes {
		operate(s.t, node).awaitHealthy()
	}
}

func faultTable(struck map[string]int, underLoad int) string {
	var table strings.Builder
	total := 0
	for _, kind := range faultKinds {
		fmt.Fprintf(&table, "%-32s %9d\n", kind.name, struck[kind.name])
		total += struck[kind.name]
	}
	fmt.Fprintf(&table, "%-32s %9d\n%-32s %9d", "faults", total, "faults while publishing", underLoad)
	return table.String()
}
