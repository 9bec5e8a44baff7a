package doctor

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/duepost/duepost/internal/client"
	"github.com/duepost/duepost/internal/guard"
	"github.com/duepost/duepost/internal/listen"
	"github.com/duepost/duepost/internal/message"
	"github.com/duepost/duepost/signing"
)

const logPollInterval = 100 * time.Millisecond

// tripOptions keep a retry in hand, an hour off. A failed message then waits to
// be cancelled, where a dead letter would set off alerts.
var tripOptions = http.Header{
	"Content-Type":        {"text/plain"},
	"Upstash-Label":       {"duepost-doctor"},
	"Upstash-Retries":     {"1"},
	"Upstash-Retry-Delay": {"3600000"},
}

// noLoopback is a healthy reason why a server cannot deliver to the doctor.
type noLoopback string

func (n noLoopback) Error() string { return string(n) }

// undelivered is an attempt that failed.
type undelivered struct{ client.Log }

func (u *undelivered) Error() string { return "published, but the delivery failed: " + u.Log.Error }

// toOwnReceiver has the server deliver to a port on this machine's loopback.
func (t *roundTrip) toOwnReceiver(ctx context.Context) error {
	switch {
	case !isLoopback(t.api.URL()):
		// That port on its own loopback could be anybody's.
		return noLoopback("the server is not at a loopback address")
	case t.keys == signing.Keys{}:
		return noLoopback("the token cannot read the signing keys")
	}
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", "127.0.0.1:0")
	if err != nil {
		return err
	}
	arrivals := make(chan listen.Request, 1)
	receiver := listen.Receiver{Keys: t.keys, Status: http.StatusOK, Report: func(r listen.Request) error {
		select {
		case arrivals <- r:
		default: // a repeat
		}
		return nil
	}}
	go func() { _ = receiver.Serve(ctx, listener) }() // its failure is the delivery's

	_, err = t.deliver(ctx, "http://"+listener.Addr().String()+"/doctor")
	_, isUndelivered := errors.AsType[*undelivered](err)
	switch {
	case client.IsRefusal(err) && strings.Contains(err.Error(), guard.ErrRefused.Error()):
		return noLoopback("the server rightly refuses loopback destinations")
	case len(arrivals) == 0 && (isUndelivered || err == nil):
		return noLoopback("the server does not reach this machine's loopback, as from a container")
	case err != nil:
		return err
	}
	if verdict := (<-arrivals).Verdict; !verdict.Verified {
		return fmt.Errorf("delivered, but its signature does not verify: %s: %s", verdict.Fault, verdict.Explanation)
	}
	return nil
}

func isLoopback(address string) bool {
	u, err := url.Parse(address)
	return err == nil && (strings.EqualFold(u.Hostname(), "localhost") || net.ParseIP(u.Hostname()).IsLoopback())
}

// deliver publishes a message, and returns the status that the logs show its
// first attempt was answered with.
func (t *roundTrip) deliver(ctx context.Context, destination string) (status int, err error) {
	receipts, err := t.api.Publish(ctx, client.Message{Destination: destination, Options: tripOptions, Body: []byte(tripBody)})
	if err != nil {
		return 0, err
	}
	if len(receipts) != 1 {
		return 0, fmt.Errorf("one publish made %d messages", len(receipts))
	}
	id := receipts[0].MessageID
	if status, err = t.awaitAttempt(ctx, id); err != nil {
		t.remove(ctx, "the message "+id, func(ctx context.Context) error { return t.withdraw(ctx, id) })
	}
	return status, err
}

func (t *roundTrip) awaitAttempt(ctx context.Context, id string) (status int, err error) {
	for ; ; time.Sleep(logPollInterval) {
		for entry, err := range t.api.Logs(ctx, url.Values{"messageId": {id}}) {
			switch {
			case err != nil:
				return 0, err
			case entry.State == message.StateDelivered:
				return entry.ResponseStatus, nil
			case entry.State == message.StateError:
				return 0, &undelivered{entry}
			}
		}
	}
}

// withdraw cancels a message or, if its receiver refused a retry, deletes its dead letter.
func (t *roundTrip) withdraw(ctx context.Context, id string) error {
	if cancelled, err := t.api.Cancel(ctx, id); err != nil || cancelled > 0 {
		return err
	}
	for letter, err := range t.api.DeadLetters(ctx, url.Values{"messageId": {id}}) {
		if err == nil && letter.MessageID == id {
			_, err = t.api.DeleteDeadLetters(ctx, []string{letter.ID})
		}
		if err != nil {
			return err
		}
	}
	return nil
}
