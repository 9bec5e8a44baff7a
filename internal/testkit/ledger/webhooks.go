package ledger

import (
	"context"
	"encoding/json"
	"fmt"
	"iter"
	"net/http"
	"net/url"
	"strconv"
	"time"

	standardwebhooks "github.com/standard-webhooks/standard-webhooks/libraries/go"
	"github.com/stretchr/testify/require"

	"github.com/duepost/duepost/internal/testkit/duepost"
)

const (
	// endpoints are the customer's. Each gets every webhook, and accepts its first
	// attempt, since a webhook does not say which attempt it is.
	endpoints    = 3
	customerPath = "/api/v1/app/ledger"
	endpointPath = "/endpoint/"
)

// SentWebhook is an entry of a customer's list of webhooks.
type SentWebhook struct {
	ID      string
	Payload json.RawMessage
}

// WebhookAttempt is an entry of an endpoint's list of attempts.
type WebhookAttempt struct {
	MsgID, Response    string
	ResponseStatusCode int
	Timestamp          time.Time
}

func endpointName(position int) string { return fmt.Sprint("endpoint-", position) }

// deliveryID stands for a message's id, since a webhook has the same id at every endpoint.
func deliveryID(webhookID string, position int) string {
	return webhookID + "/" + endpointName(position)
}

func (l *Ledger) createCustomer() {
	l.insist(http.MethodPost, "/api/v1/app?get_if_exists=true", map[string]string{"name": "Ledger", "uid": "ledger"}, nil)
	for position := range endpoints {
		var secret struct{ Key string }
		name := endpointName(position)
		l.insist(http.MethodPut, customerPath+"/endpoint/"+name, map[string]string{"uid": name, "url": l.origin + endpointPath + strconv.Itoa(position)}, nil)
		l.insist(http.MethodGet, customerPath+"/endpoint/"+name+"/secret", nil, &secret)
		verifier, err := standardwebhooks.NewWebhook(secret.Key)
		require.NoError(l.t, err)
		l.verifiers[position] = verifier
	}
}

func (l *Ledger) sendWebhook(ctx context.Context, node duepost.Credentials, o order) ([]acknowledgement, error) {
	var sent SentWebhook
	content := fmt.Appendf(nil, `{"eventType": "ledger", "payload": %s}`, payload(o.first))
	err := l.call(ctx, node, http.MethodPost, customerPath+"/msg", map[string]string{"Idempotency-Key": l.requestID(o.first)}, content, &sent)
	acknowledgements := make([]acknowledgement, endpoints)
	for position := range acknowledgements {
		acknowledgements[position].MessageID = deliveryID(sent.ID, position)
	}
	return acknowledgements, err
}

func (l *Ledger) readWebhook(position int, header http.Header, content []byte) (Receipt, error) {
	if err := l.verifiers[position].Verify(content, header); err != nil {
		return Receipt{}, err
	}
	first, err := numberInPayload(content)
	return Receipt{Number: first + position, ID: deliveryID(header.Get(standardwebhooks.HeaderWebhookID), position)}, err
}

func (l *Ledger) checkWebhooks() {
	l.JudgeWebhooks(listSvix[SentWebhook](l, customerPath+"/msg"))
	for position := range endpoints {
		l.JudgeAttempts(position, listSvix[WebhookAttempt](l, customerPath+"/attempt/endpoint/"+endpointName(position)))
	}
}

// listSvix yields the items in every page of one of Svix's lists.
func listSvix[T any](l *Ledger, path string) iter.Seq[T] {
	return pages(func(iterator string) ([]T, string) {
		var page struct {
			Data     []T
			Iterator string
			Done     bool
		}
		query := "?limit=250&with_content=true"
		if iterator != "" {
			query += "&iterator=" + url.QueryEscape(iterator)
		}
		if l.insist(http.MethodGet, path+query, nil, &page); page.Done {
			return page.Data, ""
		}
		return page.Data, page.Iterator
	})
}

// JudgeWebhooks wants each webhook that was sent listed once, with its payload.
func (b *Book) JudgeWebhooks(webhooks iter.Seq[SentWebhook]) {
	numberOf, listed := b.numbers(), map[int]int{}
	for webhook := range webhooks {
		number, known := numberOf(deliveryID(webhook.ID, 0))
		if !known {
			b.Violate(Mislogged, "nothing called for the webhook %s", webhook.ID)
			continue
		}
		if listed[number]++; string(webhook.Payload) != payload(number) {
			b.violateFor(number, Mislogged, "is listed with the payload %s", webhook.Payload)
		}
	}
	b.wantListedOnce("the customer's webhooks", 0, listed)
}

// JudgeAttempts wants one attempt, a success, for each delivery to an endpoint. One
// that a fault caught in flight had no outcome, and is not listed.
func (b *Book) JudgeAttempts(position int, attempts iter.Seq[WebhookAttempt]) {
	numberOf, listed := b.numbers(), map[int]int{}
	for attempt := range attempts {
		number, known := numberOf(deliveryID(attempt.MsgID, position))
		switch {
		case !known:
			b.Violate(Mislogged, "nothing called for an attempt of %s", deliveryID(attempt.MsgID, position))
		case attempt.ResponseStatusCode != http.StatusOK:
			b.violateFor(number, Mislogged, "has an attempt with status %d: %s", attempt.ResponseStatusCode, attempt.Response)
		default:
			listed[number]++
		}
	}
	b.wantListedOnce("its endpoint's attempts", position, listed)
}

func (b *Book) wantListedOnce(list string, position int, listed map[int]int) {
	b.mu.Lock()
	defer b.mu.Unlock()
	for number, e := range b.entries {
		if !e.acknowledged || e.Kind != Webhook || int(e.Position) != position {
			continue
		}
		b.events += listed[number]
		if listed[number] == 0 {
			b.violations.addFor(number, Unlogged, "is not among %s", list)
		} else if listed[number] > 1 {
			b.violations.addFor(number, LoggedTwice, "is among %s %d times", list, listed[number])
		}
	}
}
