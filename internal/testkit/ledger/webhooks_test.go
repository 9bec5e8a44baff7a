package ledger

import (
	"encoding/json"
	"maps"
	"net/http"
	"net/http/httptest"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	standardwebhooks "github.com/standard-webhooks/standard-webhooks/libraries/go"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestEachFaultOfTheWebhooksListsIsFound(t *testing.T) {
	t.Parallel()
	sent, success := SentWebhook{"msg_0", json.RawMessage(payload(0))}, WebhookAttempt{MsgID: "msg_0", ResponseStatusCode: http.StatusOK}
	for name, c := range map[string]struct {
		webhooks []SentWebhook
		attempts []WebhookAttempt
		want     []Check
	}{
		"as it happened":   {[]SentWebhook{sent}, []WebhookAttempt{success}, nil},
		"no webhook":       {nil, []WebhookAttempt{success}, []Check{Unlogged}},
		"a webhook twice":  {[]SentWebhook{sent, sent}, []WebhookAttempt{success}, []Check{LoggedTwice}},
		"another webhook":  {[]SentWebhook{sent, {ID: "msg_1"}}, []WebhookAttempt{success}, []Check{Mislogged}},
		"another payload":  {[]SentWebhook{{"msg_0", json.RawMessage(payload(1))}}, []WebhookAttempt{success}, []Check{Mislogged}},
		"no attempt":       {[]SentWebhook{sent}, nil, []Check{Unlogged}},
		"an attempt twice": {[]SentWebhook{sent}, []WebhookAttempt{success, success}, []Check{LoggedTwice}},
		"another attempt":  {[]SentWebhook{sent}, []WebhookAttempt{success, {MsgID: "msg_1"}}, []Check{Mislogged}},
		"a failure":        {[]SentWebhook{sent}, []WebhookAttempt{success, {MsgID: "msg_0"}}, []Check{Mislogged}},
	} {
		b := NewBook(endpoints)
		for position := range endpoints {
			b.Send(position, Plan{Kind: Webhook, Position: uint16(position)}, b.epoch)
			b.Acknowledge(position, deliveryID("msg_0", position), false, 1)
			b.Receive(Receipt{Number: position, ID: deliveryID("msg_0", position), Start: b.epoch, End: b.epoch})
		}

		b.JudgeLogs(slices.Values([]Event{}))
		b.JudgeWebhooks(slices.Values(c.webhooks))
		b.JudgeAttempts(1, slices.Values(c.attempts))

		report := b.Report()
		assert.Equal(t, c.want, slices.Sorted(maps.Keys(report.Violations)), name)
		assert.Equal(t, KindCount{Requests: 1, Messages: endpoints}, report.Kinds[Webhook])
	}
}

func TestAnEndpointAcceptsOnlyItsOwnSecret(t *testing.T) {
	t.Parallel()
	l := &Ledger{Book: NewBook(endpoints)}
	for position := range endpoints {
		var err error
		l.verifiers[position], err = standardwebhooks.NewWebhookRaw([]byte{byte(position + 1)})
		require.NoError(t, err)
		l.Send(position, Plan{Kind: Webhook, Position: uint16(position)}, l.epoch)
	}
	now := time.Now()
	signature, err := l.verifiers[1].Sign("msg_0", now, []byte(payload(0)))
	require.NoError(t, err)

	for position, want := range []int{http.StatusBadRequest, http.StatusOK, http.StatusBadRequest} {
		request := httptest.NewRequest(http.MethodPost, endpointPath+strconv.Itoa(position), strings.NewReader(payload(0)))
		request.Header = http.Header{"Webhook-Id": {"msg_0"}, "Webhook-Timestamp": {strconv.FormatInt(now.Unix(), 10)}, "Webhook-Signature": {signature}}
		answer := httptest.NewRecorder()
		l.receive(answer, request)
		assert.Equal(t, want, answer.Code)
	}
	assert.Equal(t, 2, l.Report().Violations[Garbled].Count)
}
