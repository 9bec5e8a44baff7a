package erasure

import (
	"context"
	"crypto/sha1"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/duepost/duepost/internal/apps"
	"github.com/duepost/duepost/internal/deadletters"
	"github.com/duepost/duepost/internal/history"
	"github.com/duepost/duepost/internal/limits"
	"github.com/duepost/duepost/internal/loop"
	"github.com/duepost/duepost/internal/message"
	"github.com/duepost/duepost/internal/queue"
	"github.com/duepost/duepost/internal/redisx"
)

// lockPoll is the wait while another erasure runs.
const lockPoll = 50 * time.Millisecond

// Webhooks erases the payloads and responses of the webhooks' messages that match and are picked.
// They stay in the history without them, and what is unfinished is cancelled. If there are too
// many for one call, it returns the filter's To for the next. count is of the webhooks themselves.
func Webhooks(ctx context.Context, app *apps.App, filter message.Filter, pick func(*message.Message) bool, later ScrubLater) (count int, next time.Time, err error) {
	err = inTurn(ctx, app, later, func(ctx context.Context, r *round) (more bool, err error) {
		if next, err = r.addWebhooks(ctx, filter, pick); err != nil {
			return false, err
		}
		for _, m := range r.fresh {
			if m.Webhook.IsRecord() {
				count++
			}
		}
		// A resend may read its payload just before that is erased, so it ends with a round that finds nothing.
		return next.IsZero() && len(r.listed) > 0, r.endWebhooks(ctx, r.fresh)
	})
	return count, next, err
}

// AllWebhooks is Webhooks for any number of them. If ctx ends, it stops after a round.
func AllWebhooks(ctx context.Context, app *apps.App, which message.WebhookFilter, pick func(*message.Message) bool, later ScrubLater) (err error) {
	for filter := (message.Filter{Webhooks: &which}); ; {
		if _, filter.To, err = Webhooks(ctx, app, filter, pick, later); err != nil || filter.To.IsZero() {
			return err
		} else if ctx.Err() != nil {
			return ctx.Err()
		}
	}
}

// UnfinishedWebhooks returns the webhooks that match and have a delivery to make, by their ids.
func UnfinishedWebhooks(ctx context.Context, app *apps.App, which message.WebhookFilter) (map[string]*message.WebhookLink, error) {
	found := map[string]*message.WebhookLink{}
	err := findInStore(ctx, app, func(m *message.Message) bool { return which.Matches(m.Webhook) }, func(m *message.Message) error {
		if m.Phase == message.Waiting || m.Phase == message.InFlight {
			found[m.Webhook.ID] = m.Webhook
		}
		return nil
	})
	return found, err
}

// Response erases what one attempt of a webhook's message was answered. stored is its whole response, encoded.
func Response(ctx context.Context, app *apps.App, m *message.Message, stored string) error {
	return inTurn(ctx, app, nil, func(_ context.Context, r *round) (bool, error) {
		r.listed.addResponse(m.ID, stored)
		r.listed[deadletters.Webhooks.Stream()] = aStream // whether or not it had failed for good when it was read
		return false, nil
	})
}

// inTurn erases once no other erasure is running.
func inTurn(ctx context.Context, app *apps.App, later ScrubLater, gather gatherer) error {
	if err := checkDatabase(ctx, app); err != nil {
		return err
	}
	for {
		if err := exclusively(ctx, app, gather, later, new(Erased)); !errors.Is(err, limits.ErrLocked) {
			return err
		} else if !loop.Sleep(ctx, lockPoll) {
			return ctx.Err()
		}
	}
}

// addWebhooks adds messages that have not been erased. If they fill the round, it returns how far back the history was read.
func (r *round) addWebhooks(ctx context.Context, filter message.Filter, pick func(*message.Message) bool) (reached time.Time, err error) {
	add := func(m *message.Message) error {
		if m.IsErased() || !pick(m) {
			return nil
		} else if len(r.listed) >= roundSize {
			return errRoundFull
		}
		return r.add(m)
	}
	if reached = filter.To; reached.IsZero() {
		if reached, err = queue.NextMillisecond(ctx, r.app); err != nil {
			return time.Time{}, err
		}
	}
	err = findInStore(ctx, r.app, filter.Matches, add)
	if err == nil && r.app.Database() != nil {
		err = findInDeadLetters(ctx, r.app, message.Filter{Webhooks: filter.Webhooks}, add)
	}
	if err == nil && r.app.Database() != nil {
		_, err = history.Follow(ctx, r.app, queue.Query{Filter: filter}, nil, func(steps []history.Step) (_ bool, err error) {
			for i := 0; err == nil && i < len(steps); i++ {
				reached, err = steps[i].Time, add(steps[i].Message)
			}
			return false, err
		})
	}
	if errors.Is(err, errRoundFull) {
		return reached, nil
	}
	return time.Time{}, err
}

// addWholeWebhook adds the other messages of the webhook that one is part of.
func (r *round) addWholeWebhook(ctx context.Context, link *message.WebhookLink) error {
	filter := message.Filter{Webhooks: &message.WebhookFilter{IDs: []string{link.ID}}}
	_, err := r.addWebhooks(ctx, filter, func(*message.Message) bool { return true })
	return err
}

// endWebhooks ends webhooks' messages, and then lists their responses and dead letters.
func (r *round) endWebhooks(ctx context.Context, messages []*message.Message) error {
	if len(messages) == 0 {
		return nil
	}
	if err := r.end(ctx, messages); err != nil {
		return err
	}
	webhookIDs := map[string]bool{}
	for _, m := range messages {
		r.listed[m.ID], webhookIDs[m.Webhook.ID] = ofAWebhook, true
		if m.DeadLetterID != "" {
			r.listed[string(deadletters.Webhooks)+m.DeadLetterID], r.listed[deadletters.Webhooks.Stream()] = aFailedDelivery, aStream
		}
	}
	for ids := range slices.Chunk(slices.Sorted(maps.Keys(webhookIDs)), termsPerSearch) {
		filter := message.Filter{Webhooks: &message.WebhookFilter{IDs: ids}}
		_, err := history.Follow(ctx, r.app, queue.Query{Filter: filter}, nil, func(steps []history.Step) (bool, error) {
			for _, step := range steps {
				if step.StoredResponse != "" && r.listed.has(step.Message.ID) {
					r.listed.addResponse(step.Message.ID, step.StoredResponse)
				}
			}
			return false, nil
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// responseKey is how a list names a response. SHA-1 is the one digest that scripts have.
func responseKey(stored string) string {
	return fmt.Sprintf("%s%x", responsePrefix, sha1.Sum([]byte(stored)))
}

// addResponse lists a response with its message, and with what takes its place: the attempt is still shown.
func (l list) addResponse(messageID, stored string) {
	response := queue.ResponseOf(stored)
	response.Header, response.Body, response.Failure = nil, []byte(message.ExpungedResponse), ""
	l[responseKey(stored)] = redisx.Encode(messageID, redisx.Encode(&response))
}

// response returns what addResponse listed under a key, if anything.
func (l list) response(key string) (messageID, replacement string) {
	if l.has(key) {
		_ = redisx.Decode(l[key], &messageID, &replacement) // a damaged one is replaced by nothing
	}
	return messageID, replacement
}
