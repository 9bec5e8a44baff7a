package webhooks

import (
	"context"
	"errors"
	"strings"
	"time"

	"github.com/duepost/duepost/internal/apps"
	"github.com/duepost/duepost/internal/message"
	"github.com/duepost/duepost/internal/queue"
	"github.com/duepost/duepost/internal/redisx"
)

// ExpiredPayload is shown in place of a payload that has expired or been expunged.
const ExpiredPayload = `{"expired":true}`

var errExpired = apps.Errorf(apps.Invalid, "the message's payload has expired or been expunged, so it cannot be sent again")

// checkRetention refuses to promise a payload for longer than the history keeps it.
func checkRetention(caller Caller, retention time.Duration) error {
	field := "payloadRetentionPeriod"
	if retention%message.Day != 0 {
		field = "payloadRetentionHours"
	}
	switch {
	case retention < 0:
		return invalidf(field, "cannot be negative")
	case retention > caller.HistoryRetention:
		return invalidf(field, "is longer than this server keeps messages: its HISTORY_RETENTION is %s", message.FormatDuration(caller.HistoryRetention))
	}
	return nil
}

// acceptedAt is when the webhook that m records or delivers was accepted.
func acceptedAt(m *message.Message) time.Time {
	if m.Webhook.IsManual {
		return timeOfWebhook(m.Webhook.ID)
	}
	return m.CreatedAt
}

// timeOfWebhook goes by the clock of the node that accepted it, which may differ from the store's by clockSkew.
func timeOfWebhook(id string) time.Time {
	return message.TimeOfID(strings.TrimPrefix(id, webhookPrefix))
}

// isReadable reports whether the payload of m's webhook may still be shown and sent again.
func isReadable(m *message.Message) bool {
	return m.Damage == "" && (m.Webhook.Retention == 0 || time.Since(acceptedAt(m)) < m.Webhook.Retention)
}

// payloadOf returns the payload of m's webhook, or errExpired.
func payloadOf(ctx context.Context, app *apps.App, m *message.Message) ([]byte, error) {
	found, err := payloadsOf(ctx, app, []*message.Message{m})
	payload, ok := found[m.Webhook.ID]
	if err == nil && !ok {
		err = errExpired
	}
	return payload, err
}

// payloadsOf returns the payloads that can still be read, by their webhooks' ids.
func payloadsOf(ctx context.Context, app *apps.App, messages []*message.Message) (map[string][]byte, error) {
	var bodiless []string // the history has a body only where its message ends
	for _, m := range messages {
		if m.BodySize() == 0 && isReadable(m) {
			bodiless = append(bodiless, m.ID)
		}
	}
	whole, err := queue.GetAll(ctx, app, bodiless)
	if err != nil {
		return nil, err
	}
	payloads := map[string][]byte{}
	for _, m := range messages {
		if m.BodySize() == 0 {
			m = whole[m.ID]
		}
		if m == nil || !isReadable(m) || payloads[m.Webhook.ID] != nil {
			continue
		}
		if payload, err := queue.Body(ctx, app, &m.Content); err == nil {
			payloads[m.Webhook.ID] = payload
		} else if !errors.Is(err, redisx.ErrNotFound) {
			return nil, err
		}
	}
	return payloads, nil
}

// webhooksOf describes each message's webhook, in the same order.
func webhooksOf(ctx context.Context, app *apps.App, messages []*message.Message, withContent bool) ([]*Webhook, error) {
	all := make([]*Webhook, len(messages))
	for i, m := range messages {
		all[i] = webhookOf(m)
	}
	if !withContent {
		return all, nil
	}
	payloads, err := payloadsOf(ctx, app, messages)
	for _, w := range all {
		var isKept bool
		if w.Payload, isKept = payloads[w.ID]; !isKept {
			w.Payload = []byte(ExpiredPayload)
		}
	}
	return all, err
}
