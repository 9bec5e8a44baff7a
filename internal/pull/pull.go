package pull

import (
	"cmp"
	"context"
	"crypto/rand"
	"fmt"
	"strconv"
	"time"

	"github.com/duepost/duepost/internal/apps"
	"github.com/duepost/duepost/internal/auth"
	"github.com/duepost/duepost/internal/lanes"
	"github.com/duepost/duepost/internal/message"
	"github.com/duepost/duepost/internal/queue"
	"github.com/duepost/duepost/internal/redisx"
)

const pullNotice = "pull:"

// Receive leases up to count messages of a pull queue for visibility, waiting up
// to wait for the first. One that is not acknowledged by then spends a retry.
func Receive(ctx context.Context, app *apps.App, queueName string, count int, visibility, wait time.Duration) ([]queue.Claim, error) {
	var claims []queue.Claim
	token := rand.Text()[:16] + "." + queueName
	input := map[string]any{"queue": queueName, "count": count, "lease": token, "lease_ms": redisx.CeilMilliseconds(visibility)}
	err := app.Poll(ctx, redisx.LongPoll{Notices: []string{pullNotice + queueName}, Wait: wait, Competes: true}, func() (bool, error) {
		if err := app.Stopped(); err != nil {
			return false, err
		}
		for len(claims) == 0 { // again, if all that came were damaged
			var views []queue.View
			if err := app.RunScript(ctx, receiveScript, input, &views); err != nil || len(views) == 0 {
				return false, err
			}
			claims = queue.ClaimsOf(ctx, app, views, token)
		}
		return true, nil
	})
	return claims, err
}

// Get returns one pull queue.
func Get(ctx context.Context, app *apps.App, name string) (*Queue, error) {
	l, err := lanes.Get(ctx, app, lanes.OfPull, name)
	if err != nil {
		return nil, err
	}
	now, err := app.Now(ctx)
	if err != nil {
		return nil, err
	}
	oldest, err := app.Do(ctx, "ZRANGE", app.Key("pull-ages:"+name), 0, 0, "WITHSCORES").Strings()

	queue := &Queue{Name: name, Ready: l.Waiting, InFlight: l.Open, Delayed: l.Size - l.Waiting - l.Open}
	if len(oldest) > 0 {
		due, _ := strconv.ParseFloat(oldest[1], 64) // a score
		queue.OldestAge = max(now.Sub(time.UnixMilli(int64(due))), 0)
	}
	return queue, err
}

// Names returns the names of the pull queues, in order.
func Names(ctx context.Context, app *apps.App) ([]string, error) {
	lanes, err := lanes.List(ctx, app, lanes.OfPull)
	names := make([]string, len(lanes))
	for i, l := range lanes {
		names[i] = l.Name
	}
	return names, err
}

// Item is a message to push.
type Item struct {
	Body    []byte
	Delay   time.Duration
	DedupID string
	Retries *int // nil for the default
	// NeedsQueue refuses it if the queue does not exist, rather than creating that.
	NeedsQueue bool
}

func checkAccess(caller *apps.Caller, name string) error {
	return cmp.Or(caller.Require(auth.Queues), apps.CheckName("queue", name))
}

// Push adds all the items to a pull queue or none, creating it if need be.
func Push(ctx context.Context, caller *apps.Caller, name string, items ...Item) ([]message.Receipt, error) {
	if err := checkAccess(caller, name); err != nil {
		return nil, err
	}
	drafts := make([]*message.Draft, len(items))
	for i, item := range items {
		d := caller.NewDraft(item.Body)
		drafts[i], d.PullQueue, d.Delay, d.Retries = d, name, item.Delay, *cmp.Or(item.Retries, &d.Retries)
		d.NeedsQueue = item.NeedsQueue
		d.Trace = nil // no request is made for it
		if item.DedupID != "" {
			// With the queue's name, so that one id can be pushed to several.
			d.Dedup = message.Dedup{ID: "queues/" + name + "/" + item.DedupID, Window: message.DefaultDedupWindow}
		}
		if err := queue.CheckContent(caller, &d.Content); err != nil {
			return nil, fmt.Errorf("item %d: %w", i, err)
		}
	}
	receipts, err := queue.Publish(ctx, caller.App, drafts...)
	return receipts, queue.NameMissing(err, name)
}

// Purge cancels a pull queue's messages, and returns how many.
func Purge(ctx context.Context, caller *apps.Caller, name string) (int, error) {
	if err := checkAccess(caller, name); err != nil {
		return 0, err
	}
	return caller.AuditBulk(ctx, "pull-queue.purge", message.Selection{name}, func() (int, error) {
		return queue.CancelMatching(ctx, caller.App, message.Filter{PullQueues: []string{name}})
	})
}

// Delete cancels a pull queue's messages and removes it, if it exists.
func Delete(ctx context.Context, caller *apps.Caller, name string) (err error) {
	defer caller.Audit(ctx, "pull-queue.delete", name, &err)
	if err := checkAccess(caller, name); err != nil {
		return err
	}
	return lanes.Delete(ctx, caller.App, lanes.OfPull, name, message.Filter{PullQueues: []string{name}})
}
