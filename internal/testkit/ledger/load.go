package ledger

import (
	"context"
	"fmt"
	"math/rand/v2"
	"slices"
	"strconv"
	"sync"
	"time"

	"github.com/duepost/duepost/internal/testkit/duepost"
)

const (
	// publishers work side by side, each with a FIFO queue of its own.
	publishers = 16
	maxDelay   = 2 * time.Second
)

// Mix weighs what may be asked of a message.
type Mix struct{ Plain, Delayed, Queued, FlowControlled, FailOnce, FailAlways int }

func (m Mix) total() int {
	return m.Plain + m.Delayed + m.Queued + m.FlowControlled + m.FailOnce + m.FailAlways
}

// Requests says how many requests of each kind are made in a round.
type Requests struct{ Single, Webhook, SourceEvent, Batch int }

func (r Requests) round() []Kind {
	return slices.Concat(
		slices.Repeat([]Kind{Single}, r.Single), slices.Repeat([]Kind{Webhook}, r.Webhook),
		slices.Repeat([]Kind{SourceEvent}, r.SourceEvent), slices.Repeat([]Kind{Batch}, r.Batch),
	)
}

// order is one request's worth of messages.
type order struct {
	first int
	plans []Plan
}

// generate hands out orders on time until pacing ends, and waits for their answers.
func (l *Ledger) generate(ctx, pacing context.Context) {
	orders := make(chan order)
	var running sync.WaitGroup
	defer running.Wait()
	defer close(orders)
	for i := range publishers {
		p := &publisher{Ledger: l, home: i, queue: uint16(i + 1)}
		running.Go(func() {
			for o := range orders {
				p.publish(ctx, o)
			}
		})
	}

	random, start, round := rand.New(rand.NewPCG(l.options.Seed, 0)), time.Now(), l.options.Requests.round()
	paced, nextLarge := 0, l.options.LargeBatchEvery/2
	for next, request := 0, 0; next < l.options.Messages; request++ {
		kind := round[request%len(round)]
		if nextLarge > 0 && next >= nextLarge {
			kind, nextLarge = LargeBatch, nextLarge+l.options.LargeBatchEvery
		}
		o := order{next, l.drawRequest(random, kind, l.options.Messages-next)}
		due := start.Add(time.Duration(paced) * time.Second / time.Duration(l.options.Rate))
		if !pause(pacing, time.Until(due)) || !l.awaitRoom(pacing) {
			return
		}
		orders <- o
		if next += len(o.plans); kind != LargeBatch {
			paced += len(o.plans)
		}
	}
}

// awaitRoom reports false if the backlog does not shrink, which Settle will put down as loss.
func (l *Ledger) awaitRoom(ctx context.Context) bool {
	for deadline := time.Now().Add(duepost.Patience); l.Progress().Outstanding > l.options.MaxBacklog; {
		if !pause(ctx, pollInterval) || time.Now().After(deadline) {
			return false
		}
	}
	return true
}

// drawRequest plans no more messages than are left.
func (l *Ledger) drawRequest(random *rand.Rand, kind Kind, left int) []Plan {
	size := [kindCount]int{Single: 1, Batch: l.options.BatchSize, LargeBatch: l.options.LargeBatchSize, Webhook: endpoints, SourceEvent: len(routeDelays)}[kind]
	if size > left {
		kind, size = Batch, left
	}
	plans := make([]Plan, size)
	for i := range plans {
		if kind != Webhook {
			plans[i] = l.draw(random)
		}
		if kind == SourceEvent {
			plans[i] = Plan{Delay: routeDelays[i], FailsOnce: plans[i].FailsOnce, FailsAlways: plans[i].FailsAlways}
		}
		plans[i].Kind, plans[i].Position = kind, uint16(i)
	}
	return plans
}

// draw picks what is asked of a message. Its publisher fills in which queue.
func (l *Ledger) draw(random *rand.Rand) Plan {
	mix := l.options.Mix
	// Some limited messages fail too, since a queue keeps its slot for a retry and a flow does not.
	failsInLane := mix.FailOnce > 0 && random.IntN(10) == 0
	switch pick := random.IntN(mix.total()); {
	case pick < mix.Delayed:
		return Plan{Delay: time.Duration(1+random.Int64N(maxDelay.Milliseconds())) * time.Millisecond}
	case pick < mix.Delayed+mix.Queued:
		return Plan{Queue: 1, FailsOnce: failsInLane}
	case pick < mix.Delayed+mix.Queued+mix.FlowControlled:
		return Plan{Flow: uint16(1 + random.IntN(l.flows())), FailsOnce: failsInLane}
	case pick < mix.Delayed+mix.Queued+mix.FlowControlled+mix.FailAlways:
		return Plan{FailsAlways: true}
	default:
		return Plan{FailsOnce: pick >= mix.total()-mix.FailOnce}
	}
}

// flows is how many keys keep each under half its rate: bursts meet the limits,
// and a backlog still drains.
func (l *Ledger) flows() int {
	const halfRate = int(flowRate * time.Second / flowPeriod / 2)
	return 1 + l.options.Rate*l.options.Mix.FlowControlled/l.options.Mix.total()/halfRate
}

func (p Plan) queueName() string {
	if p.Queue == 0 {
		return ""
	}
	return fmt.Sprint("ledger-", p.Queue)
}

// headers asks for the plan.
func (p Plan) headers() map[string]string {
	headers := map[string]string{"Upstash-Retry-Delay": strconv.FormatInt(retryDelay.Milliseconds(), 10)}
	if p.FailsAlways {
		headers["Upstash-Retries"] = "1"
	}
	if p.Delay > 0 {
		headers["Upstash-Delay"] = fmt.Sprintf("%dms", p.Delay.Milliseconds())
	}
	if p.Flow != 0 {
		headers["Upstash-Flow-Control-Key"] = fmt.Sprint("ledger-", p.Flow)
		headers["Upstash-Flow-Control-Value"] = fmt.Sprintf("parallelism=%d, rate=%d, period=%s", flowParallelism, flowRate, flowPeriod)
	}
	return headers
}

// pause waits for d, and reports false if ctx has ended.
func pause(ctx context.Context, d time.Duration) bool {
	select {
	case <-ctx.Done():
	case <-time.After(d):
	}
	return ctx.Err() == nil
}
