package faults_test

import (
	"strconv"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/duepost/duepost/internal/testkit/ledger"
	"github.com/duepost/duepost/internal/testkit/rig"
)

const pulledQueue = "/v1/queues/jobs"

func TestPullQueueLosesNothingWhileNodesAndWorkersDie(t *testing.T) {
	t.Parallel()
	q := &queueLoad{fleet: startFleet(t)}
	stopPushing := q.pace(q.push)
	workers := []func(){q.repeat(q.work), q.repeat(q.work), q.repeat(q.work)}

	for range 2 {
		before := q.abandoned.Load()
		q.doomed.Store(true)
		rig.Await(t, "a worker to die holding messages", func() bool { return q.abandoned.Load() > before })
		q.killNodes()
	}
	stopPushing()
	api := operate(t, q.nodes[0])
	rig.Await(t, "an empty queue", func() bool {
		left := api.read(pulledQueue).Object()
		return left["depth"] == 0.0 && left["inFlight"] == 0.0 && left["delayed"] == 0.0
	})
	for _, stop := range workers {
		stop()
	}

	report, abandoned, stale := q.Report(), int(q.abandoned.Load()), int(q.stale.Load())
	t.Logf("%d requests cut off, %d messages abandoned, %d receipts stale\n%s", q.cutOff.Load(), abandoned, stale, report)
	report.RequireClean(t)
	assert.GreaterOrEqual(t, report.Duplicates, abandoned, "every abandoned message comes back")
	assert.LessOrEqual(t, report.Duplicates, abandoned+stale, "no acknowledged message comes back")
	assert.Empty(t, api.read("/v2/dlq").Items("messages"))
}

type queueLoad struct {
	*fleet
	// doomed makes the next worker that receives something die with it.
	doomed           atomic.Bool
	abandoned, stale atomic.Int64
}

func (q *queueLoad) push(number int) bool {
	var plan ledger.Plan
	// Each lapse spends a retry, and a message may be unlucky at every kill.
	pushed := rig.Object{"body": strconv.Itoa(number), "deduplicationId": strconv.Itoa(number), "retries": 20}
	if number%5 == 0 {
		plan.Delay = 300 * time.Millisecond
		pushed["delay"] = plan.Delay.String()
	}
	var answer struct {
		MessageID    string
		Deduplicated bool
	}
	q.Send(number, plan, time.Now())
	tries := q.post(pulledQueue+"/push", nil, pushed, &answer)
	if tries > 0 {
		q.Acknowledge(number, answer.MessageID, answer.Deduplicated, tries)
	}
	return tries > 0
}

// work receives one batch, and acknowledges or abandons it.
func (q *queueLoad) work() bool {
	var batch struct {
		Messages []struct {
			MessageID, Receipt string
			Number             int `json:"body,string"`
		}
	}
	if q.post(pulledQueue+"/receive", nil, rig.Object{"count": 10, "wait": "300ms", "visibility": "2s"}, &batch) == 0 {
		return false
	} else if len(batch.Messages) == 0 {
		return true
	}

	start, dies := time.Now(), q.doomed.Swap(false)
	var acked struct{ Stale []string }
	if !dies {
		var receipts []string
		for _, m := range batch.Messages {
			receipts = append(receipts, m.Receipt)
		}
		if q.post(pulledQueue+"/ack", nil, rig.Object{"receipts": receipts}, &acked) == 0 {
			return false
		}
	}
	// A killed node is no excuse for a repeat: only a missing or late acknowledgement is.
	if dies || len(acked.Stale) > 0 {
		defer q.Fault()()
	}
	for _, m := range batch.Messages {
		q.Receive(ledger.Receipt{Number: m.Number, ID: m.MessageID, Start: start, End: time.Now(), Abandoned: dies})
	}
	q.stale.Add(int64(len(acked.Stale)))
	if dies {
		q.abandoned.Add(int64(len(batch.Messages)))
	}
	return true
}
