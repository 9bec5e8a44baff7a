package queue_test

import (
	"maps"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/duepost/duepost/internal/deadletters"
	"github.com/duepost/duepost/internal/history"
	"github.com/duepost/duepost/internal/lanes"
	"github.com/duepost/duepost/internal/message"
	"github.com/duepost/duepost/internal/queue"
	"github.com/duepost/duepost/internal/testkit/fixture"
)

var (
	modelQueues = map[string]int{"fifo": 1, "other-fifo": 1, "wide": 2}
	modelFlows  = map[string]message.Flow{
		"single":  {Key: "single", Parallelism: 1, Period: time.Second},
		"double":  {Key: "double", Parallelism: 2, Period: time.Second},
		"metered": {Key: "metered", Rate: 2, Period: time.Hour},
	}
)

// laneModel knows what lanes allow, and checks every claim against it.
type laneModel struct {
	*fixture.Fixture
	unfinished []modelMessage // in publish order
	open       []queue.Claim
	paused     map[string]bool
	metered    int // starts in the current period
}

type modelMessage struct {
	id, queue string
}

func (m *laneModel) publish(r *rapid.T) {
	d := fixture.Draft()
	d.Queue = rapid.SampledFrom([]string{"", "fifo", "other-fifo", "wide"}).Draw(r, "queue")
	if flow, ok := modelFlows[rapid.SampledFrom([]string{"", "single", "double", "metered"}).Draw(r, "flow")]; ok {
		d.Flow = &flow
	}
	m.unfinished = append(m.unfinished, modelMessage{must(queue.Publish(r.Context(), m.App, d))[0].ID, d.Queue})
}

func (m *laneModel) claim(r *rapid.T) {
	capacity := fixture.Unlimited
	capacity.Slots = rapid.IntRange(1, 8).Draw(r, "slots")
	capacity.Max.Bytes = rapid.SampledFrom([]int{1, 1 << 20}).Draw(r, "bytes")
	m.check(r, must(queue.ClaimReady(r.Context(), m.App, capacity)).Claims)
}

func (m *laneModel) check(r *rapid.T, claims []queue.Claim) {
	for _, claim := range claims {
		require.False(r, m.paused[claim.Queue] || m.paused[claim.FlowKey()], "a paused lane let a message through")
		require.Contains(r, m.unfinished, modelMessage{claim.ID, claim.Queue})
		require.NotContains(r, fixture.IDsOf(m.open), claim.ID)
		m.open = append(m.open, claim)

		if modelQueues[claim.Queue] == 1 {
			first := slices.IndexFunc(m.unfinished, func(other modelMessage) bool { return other.queue == claim.Queue })
			require.Equal(r, m.unfinished[first].id, claim.ID, "out of order")
		}
		if claim.FlowKey() == "metered" {
			m.metered++
			require.LessOrEqual(r, m.metered, 2, "over the rate")
		}
	}

	counts := map[string]int{}
	for _, claim := range m.open {
		counts[claim.Queue]++
		counts[claim.FlowKey()]++
		if claim.Callback != nil { // the model's mark on a callback
			require.Zero(r, counts["fifo"], "a queue went on before its callback had ended")
		}
	}
	limits := maps.Clone(modelQueues)
	limits["single"], limits["double"] = 1, 2
	for name, limit := range limits {
		require.LessOrEqual(r, counts[name], limit, name)
	}
}

func (m *laneModel) takeOpen(r *rapid.T) queue.Claim {
	if len(m.open) == 0 {
		r.Skip("nothing is in flight")
	}
	i := rapid.IntRange(0, len(m.open)-1).Draw(r, "claim")
	claim := m.open[i]
	m.open = slices.Delete(m.open, i, i+1)
	return claim
}

func (m *laneModel) forget(id string) {
	m.unfinished = slices.DeleteFunc(m.unfinished, func(other modelMessage) bool { return other.id == id })
}

func (m *laneModel) finishOne(r *rapid.T) {
	claim := m.takeOpen(r)
	outcome := &message.Outcome{
		Verdict: rapid.SampledFrom([]message.Verdict{message.Succeeded, message.TryAgain, message.GiveUp, message.HandedBack}).Draw(r, "verdict"),
	}
	cancelled := m.Phase(claim.ID) == message.Cancelling
	ends := outcome.Verdict == message.Succeeded || outcome.Verdict == message.GiveUp
	if ends && claim.Queue == "fifo" && rapid.Bool().Draw(r, "callback") {
		outcome.Callback = fixture.Draft(func(d *message.Draft) { d.HoldsUp, d.Callback = claim.Queue, &message.Callback{} })
	}

	require.True(r, must(queue.Finish(r.Context(), m.App, claim.Lease, outcome)))
	if ends || cancelled {
		m.forget(claim.ID)
	}
	if outcome.Callback != nil && !cancelled {
		created := must(history.Events(r.Context(), m.App, queue.Query{Count: 1, Filter: message.Filter{States: []message.State{message.StateCreated}}}))
		m.unfinished = append(m.unfinished, modelMessage{id: created.Items[0].Message.ID})
	}
}

func (m *laneModel) crash(r *rapid.T) {
	claim := m.takeOpen(r)
	m.Expire(claim)
	m.Reap()
	if m.Phase(claim.ID) == message.Cancelled {
		m.forget(claim.ID)
	}
}

func (m *laneModel) cancel(r *rapid.T) {
	if len(m.unfinished) == 0 {
		r.Skip("nothing to cancel")
	}
	id := m.unfinished[rapid.IntRange(0, len(m.unfinished)-1).Draw(r, "message")].id
	if must(queue.Cancel(r.Context(), m.App, id)); m.Phase(id) == message.Cancelled {
		m.forget(id)
	}
}

func (m *laneModel) setPaused(name string, paused bool) {
	if m.paused[name] = paused; modelQueues[name] > 0 {
		m.PauseQueue(name, paused)
	} else {
		require.NoError(m.T, lanes.PauseFlow(m.T.Context(), fixture.Caller(m.App), name, paused))
	}
}

func (m *laneModel) newPeriod(r *rapid.T) {
	require.NoError(r, lanes.ResetFlowRate(r.Context(), fixture.Caller(m.App), "metered"))
	m.metered = 0
}

// drain succeeds at everything; if it stalls, lanes have deadlocked or leaked.
func (m *laneModel) drain(r *rapid.T) {
	for name := range m.paused {
		m.setPaused(name, false)
	}
	for len(m.unfinished) > 0 {
		m.newPeriod(r)
		m.check(r, m.ClaimAll())
		require.NotEmpty(r, m.open, "stuck with %v", m.unfinished)
		for _, claim := range m.open {
			m.End(claim, message.Succeeded)
			m.forget(claim.ID)
		}
		m.open = nil
	}
	m.newPeriod(r)
	require.Empty(r, m.ClaimAll())
}

func TestLanesKeepOrderAndLimitsAndReturnEverySlot(t *testing.T) {
	t.Parallel()
	rapid.Check(t, func(r *rapid.T) {
		m := &laneModel{Fixture: fixture.New(t), paused: map[string]bool{}}
		require.NoError(r, lanes.ConfigureQueue(r.Context(), fixture.Caller(m.App), "wide", lanes.QueueSettings{Parallelism: new(2)}))

		r.Repeat(map[string]func(*rapid.T){
			"publish": m.publish,
			"burst":   func(r *rapid.T) { m.publish(r); m.publish(r); m.publish(r) },
			"claim":   m.claim,
			"drain":   func(r *rapid.T) { m.check(r, m.ClaimAll()) },
			"finish":  m.finishOne,
			"crash":   m.crash,
			"cancel":  m.cancel,
			"period":  m.newPeriod,
			"count": func(r *rapid.T) {
				backlog := m.Backlog()
				require.EqualValues(r, len(m.open), backlog.InFlight)
				require.EqualValues(r, len(m.unfinished), backlog.Delayed+backlog.Due+backlog.InFlight)
			},
			"pause": func(r *rapid.T) {
				m.setPaused(rapid.SampledFrom([]string{"fifo", "wide", "single", "metered"}).Draw(r, "lane"), rapid.Bool().Draw(r, "paused"))
			},
		})
		m.drain(r)

		for name := range modelQueues {
			require.NoError(r, lanes.DeleteQueue(r.Context(), fixture.Caller(m.App), name))
		}
		_, _, err := deadletters.Purge(r.Context(), m.App, queue.Query{Count: 1000})
		require.NoError(r, err)
		m.ForgetHistory()
		m.RequireNothingLeft()
	})
}
