package ledger

import (
	"context"
	"fmt"
	"math/rand/v2"
	"strconv"
	"sync"
	"time"
)

const (
	// publishers work side by side, each with a FIFO queue of its own.
	publishers = 16
	batchEvery = 4
	maxDelay   = 2 * time.Second
)

// Mix weighs the kinds of message against each other.
type Mix struct{ Plain, Delayed, Queued, FlowControlled, FailOnce, FailAlways int }

func (m Mix) total() int {
	return m.Plain + m.Delayed + m.Queued + m.FlowControlled + m.FailOnce + m.FailAlways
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

	random, start := rand.New(rand.NewPCG(l.options.Seed, 0)), time.Now()
	for next, request := 0, 1; next < l.options.Messages; request++ {
		o := order{first: next, plans: make([]Plan, 1)}
		if request%batchEvery == 0 {
			o.plans = make([]Plan, min(l.options.BatchSize, l.options.Messages-next))
		}
		for i := range o.plans {
			o.plans[i] = l.draw(random)
		}
		due := start.Add(time.Duration(next) * time.Second / time.Duration(l.options.Rate))
		if !pause(pacing, time.Until(due)) {
			return
		}
		orders <- o
		next += len(o.plans)
	}
}

// draw picks a message's kind. Its publisher fills in which queue.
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

// headers asks for the plan. The scope keeps the deduplication ids of two loads apart.
func (p Plan) headers(scope int64, number int) map[string]string {
	headers := map[string]string{
		"Upstash-Deduplication-Id": fmt.Sprintf("%x-%d", scope, number),
		"Upstash-Retry-Delay":      strconv.FormatInt(retryDelay.Milliseconds(), 10),
	}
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
