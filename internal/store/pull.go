package store

import (
	"context"
	"crypto/rand"
	"slices"
	"strconv"
	"time"

	"github.com/duepost/duepost/internal/message"
	"github.com/duepost/duepost/internal/redisx"
)

const pullNotice = "pull:"

// Receive leases up to count messages of a pull queue for visibility, waiting up
// to wait for the first. One that is not settled by then spends a retry.
func (a *App) Receive(ctx context.Context, queue string, count int, visibility, wait time.Duration) ([]Claim, error) {
	var claims []Claim
	token := rand.Text()[:16] + "." + queue
	input := map[string]any{"queue": queue, "count": count, "lease": token, "lease_ms": redisx.CeilMilliseconds(visibility)}
	err := a.Poll(ctx, redisx.LongPoll{Notices: []string{pullNotice + queue}, Wait: wait, Competes: true}, func() (bool, error) {
		for len(claims) == 0 { // again, if all that came were damaged
			var views []view
			if err := a.RunScript(ctx, receiveScript, input, &views); err != nil || len(views) == 0 {
				return false, err
			}
			claims = a.claimsOf(ctx, views, token)
		}
		return true, nil
	})
	return claims, err
}

// Settle gives the same outcome to received messages, and reports which leases
// were still held.
func (a *App) Settle(ctx context.Context, leases []Lease, outcome *message.Outcome) (held []bool, err error) {
	response := redisx.Encode(&outcome.Response)
	for page := range slices.Chunk(leases, redisx.ScriptLimit.Count) {
		requests := make([]finishRequest, len(page))
		for i, lease := range page {
			requests[i] = finishRequest{Lease: lease, Verdict: outcome.Verdict, Wait: redisx.CeilMilliseconds(outcome.Wait), Response: response}
		}
		var reply struct {
			Results []redisx.Rejection `msgpack:"results"`
		}
		if _, err := a.runAndClaim(ctx, finishScript, requests, &reply, Capacity{}); err != nil {
			return nil, err
		}
		for _, refused := range reply.Results {
			held = append(held, refused == "")
		}
	}
	return held, nil
}

// PullQueue returns one pull queue.
func (a *App) PullQueue(ctx context.Context, name string) (*message.PullQueue, error) {
	l, err := a.lane(ctx, PullLane, name)
	if err != nil {
		return nil, err
	}
	now, err := a.Now(ctx)
	if err != nil {
		return nil, err
	}
	oldest, err := a.Do(ctx, "ZRANGE", a.Key("pull-ages:"+name), 0, 0, "WITHSCORES").Strings()

	queue := &message.PullQueue{Name: name, Ready: l.Waiting, InFlight: l.Open, Delayed: l.Size - l.Waiting - l.Open}
	if len(oldest) > 0 {
		due, _ := strconv.ParseFloat(oldest[1], 64) // a score
		queue.OldestAge = max(now.Sub(time.UnixMilli(int64(due))), 0)
	}
	return queue, err
}

// PullQueueNames returns the names of the pull queues, in order.
func (a *App) PullQueueNames(ctx context.Context) ([]string, error) {
	lanes, err := a.lanes(ctx, PullLane)
	names := make([]string, len(lanes))
	for i, l := range lanes {
		names[i] = l.name
	}
	return names, err
}

// DeletePullQueue cancels a pull queue's messages and removes it, if it exists.
func (a *App) DeletePullQueue(ctx context.Context, name string) error {
	return a.deleteLane(ctx, PullLane, name, message.Filter{PullQueues: []string{name}})
}
