package webhooks

import (
	"context"
	"strings"
	"time"

	"github.com/duepost/duepost/internal/apps"
	"github.com/duepost/duepost/internal/erasure"
	"github.com/duepost/duepost/internal/message"
	"github.com/duepost/duepost/internal/redisx"
)

// Payloads are erased in the background once their retention has ended, or their customer
// has been deleted. An erasure reads the whole store, so they fall due in batches. The
// files are scrubbed apart from that, once an hour, and only if something has been erased.

const (
	// erasuresName is a sorted set of dueErasure.
	erasuresName = "webhook-erasures"
	// erasureDelay outlasts a send or a resend that is under way. It is also the wait after a failure.
	erasureDelay    = time.Minute
	erasuresAtATime = 100
	scrubPrefix     = "scrub:"
)

// dueErasure is of all that a customer was sent, of all that expires in one hour, or of
// what one hour's erasures have left in the files. Exports hold it too.
type dueErasure struct {
	// Name is the customer's id, a WebhookLink's ExpiryHour, or scrubPrefix and an hour.
	Name string `msgpack:"name"`
	Due  int64  `msgpack:"due"`
}

func erasureAfter(name string, at time.Time, batch time.Duration) *dueErasure {
	return &dueErasure{name, at.Truncate(batch).Add(batch + erasureDelay).UnixMilli()}
}

// erasureOf returns nil for a webhook that is kept for as long as the history.
func erasureOf(link *message.WebhookLink) *dueErasure {
	if link.Retention == 0 {
		return nil
	}
	return erasureAfter(link.ExpiryHour(), link.Expiry(), time.Hour)
}

func (e *dueErasure) save(ctx context.Context, app *apps.App) error {
	return app.Do(ctx, "ZADD", app.Key(erasuresName), e.Due, e.Name).Err()
}

// HasExpired reports whether a webhook's payload is past its retention.
func HasExpired(link *message.WebhookLink) bool {
	return link.Retention > 0 && time.Now().After(link.Expiry())
}

// EraseOnExpiry has the payload of a message that is being imported erased like any other. link may be nil.
func EraseOnExpiry(ctx context.Context, app *apps.App, link *message.WebhookLink) error {
	switch {
	case link == nil || link.Retention == 0:
		return nil
	case HasExpired(link):
		return erasureAfter(link.ExpiryHour(), time.Now(), time.Hour).save(ctx, app)
	}
	return erasureOf(link).save(ctx, app)
}

// EraseDue does some of the erasures that are due. Any number of nodes may call it, and stop anywhere.
func EraseDue(ctx context.Context, app *apps.App) error {
	now, err := app.Now(ctx)
	if err != nil {
		return err
	}
	key := app.Key(erasuresName)
	names, err := app.Do(ctx, "ZRANGE", key, 0, now.UnixMilli(), "BYSCORE", "LIMIT", 0, erasuresAtATime).Strings()
	if err != nil || len(names) == 0 {
		return err
	}
	var customers, hours, scrubs []string
	putOff := redisx.Command{"ZADD", key, "XX"} // which only spares other nodes the work
	for _, name := range names {
		if putOff = append(putOff, now.Add(erasureDelay).UnixMilli(), name); strings.HasPrefix(name, customerPrefix) {
			customers = append(customers, name)
		} else if strings.HasPrefix(name, scrubPrefix) {
			scrubs = append(scrubs, name)
		} else {
			hours = append(hours, name)
		}
	}
	if err := app.Do(ctx, putOff...).Err(); err != nil {
		return err
	} else if err := eraseDeleted(ctx, app, customers); err != nil {
		return err
	} else if err := eraseExpired(ctx, app, hours, now); err != nil || len(scrubs) == 0 {
		return err
	} else if err := erasure.Scrub(ctx, app); err != nil {
		return err
	}
	return forgetErasures(ctx, app, scrubs)
}

// scrubAfterThisHour names a scrub by its hour, so that one that is ending cannot remove the next.
func scrubAfterThisHour(app *apps.App) erasure.ScrubLater {
	return func(ctx context.Context) error {
		now, err := app.Now(ctx)
		if err != nil {
			return err
		}
		return erasureAfter(scrubPrefix+now.UTC().Format("2006-01-02T15"), now, time.Hour).save(ctx, app)
	}
}

func eraseDeleted(ctx context.Context, app *apps.App, customers []string) error {
	if len(customers) == 0 {
		return nil
	} else if err := erasure.AllWebhooks(ctx, app, message.WebhookFilter{Customers: customers}, everyMessage, scrubAfterThisHour(app)); err != nil {
		return err
	}
	return forgetErasures(ctx, app, customers)
}

// eraseExpired leaves a webhook that is still being delivered for the next hour, since erasing would cancel it.
func eraseExpired(ctx context.Context, app *apps.App, hours []string, now time.Time) error {
	if len(hours) == 0 {
		return nil
	}
	expired := message.WebhookFilter{ExpiryHours: hours}
	unfinished, err := erasure.UnfinishedWebhooks(ctx, app, expired)
	if err != nil {
		return err
	}
	hasEnded := func(m *message.Message) bool { return unfinished[m.Webhook.ID] == nil }
	if err := erasure.AllWebhooks(ctx, app, expired, hasEnded, scrubAfterThisHour(app)); err != nil {
		return err
	}
	isUnfinished := map[string]bool{}
	for _, link := range unfinished {
		isUnfinished[link.ExpiryHour()] = true
	}
	var done []string
	for _, hour := range hours {
		if !isUnfinished[hour] {
			done = append(done, hour)
		} else if err := erasureAfter(hour, now, time.Hour).save(ctx, app); err != nil {
			return err
		}
	}
	return forgetErasures(ctx, app, done)
}

func forgetErasures(ctx context.Context, app *apps.App, names []string) error {
	for _, name := range names {
		if err := app.Do(ctx, "ZREM", app.Key(erasuresName), name).Err(); err != nil {
			return err
		}
	}
	return nil
}
