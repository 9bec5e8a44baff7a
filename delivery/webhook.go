package delivery

import (
	"cmp"
	"context"
	"net/http"
	"strconv"
	"strings"
	"time"

	"github.com/duepost/duepost/delivery/outbound"
	"github.com/duepost/duepost/internal/backoff"
	"github.com/duepost/duepost/internal/destination"
	"github.com/duepost/duepost/internal/message"
	"github.com/duepost/duepost/internal/queue"
	"github.com/duepost/duepost/internal/webhooks"
)

// webhookUserAgent names no product. There is one because firewalls refuse requests without.
var webhookUserAgent = []string{"Webhook-Sender/1.0"}

// sendWebhook is send for a delivery to an endpoint.
func (s *sender) sendWebhook(ctx context.Context, claim *queue.Claim, endpoint *webhooks.Endpoint, body []byte) *message.Outcome {
	start := time.Now()
	url, err := destination.Parse(endpoint.URL)
	if err != nil {
		return giveUp(err.Error())
	}
	client := s.customerClient
	if claim.Webhook.Customer == webhooks.Operator {
		client = s.client
	}

	endSpan := s.tracer.Attempt(claim.Message, url.Host, http.Header{}) // the trace's headers are not the customer's to see
	result := client.Send(ctx, outbound.Request{
		Method: http.MethodPost, URL: url, Header: webhookHeader(claim, endpoint, body, start), Body: body,
		Timeout: webhooks.AttemptTimeout, ResponseBody: webhooks.MaxResponseBytes, NoRedirects: true,
	})
	endSpan(result.Status, result.Failure != "")

	if result.Status == 0 && ctx.Err() != nil {
		return &message.Outcome{Verdict: message.HandedBack}
	}
	return judgeWebhook(claim.Message, &result, time.Since(start))
}

// webhookHeader signs under Svix's names and those of Standard Webhooks, so that a
// receiver written for either works. It says nothing about the sender.
func webhookHeader(claim *queue.Claim, endpoint *webhooks.Endpoint, body []byte, now time.Time) http.Header {
	var signatures []string
	for _, secret := range endpoint.SecretsAt(now) {
		signatures = append(signatures, secret.Sign(claim.Webhook.ID, now, body))
	}
	id, timestamp, signature := []string{claim.Webhook.ID}, []string{strconv.FormatInt(now.Unix(), 10)}, []string{strings.Join(signatures, " ")}

	header := make(http.Header, len(endpoint.Headers)+8)
	for name, value := range endpoint.Headers {
		header.Set(name, value)
	}
	header["User-Agent"] = webhookUserAgent
	header["Content-Type"] = []string{cmp.Or(claim.Header.Get("Content-Type"), "application/json")}
	header["Webhook-Id"], header["Webhook-Timestamp"], header["Webhook-Signature"] = id, timestamp, signature
	header["Svix-Id"], header["Svix-Timestamp"], header["Svix-Signature"] = id, timestamp, signature
	return header
}

// judgeWebhook is judge for an endpoint, which knows none of QStash's conventions.
func judgeWebhook(m *message.Message, result *outbound.Result, took time.Duration) *message.Outcome {
	now := time.Now()
	outcome := &message.Outcome{
		Contact: contactOf(m, result, now), Took: took,
		Response: message.Response{Status: result.Status, Body: result.Body, Failure: result.Failure},
	}
	switch {
	case result.Failure == "":
		outcome.Verdict = message.Succeeded
	case m.Webhook.IsManual, m.Retried >= backoff.WebhookRetries, result.Status == http.StatusGone:
		outcome.Verdict = message.GiveUp
	default:
		timedOut := result.Status == 0 && took >= webhooks.AttemptTimeout
		outcome.Verdict, outcome.Wait = message.TryAgain, backoff.WebhookWait(m.Retried, timedOut, result.Header, now)
	}
	return outcome
}
