package faults_test

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/duepost/duepost/internal/testkit"
	"github.com/duepost/duepost/internal/testkit/ledger"
)

var (
	soakMessages = flag.Int("soak.messages", 6000, "how many messages each part of TestSoak publishes")
	soakFaults   = flag.Int("soak.faults", len(faultKinds), "how many faults each part of TestSoak injects")
	soakParts    = flag.Int("soak.parts", 1, "how many parts TestSoak has, of which -parallel run at once")
	soakSeed     = flag.Uint64("soak.seed", 1, "decides the messages and faults of TestSoak's first part; each other part has the next seed")
	soakMargin   = flag.Duration("soak.margin", ledger.DefaultMargin, "how near a fault an attempt must be for TestSoak to excuse its repeat")
	soakProgram  = flag.String("soak.program", "", "the absolute path of a duepost for TestSoak to run, in place of this checkout's")
)

const (
	// loadPerFault is a little more than the average fault takes, so that the load outlasts them.
	loadPerFault = 3700 * time.Millisecond
	// soakInFlight is about how many are kept in flight for the faults to hit.
	soakInFlight = 60
	// soakBacklog slows the load to what a busy machine can deliver, which bounds the store's memory.
	soakBacklog = 5000
)

// TestSoak is short by default. `make soak` runs it at full size. Each part has
// servers of its own, whose memory and disk are freed when it ends.
func TestSoak(t *testing.T) {
	t.Parallel()
	require.Positive(t, min(*soakFaults, *soakParts), "-soak.faults and -soak.parts")

	var mu sync.Mutex
	var total soakResult
	start, ended := time.Now(), 0
	t.Cleanup(func() {
		t.Logf("the total of %d of %d parts, %s\n%s", ended, *soakParts, time.Since(start).Round(time.Second), total)
	})
	for part := range uint64(*soakParts) {
		seed := *soakSeed + part
		t.Run(fmt.Sprint("seed-", seed), func(t *testing.T) {
			t.Parallel()
			result := runSoak(t, seed, testkit.StartPostgres(t, "-c", "max_wal_size=256MB"), faultKinds, *soakMessages, *soakFaults)
			if *soakFaults >= len(faultKinds) {
				assert.Positive(t, result.Duplicates, "no fault caught a delivery in flight")
				assert.Positive(t, result.Republished, "no fault caught a publish")
			}
			mu.Lock()
			defer mu.Unlock()
			total.add(result)
			ended++
		})
	}
}

// In a short soak every moment is near a kill or a freeze, which would excuse these faults too.
func TestFaultsThatSpareTheNodesRepeatNothing(t *testing.T) {
	t.Parallel()
	assert.Zero(t, runSoak(t, *soakSeed, nil, sparingFaults, 3000, len(sparingFaults)).Duplicates)
}

// runSoak fails the test unless the ledger is clean. With no postgres it uses SQLite.
func runSoak(t *testing.T, seed uint64, postgres *testkit.Postgres, kinds []faultKind, messages, faults int) soakResult {
	start := time.Now()
	s := &soak{t: t, deployment: deployBehindProxies(t, postgres), random: rand.New(rand.NewPCG(seed, 1))}
	options := soakLoad(messages, faults)
	options.Nodes, options.Seed = credentialsOf(s.nodes), seed
	s.load = ledger.Start(t, options)
	s.load.Margin = *soakMargin

	result := soakResult{struck: map[string]int{}}
	for i, kind := range s.shuffledFaults(kinds, faults) {
		s.awaitAcknowledged((i + 1) * (messages - options.LargeBatchSize) / (faults + 2))
		if s.load.Publishing() {
			result.underLoad++
		}
		victim, began, progress := s.random.IntN(len(s.nodes)), time.Now(), s.load.Progress()
		t.Logf("%s  %-28s victim %s  %+v", began.Format(ledger.ClockFormat), kind.name, s.nodes[victim].Addr(), progress)
		kind.strike(s, victim)
		s.awaitRecovery()
		result.struck[kind.name]++
		result.faultTime += time.Since(began)
	}
	t.Logf("%s  the faults are over", time.Now().Format(ledger.ClockFormat))
	result.Report = s.load.Settle()

	t.Logf("seed %d, %s\n%s", seed, time.Since(start).Round(time.Second), result)
	assert.NoError(t, result.Err())
	assert.Equal(t, messages, result.Delivered+result.Failed)
	assert.Positive(t, result.Failed)
	for kind, count := range result.Kinds {
		assert.Positive(t, count.Requests, "%s", ledger.Kind(kind))
	}
	return result
}

// soakLoad spreads a number of messages over the time that the faults take.
func soakLoad(messages, faults int) ledger.Options {
	largeSize, largeEvery := min(2000, messages/3), min(20_000, messages)
	paced := messages - messages/largeEvery*largeSize
	rate := max(1, int(float64(paced)/loadPerFault.Seconds())/faults)
	return ledger.Options{
		Messages: messages, Rate: rate, MaxBacklog: soakBacklog, CheckLogs: true,
		Mix: soakMix(rate), Hold: soakInFlight * time.Second / time.Duration(rate),
		Requests:  ledger.Requests{Single: 2, Webhook: 3, SourceEvent: 2, Batch: 1},
		BatchSize: min(max(10, rate/8), ledger.MaxUnstaged), LargeBatchSize: largeSize, LargeBatchEvery: largeEvery,
	}
}

// soakMix thins out the queued messages of a fast load, since a queue delivers
// one at a time and must catch up after every lost lease.
func soakMix(rate int) ledger.Mix {
	const mostPerSecond = 40
	limited := min(50, 1000*mostPerSecond/rate)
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

// soakResult is the ledger's report, and the faults that were injected.
type soakResult struct {
	ledger.Report
	struck    map[string]int
	underLoad int
	faultTime time.Duration // with their recoveries
}

func (r *soakResult) add(other soakResult) {
	r.Add(other.Report)
	r.underLoad += other.underLoad
	r.faultTime += other.faultTime
	if r.struck == nil {
		r.struck = map[string]int{}
	}
	for name, count := range other.struck {
		r.struck[name] += count
	}
}

func (r soakResult) String() string {
	var table strings.Builder
	fmt.Fprintln(&table, r.Report)
	total := 0
	for _, kind := range faultKinds {
		fmt.Fprintf(&table, "%-32s %9d\n", kind.name, r.struck[kind.name])
		total += r.struck[kind.name]
	}
	fmt.Fprintf(&table, "%-32s %9d  lasting %s in all\n", "faults", total, r.faultTime.Round(time.Second))
	fmt.Fprintf(&table, "%-32s %9d", "faults while publishing", r.underLoad)
	return table.String()
}
