package ledger

import (
	"cmp"
	"maps"
	"math"
	"slices"
	"time"
)

// What the load asks for, and the book holds the product to.
const (
	retryDelay = 100 * time.Millisecond

	flowParallelism = 3
	flowRate        = 10
	flowPeriod      = 200 * time.Millisecond
)

const (
	// DefaultMargin allows for a machine that stalls a process for seconds.
	DefaultMargin = 10 * time.Second
	// maxInFlight is the most that one fault can repeat: a node's open requests.
	maxInFlight = 4096
)

// Report judges everything recorded so far. A message still on its way counts as lost.
func (b *Book) Report() Report {
	b.mu.Lock()
	defer b.mu.Unlock()
	r := Report{Progress: b.progress, Republished: b.republished, Events: b.events, Duplicates: len(b.duplicates) + b.reread, Violations: maps.Clone(b.violations)}
	b.checkLoss(r.Violations)
	b.checkDuplicates(r.Violations)
	b.checkTimes(r.Violations)
	b.checkOrder(r.Violations)
	b.checkFlows(r.Violations)
	b.checkGroups(r.Violations)
	r.Kinds, r.FurthestFromFault, r.Suspects = b.countKinds(), b.furthestFromFault(), b.suspects(r.Violations)
	return r
}

func (b *Book) checkLoss(v Violations) {
	for number, e := range b.entries {
		if e.acknowledged && !e.ended {
			v.addFor(number, Lost, "was never delivered")
		}
	}
}

// checkDuplicates wants a fault for each further copy. Either copy may be the one
// that it caught in flight, since a frozen node sends its own late.
func (b *Book) checkDuplicates(v Violations) {
	type attempt struct{ number, retried int }
	latest := map[attempt]span{}
	excused := make([]map[attempt]bool, len(b.faults))
	for i := range excused {
		excused[i] = map[attempt]bool{}
	}
	excuse := func(a attempt, copies ...span) bool {
		for i, f := range b.faults {
			caught := func(open span) bool { return f.distance(open) <= b.Margin }
			if !excused[i][a] && len(excused[i]) < maxInFlight && slices.ContainsFunc(copies, caught) {
				excused[i][a] = true
				return true
			}
		}
		return false
	}

	for _, d := range b.duplicates {
		a := attempt{d.number, d.retried}
		before := cmp.Or(latest[a], b.entries[d.number].attempts[d.retried])
		if !excuse(a, before, d.span) {
			v.addFor(d.number, Duplicated, "came at %s and again at %s", b.clock(before.start), b.clock(d.start))
		}
		latest[a] = d.span
	}
}

func (f fault) distance(open span) time.Duration {
	if f.over && f.end < open.start {
		return open.start - f.end
	}
	return max(0, f.start-open.end)
}

// furthestFromFault shows how much of the margin a run needed.
func (b *Book) furthestFromFault() (furthest time.Duration) {
	if len(b.faults) == 0 {
		return 0
	}
	for _, d := range b.duplicates {
		first, nearest := b.entries[d.number].attempts[d.retried], time.Duration(math.MaxInt64)
		for _, f := range b.faults {
			nearest = min(nearest, f.distance(first), f.distance(d.span))
		}
		furthest = max(furthest, nearest)
	}
	return furthest
}

func (b *Book) checkTimes(v Violations) {
	for number, e := range b.entries {
		first, retry := e.attempts[0], e.attempts[1]
		if early := e.sent + e.Delay - first.start; first.happened() && early > 0 {
			v.addFor(number, Early, "came %s early", early)
		}
		if early := first.end + retryDelay - retry.start; retry.happened() && early > 0 {
			v.addFor(number, Early, "was retried %s early", early)
		}
	}
}

// checkOrder wants each queued message to start after the one before it succeeded.
func (b *Book) checkOrder(v Violations) {
	previous := map[uint16]int{}
	for number, e := range b.entries {
		if e.Queue == 0 || !e.acknowledged || !e.ended {
			continue
		}
		if ahead, ok := previous[e.Queue]; ok {
			done := b.entries[ahead].attempts[b.entries[ahead].lastAttempt()].end
			if cmp.Or(e.attempts[0], e.attempts[1]).start < done {
				v.addFor(number, OutOfOrder, "did not wait for %d in queue %d", ahead, e.Queue)
			}
		}
		previous[e.Queue] = number
	}
}

// checkFlows leaves out repeated messages: a node that has lost its lease holds
// no slot, yet may still send.
func (b *Book) checkFlows(v Violations) {
	flows := map[uint16][]span{}
	for _, e := range b.entries {
		for _, attempt := range e.attempts {
			if e.Flow != 0 && !e.repeated && attempt.happened() {
				flows[e.Flow] = append(flows[e.Flow], attempt)
			}
		}
	}
	for flow, attempts := range flows {
		slices.SortFunc(attempts, func(a, b span) int { return cmp.Compare(a.start, b.start) })
		b.checkParallelism(v, flow, attempts)
		b.checkRate(v, flow, attempts)
	}
}

func (b *Book) checkParallelism(v Violations, flow uint16, attempts []span) {
	var open []span
	for _, attempt := range attempts {
		open = append(slices.DeleteFunc(open, func(s span) bool { return s.end <= attempt.start }), attempt)
		if len(open) > flowParallelism {
			v.add(OverParallelism, "flow %d had %d requests open at %s", flow, len(open), b.clock(attempt.start))
		}
	}
}

// checkRate needs no allowance for a slow machine. A stretch of some periods
// touches one window more than that, and whatever was let through before it but
// arrives within it was holding a slot.
func (b *Book) checkRate(v Violations, flow uint16, attempts []span) {
	const periods = 5
	const most = (periods+1)*flowRate + flowParallelism
	for i := most; i < len(attempts); i++ {
		if took := attempts[i].start - attempts[i-most].start; took < periods*flowPeriod {
			v.add(OverRate, "flow %d started %d requests in the %s before %s", flow, most+1, took, b.clock(attempts[i].start))
		}
	}
}
