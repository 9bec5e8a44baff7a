package queue

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"github.com/duepost/duepost/internal/apps"
	"github.com/duepost/duepost/internal/auth"
	"github.com/duepost/duepost/internal/message"
	"github.com/duepost/duepost/internal/redisx"
)

// Submit publishes a caller's drafts, all or none. groups.Address gives a draft its destination.
func Submit(ctx context.Context, caller *apps.Caller, drafts ...*message.Draft) ([]message.Receipt, error) {
	for _, d := range drafts {
		if err := cmp.Or(caller.RequirePublish(d.Group), CheckContent(caller, &d.Content)); err != nil {
			return nil, err
		}
	}
	return Publish(ctx, caller.App, drafts...)
}

// CheckContent refuses content that breaks a limit, or could never be sent.
func CheckContent(caller *apps.Caller, c *message.Content) error {
	if c.Retries < 0 || c.Retries > message.MaxRetries {
		return apps.Errorf(apps.Invalid, "retries must be from 0 to %d", message.MaxRetries)
	}
	if int64(len(c.Body)) > caller.MaxBodyBytes {
		return apps.Errorf(apps.TooLarge, "the body is larger than MAX_REQUEST_BYTES, %d bytes", caller.MaxBodyBytes)
	}
	if c.Queue != "" {
		if err := apps.CheckName("queue", c.Queue); err != nil {
			return err
		}
	}
	_, badMethod := message.ParseMethod(c.Method)
	return cmp.Or(apps.InvalidField("method", badMethod),
		apps.InvalidField("headers", message.CheckHeader(c.Header)), apps.InvalidField("labels", message.CheckLabels(c.Labels)))
}

// CancelMessage cancels a message that is waiting or in flight.
func CancelMessage(ctx context.Context, caller *apps.Caller, id string) (err error) {
	defer caller.Audit(ctx, "message.cancel", id, &err)
	if err := caller.Require(auth.Manage); err != nil {
		return err
	}
	cancelled, err := Cancel(ctx, caller.App, ownIDs(id)...)
	if err == nil && cancelled == 0 {
		return tooLate(ctx, caller.App, id)
	}
	return err
}

// CancelMessages cancels up to limit of the messages with these ids, and returns how many.
func CancelMessages(ctx context.Context, caller *apps.Caller, limit int, ids []string) (int, error) {
	if err := caller.Require(auth.Manage); err != nil {
		return 0, err
	}
	return caller.AuditBulk(ctx, "message.cancel", message.SelectionOf(ids), func() (int, error) { return CancelUpTo(ctx, caller.App, limit, ownIDs(ids...)) })
}

// ownIDs leaves out the deliveries of webhooks, which only their own operations may change.
func ownIDs(ids ...string) []string {
	return slices.DeleteFunc(slices.Clone(ids), message.IsDeliveryID)
}

// CancelMessagesMatching is CancelMessages for those that filter selects.
func CancelMessagesMatching(ctx context.Context, caller *apps.Caller, limit int, filter message.Filter) (int, error) {
	if err := caller.Require(auth.Manage); err != nil {
		return 0, err
	}
	return caller.AuditBulk(ctx, "message.cancel", filter.Selection(), func() (int, error) { return CancelMatchingUpTo(ctx, caller.App, limit, filter) })
}

// standings complete a sentence about a message in each phase.
var standings = map[message.Phase]string{
	message.Waiting:    "is waiting for its next attempt",
	message.InFlight:   "is in flight",
	message.Cancelling: "has ended: it was cancelled",
	message.Cancelled:  "has ended: it was cancelled",
	message.Delivered:  "has ended: it was delivered",
	message.Dead:       "has ended: it failed for good",
}

// tooLate says what has become of a message that could not be changed.
func tooLate(ctx context.Context, app *apps.App, id string) error {
	m, err := GetOwn(ctx, app, id)
	if err != nil {
		return apps.Missing(err, "message", id)
	}
	return apps.Errorf(apps.Conflict, "message %s %s", id, standings[m.Phase])
}

// ResendMessage publishes a copy of a message that was delivered or cancelled, and returns the copy's id.
func ResendMessage(ctx context.Context, caller *apps.Caller, id string) (_ string, err error) {
	defer caller.Audit(ctx, "message.resend", id, &err)
	if err := caller.Require(auth.Manage); err != nil {
		return "", err
	}
	m, err := GetOwn(ctx, caller.App, id)
	switch {
	case err != nil:
		return "", apps.Missing(err, "message", id)
	case m.IsOwned():
		return "", apps.Errorf(apps.Conflict, "message %s is part of a workflow run, and cannot be sent by itself", id)
	case m.Damage != "":
		return "", apps.Errorf(apps.Conflict, "there is nothing left to send: %s", m.Damage)
	case !m.CanBeResent():
		return "", apps.Errorf(apps.Conflict, "only a delivered or cancelled message can be sent again, and %s %s", id, standings[m.Phase])
	}

	d := m.Replay()
	if d.Trace = caller.Trace; m.Blob != nil {
		// A copy of its own, as the store's may be trimmed at any moment.
		d.Blob = nil
		if d.Body, err = Body(ctx, caller.App, &message.Content{Blob: m.Blob}); errors.Is(err, redisx.ErrNotFound) {
			return "", apps.Errorf(apps.Conflict, "there is nothing left to send: the body of message %s has left the store", id)
		} else if err != nil {
			return "", err
		}
	}
	receipts, err := Publish(ctx, caller.App, d)
	if err != nil {
		return "", err
	}
	return receipts[0].ID, nil
}

// A time before this is Unix seconds sent as milliseconds, and would run at once.
var earliestDueTime = time.Date(2001, time.January, 1, 0, 0, 0, 0, time.UTC)

// RescheduleMessage makes a waiting message fall due at a time or, with none, after
// a delay. It returns the new due time.
func RescheduleMessage(ctx context.Context, caller *apps.Caller, id string, at *time.Time, delay time.Duration) (due time.Time, err error) {
	defer caller.Audit(ctx, "message.reschedule", id, &err)
	if err := caller.Require(auth.Manage); err != nil {
		return due, err
	}
	if at != nil && (at.Before(earliestDueTime) || time.Until(*at) > message.MaxDelay) {
		return due, apps.Errorf(apps.Invalid, "notBefore must be a Unix time in milliseconds, at most ten years away")
	}
	if message.IsDeliveryID(id) {
		return due, apps.Missing(redisx.ErrNotFound, "message", id)
	}
	due, err = Reschedule(ctx, caller.App, id, *cmp.Or(at, new(time.Time)), delay)
	if errors.Is(err, ErrNotWaiting) || errors.Is(err, redisx.ErrNotFound) { // or it has ended and left the store
		return due, tooLate(ctx, caller.App, id)
	}
	return due, err
}

// RunMessageNow ends a message's delay or backoff. One without is ErrNotWaiting.
func RunMessageNow(ctx context.Context, caller *apps.Caller, id string) (err error) {
	defer caller.Audit(ctx, "message.reschedule", id, &err)
	if err := caller.Require(auth.Manage); err != nil {
		return err
	}
	m, err := GetOwn(ctx, caller.App, id)
	if err != nil {
		return apps.Missing(err, "message", id)
	}
	if m.Queue != "" {
		return apps.Errorf(apps.Invalid, "message %s is in queue %s, which decides when it runs", id, m.Queue)
	}
	if err = RunNow(ctx, caller.App, id); errors.Is(err, redisx.ErrNotFound) {
		return ErrNotWaiting // it has ended and left the store
	}
	return err
}

// ClearDeduplication is ClearDedup for a caller.
func ClearDeduplication(ctx context.Context, caller *apps.Caller, id string) (wasInUse bool, err error) {
	defer caller.Audit(ctx, "deduplication.clear", id, &err)
	if err := caller.Require(auth.Manage); err != nil {
		return false, err
	}
	return ClearDedup(ctx, caller.App, id)
}

// Redacted is the one way from stored content to a caller. It loads the body, and
// replaces what is to be hidden.
func Redacted(ctx context.Context, caller *apps.Caller, content *message.Content) (message.Content, error) {
	key, err := caller.RedactionKey(ctx)
	if err != nil {
		return message.Content{}, err
	}
	body, err := Body(ctx, caller.App, content)
	if errors.Is(err, redisx.ErrNotFound) {
		err = nil // trimmed since its message was read; the rest of a list still stands
	}
	return caller.Redacted(key, *content, body), err
}
