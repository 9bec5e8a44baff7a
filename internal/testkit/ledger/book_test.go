package ledger

import (
	"fmt"
	"maps"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
)

const ms = time.Millisecond

// story writes a book with made-up times.
type story struct{ *Book }

func (s story) publish(plan Plan, numbers ...int) {
	for _, number := range numbers {
		s.Send(number, plan, s.epoch)
		s.Acknowledge(number, fmt.Sprint("msg_", number), false, 1)
	}
}

// arrive records an attempt that stays open for 10 ms.
func (s story) arrive(number, retried int, at time.Duration) {
	s.Receive(Receipt{number, fmt.Sprint("msg_", number), retried, s.epoch.Add(at), s.epoch.Add(at + 10*ms), false})
}

// repeat publishes a message and has it arrive at each of some times.
func (s story) repeat(number int, times ...time.Duration) {
	s.publish(Plan{}, number)
	for _, at := range times {
		s.arrive(number, 0, at)
	}
}

// repeatBatch has the second try of a batch find each of its messages stored or not.
func (s story) repeatBatch(stored ...bool) {
	var acknowledgements []acknowledgement
	for number, deduplicated := range stored {
		s.Send(number, Plan{}, s.epoch)
		s.arrive(number, 0, ms)
		acknowledgements = append(acknowledgements, acknowledgement{fmt.Sprint("msg_", number), deduplicated})
	}
	s.acknowledge(0, acknowledgements, 2)
}

func (s story) faultAt(at time.Duration) {
	s.faults = append(s.faults, fault{span: span{at, at}, over: true})
}

// flow has messages of one flow-control key arrive evenly.
func (s story) flow(count int, every time.Duration) {
	for number := range count {
		s.publish(Plan{Flow: 1}, number)
		s.arrive(number, 0, time.Duration(number)*every)
	}
}

func TestEachCheckFailsOnItsOwnViolationAlone(t *testing.T) {
	t.Parallel()
	const clean Check = ""
	for name, c := range map[string]struct {
		want Check
		tell func(s story)
	}{
		"delivered":     {clean, func(s story) { s.repeat(0, ms) }},
		"never arrives": {Lost, func(s story) { s.repeat(0) }},
		"never retried": {Lost, func(s story) { s.publish(Plan{FailsOnce: true}, 0); s.arrive(0, 0, ms) }},
		"abandoned, and never sent again": {Lost, func(s story) {
			s.publish(Plan{}, 0)
			s.Receive(Receipt{ID: "msg_0", Start: s.epoch, End: s.epoch, Abandoned: true})
		}},
		"arrives before its acknowledgement": {clean, func(s story) {
			s.Send(0, Plan{}, s.epoch)
			s.arrive(0, 0, ms)
			s.Acknowledge(0, "msg_0", true, 2)
		}},

		"twice, with no fault":            {Duplicated, func(s story) { s.repeat(0, ms, time.Second) }},
		"twice, first caught by a fault":  {clean, func(s story) { s.faultAt(time.Minute); s.repeat(0, time.Minute, time.Hour) }},
		"twice, second sent by a thaw":    {clean, func(s story) { s.faultAt(time.Hour); s.repeat(0, time.Minute, time.Hour) }},
		"twice, done long before a fault": {Duplicated, func(s story) { s.faultAt(time.Minute); s.repeat(0, ms, time.Hour) }},
		"twice, long after a fault":       {Duplicated, func(s story) { s.Fault()(); s.repeat(0, time.Minute, time.Hour) }},
		"twice, in a fault that goes on":  {clean, func(s story) { s.Fault(); s.repeat(0, time.Minute, time.Hour) }},
		"three times for one fault":       {Duplicated, func(s story) { s.faultAt(ms); s.repeat(0, ms, 2*ms, 3*ms) }},
		"three times for two faults": {clean, func(s story) {
			s.faultAt(ms)
			s.faultAt(time.Minute)
			s.repeat(0, ms, time.Minute, time.Hour)
		}},
		"more repeats than a node holds": {Duplicated, func(s story) {
			s.faultAt(ms)
			for number := range maxInFlight + 1 {
				s.repeat(number, ms, time.Minute)
			}
		}},

		"a second id, even in a fault": {StoredTwice, func(s story) {
			s.faultAt(ms)
			s.repeat(0, ms)
			s.Receive(Receipt{ID: "msg_other", Start: s.epoch, End: s.epoch})
		}},
		"a second id, for one that a failover left unacknowledged": {clean, func(s story) {
			s.Send(0, Plan{}, s.epoch)
			s.Failover()
			s.Receive(Receipt{ID: "msg_other", Start: s.epoch, End: s.epoch})
			s.Acknowledge(0, "msg_0", false, 2)
		}},
		"a second id, for one acknowledged before a failover": {StoredTwice, func(s story) {
			s.repeat(0, ms)
			s.Failover()
			s.Receive(Receipt{ID: "msg_other", Start: s.epoch, End: s.epoch})
		}},
		"deduplicated on the first try": {OwnDuplicate, func(s story) {
			s.Send(0, Plan{}, s.epoch)
			s.Acknowledge(0, "msg_0", true, 1)
			s.arrive(0, 0, ms)
		}},
		"a batch found stored":         {clean, func(s story) { s.repeatBatch(true, true) }},
		"a batch found stored in part": {StoredInPart, func(s story) { s.repeatBatch(true, false) }},
		"never published":              {Garbled, func(s story) { s.repeat(0, ms); s.arrive(1, 0, ms) }},

		"on time":       {clean, func(s story) { s.publish(Plan{Delay: time.Second}, 0); s.arrive(0, 0, time.Second) }},
		"early":         {Early, func(s story) { s.publish(Plan{Delay: time.Second}, 0); s.arrive(0, 0, 999*ms) }},
		"retry on time": {clean, func(s story) { s.publish(Plan{FailsOnce: true}, 0); s.arrive(0, 0, 0); s.arrive(0, 1, 110*ms) }},
		"retry early":   {Early, func(s story) { s.publish(Plan{FailsOnce: true}, 0); s.arrive(0, 0, 0); s.arrive(0, 1, 109*ms) }},

		"a crash spends a retry":     {RetrySpent, func(s story) { s.faultAt(ms); s.repeat(0, ms); s.arrive(0, 1, time.Minute) }},
		"a retry before any failure": {RetrySpent, func(s story) { s.publish(Plan{FailsOnce: true}, 0); s.arrive(0, 1, time.Minute) }},

		"queue in order":    {clean, func(s story) { s.publish(Plan{Queue: 1}, 0, 1); s.arrive(0, 0, 0); s.arrive(1, 0, 10*ms) }},
		"queue overlapping": {OutOfOrder, func(s story) { s.publish(Plan{Queue: 1}, 0, 1); s.arrive(0, 0, 0); s.arrive(1, 0, 9*ms) }},
		"queue reversed":    {OutOfOrder, func(s story) { s.publish(Plan{Queue: 1}, 0, 1); s.arrive(1, 0, 0); s.arrive(0, 0, time.Second) }},
		"queue passes a retry": {OutOfOrder, func(s story) {
			s.publish(Plan{Queue: 1, FailsOnce: true}, 0)
			s.publish(Plan{Queue: 1}, 1)
			s.arrive(0, 0, 0)
			s.arrive(1, 0, 50*ms)
			s.arrive(0, 1, time.Second)
		}},

		"flow at its parallelism":   {clean, func(s story) { s.flow(flowParallelism, ms) }},
		"flow over its parallelism": {OverParallelism, func(s story) { s.flow(flowParallelism+1, ms) }},
		"flow at its rate":          {clean, func(s story) { s.flow(200, flowPeriod/flowRate) }},
		"flow over its rate":        {OverRate, func(s story) { s.flow(200, flowPeriod/flowRate*3/4) }},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := story{NewBook(maxInFlight + 1)}
			c.tell(s)
			report := s.Report()

			assert.Equal(t, report.Violations[Lost].Count, report.Outstanding)
			if c.want == clean {
				assert.NoError(t, report.Err(), "\n%s", report)
				return
			}
			assert.Equal(t, []Check{c.want}, slices.Collect(maps.Keys(report.Violations)))
			assert.ErrorContains(t, report.Err(), string(c.want))
			assert.Contains(t, report.String(), report.Violations[c.want].First)
		})
	}
}

func TestReportSaysWhatBecameOfASuspect(t *testing.T) {
	t.Parallel()
	s := story{NewBook(1)}
	s.faultAt(time.Minute)
	s.repeat(0, 0, time.Hour)

	report := s.Report()
	assert.InDelta(t, time.Minute-10*ms, report.FurthestFromFault, 1)
	for _, fact := range []string{`id "msg_0"`, s.clock(0) + " attempt 0 came,", s.clock(time.Hour+1) + " attempt 0 came again"} {
		assert.Contains(t, report.String(), fact)
	}

	var total Report
	total.Add(report)
	total.Add(report)
	assert.Equal(t, []int{2, 2, 2}, []int{total.Acknowledged, total.Kinds[Single].Duplicates, total.Violations[Duplicated].Count})
}

func TestEmptyBookIsNotClean(t *testing.T) {
	t.Parallel()
	assert.ErrorContains(t, NewBook(1).Report().Err(), "no message was acknowledged")
}
