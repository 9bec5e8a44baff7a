package doctor

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"net/http"
	"time"

	"github.com/duepost/duepost/internal/client"
	"github.com/duepost/duepost/signing"
)

const (
	tripBody  = "duepost doctor"
	pullDelay = 100 * time.Millisecond // so that the message needs the scheduler too
	pullWait  = 5 * time.Second
)

// roundTrip sends one real message, and removes whatever that leaves.
type roundTrip struct {
	api  *client.Client
	keys signing.Keys
	Options

	leftovers Report
}

func (t *roundTrip) make(ctx context.Context) Report {
	ctx, cancel := context.WithTimeout(ctx, t.Timeout)
	defer cancel()
	finding := t.byBestRoute(ctx)
	return append(Report{finding}, t.leftovers...)
}

func (t *roundTrip) byBestRoute(ctx context.Context) Finding {
	if t.To != "" {
		answer, err := t.deliver(ctx, t.To)
		if err != nil {
			return t.failed(err)
		}
		return roundTripCheck.ok("published, and delivered to the URL given, which answered %d", answer)
	}

	err := t.toOwnReceiver(ctx)
	if err == nil {
		return roundTripCheck.ok("published, delivered to a receiver on this machine, and its signature verified")
	}
	obstacle, canPull := errors.AsType[noLoopback](err)
	if !canPull {
		return t.failed(err)
	}
	if err := t.throughPullQueue(ctx); err != nil {
		return t.failed(err)
	}
	return roundTripCheck.ok("pushed to a pull queue, received and acknowledged; no delivery was tried, as %s", obstacle).
		fix("To test delivery too, add --to <a URL of yours>.")
}

func (t *roundTrip) failed(err error) Finding {
	if _, isUndelivered := errors.AsType[*undelivered](err); isUndelivered {
		return roundTripCheck.broken("%v", err).fix("See that the server can reach the URL, and that the receiver has its signing keys and answers 2xx.")
	}
	switch {
	case client.Status(err) == http.StatusForbidden:
		return roundTripCheck.skipped("%v", err).fix("Use a token with the scopes " + neededScopes.String() + ".")
	case client.IsRefusal(err):
		return roundTripCheck.broken("%v", err).fix("Give --to a URL that the server may deliver to.")
	case errors.Is(err, context.DeadlineExceeded):
		return roundTripCheck.broken("the message did not get through within %s", t.Timeout).fix("Allow longer with --timeout if the server is busy. " + seeLog)
	default:
		return roundTripCheck.broken("%v", err).fix(seeLog)
	}
}

func (t *roundTrip) throughPullQueue(ctx context.Context) (err error) {
	queue := "doctor-" + rand.Text()
	if err = t.api.Push(ctx, queue, tripBody, pullDelay); client.IsRefusal(err) {
		return err
	}
	// After any other failure, the queue may exist.
	defer t.remove(ctx, "the pull queue "+queue, func(ctx context.Context) error { return t.api.DeletePullQueue(ctx, queue) })

	var pulled *client.Pulled
	for err == nil && pulled == nil {
		pulled, err = t.api.Receive(ctx, queue, pullWait)
	}
	if err != nil {
		return err
	}
	if pulled.Body != tripBody {
		return fmt.Errorf("the message came back as %.100q", pulled.Body)
	}
	held, err := t.api.Acknowledge(ctx, queue, pulled.Receipt)
	if err == nil && !held {
		return errors.New("the server did not honour the receipt that it had just given")
	}
	return err
}

// remove has its own time, so that it also follows a timeout or an interrupt.
func (t *roundTrip) remove(ctx context.Context, what string, remove func(context.Context) error) {
	const patience = 30 * time.Second
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), patience)
	defer cancel()
	if err := remove(ctx); err != nil && client.Status(err) != http.StatusNotFound {
		t.leftovers.add(roundTripCheck.warning("%s could not be removed: %v", what, err).fix("Remove it through the API."))
	}
}
