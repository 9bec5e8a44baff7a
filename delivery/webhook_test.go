package delivery_test

import (
	"maps"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/duepost/duepost/internal/message"
	"github.com/duepost/duepost/internal/testkit/rig"
	"github.com/duepost/duepost/internal/webhooks"
)

func TestAWebhookIsSignedAndSaysNothingOfItsSender(t *testing.T) {
	t.Parallel()
	c := newCustomer(t, nil)
	require.NoError(t, webhooks.SetHeaders(t.Context(), c.caller, c.id, c.endpoint, map[string]string{"x-team": "billing"}))
	id := c.send()

	request := c.receiver.Next()
	assert.Equal(t, http.MethodPost, request.Method)
	assert.Equal(t, payload, string(request.Body))
	require.NoError(t, verify(t, c.secret(), request))
	assert.Equal(t, []string{
		"Content-Length", "Content-Type", "Svix-Id", "Svix-Signature", "Svix-Timestamp", "User-Agent",
		"Webhook-Id", "Webhook-Signature", "Webhook-Timestamp", "X-Team",
	}, slices.Sorted(maps.Keys(request.Header)))
	for _, name := range []string{"Id", "Signature", "Timestamp"} {
		assert.Equal(t, request.Header["Webhook-"+name], request.Header["Svix-"+name])
	}
	assert.Equal(t, id, request.Header.Get("Webhook-Id"))
	assert.Equal(t, "application/json", request.Header.Get("Content-Type"))
	assert.Equal(t, "Webhook-Sender/1.0", request.Header.Get("User-Agent"))
}

// Not parallel, as only the process's environment turns tracing on.
func TestAWebhookCarriesNoTrace(t *testing.T) {
	t.Setenv("OTEL_EXPORTER_OTLP_ENDPOINT", rig.NewReceiver(t).URL)
	c := newCustomer(t, nil)
	trace := rig.Header{"Traceparent": "00-0af7651916cd43dd8448eb211c80319c-b7ad6b7169203331-01", "Tracestate": "a=b"}
	c.Post("/v2/publish/"+c.receiver.URL, trace, "{}").OK()
	require.Contains(t, c.receiver.Next().Header, "Traceparent", "tracing is on")

	c.Post("/api/v1/app/acme/msg", trace, `{"eventType": "invoice.paid", "payload": {}}`).OK()
	header := c.receiver.Next().Header
	require.Contains(t, header, "Webhook-Id")
	assert.NotContains(t, header, "Traceparent")
	assert.NotContains(t, header, "Tracestate")
}

func TestARetryUsesTheEndpointAsItIsThen(t *testing.T) {
	t.Parallel()
	long := strings.Repeat("0123456789", 3000)
	c, mended := newCustomer(t, nil, rig.Answer(500, nil, long)), rig.NewReceiver(t, rig.Answer(200, rig.Header{"Set-Cookie": "a=b"}, long))
	id := c.sendToFail()
	assert.Equal(t, "the destination answered 500 Internal Server Error", c.health().Failure)

	old := c.secret()
	rotated, err := webhooks.RotateSecret(t.Context(), c.caller, c.id, c.endpoint, "", time.Hour)
	require.NoError(t, err)
	c.update(func(s *webhooks.EndpointSettings) { s.URL = strings.Replace(mended.URL, "//", "//user:hunter2@", 1) })
	c.retryNow(id, 2)

	request := mended.Next()
	assert.Equal(t, id, request.Header.Get("Webhook-Id"))
	assert.NoError(t, verify(t, old, request))
	assert.NoError(t, verify(t, rotated, request))

	c.await(id, message.Delivered, 2)
	responses := c.responses(id)[1:]
	require.Len(t, responses, 2)
	assert.Equal(t, c.receiver.URL, responses[0].URL)
	assert.Contains(t, responses[1].URL, strings.TrimPrefix(mended.URL, "http://"))
	assert.NotContains(t, responses[1].URL, "hunter2")
	assert.NotEqual(t, responses[0].AttemptID, responses[1].AttemptID)
	for _, response := range responses {
		assert.Regexp(t, `^atmpt_[0-9A-Za-z]{27}$`, response.AttemptID)
		assert.Equal(t, long[:20_000], string(response.Body))
		assert.Empty(t, response.Header)
		assert.Positive(t, response.Took)
	}
	health := c.health()
	assert.Zero(t, health.FailingSince)
	assert.False(t, health.LastSuccess.Before(health.LastFailure))
}

func TestOnlyA2xxIsADeliveryAndQStashsConventionsDoNotApply(t *testing.T) {
	t.Parallel()
	c := newCustomer(t, nil,
		rig.Answer(307, rig.Header{"Location": "/elsewhere"}, ""),
		rig.Answer(489, rig.Header{"Upstash-NonRetryable-Error": "true", "X-RateLimit-Reset": "1"}, ""),
		rig.Status(204))
	id := c.send()
	c.retryNow(id, 1)
	assert.GreaterOrEqual(t, c.retryNow(id, 2), 4*time.Minute)
	c.await(id, message.Delivered, 2)
	assert.Len(t, c.receiver.All(), 3)
	assert.Contains(t, c.responses(id)[0].Failure, "redirects are not followed")
	assert.Empty(t, c.told("message.attempt.recovered"))
}

func TestEachKindOfEndpointPassesItsOwnGuard(t *testing.T) {
	t.Parallel()
	t.Run("a customer's", func(t *testing.T) {
		t.Parallel()
		c := newCustomer(t, rig.Settings{"ALLOW_ENDPOINTS": ""})
		id := c.send()
		c.await(id, message.Waiting, 1)
		assert.Empty(t, c.receiver.All())
		assert.Equal(t, "the URL's host has no public address", c.responses(id)[0].Failure)

		c.update(func(s *webhooks.EndpointSettings) { s.Description = "changed" })
		assert.Len(t, c.told("endpoint.updated"), 1)
	})
	t.Run("an operational one", func(t *testing.T) {
		t.Parallel()
		c := newCustomer(t, rig.Settings{"ALLOW_DESTINATIONS": ""})
		c.update(func(s *webhooks.EndpointSettings) { s.Description = "changed" })
		c.await(c.send(), message.Delivered, 0)
		assert.Empty(t, c.told("endpoint.updated"))
	})
}

func TestADeletedOrDisabledEndpointGetsNothingMore(t *testing.T) {
	t.Parallel()
	for name, end := range map[string]func(*customer){
		"disabled": func(c *customer) { c.update(func(s *webhooks.EndpointSettings) { s.Disabled = true }) },
		"deleted": func(c *customer) {
			require.NoError(c.t, webhooks.DeleteEndpoint(c.t.Context(), c.caller, c.id, c.endpoint))
		},
		"its customer deleted": func(c *customer) { require.NoError(c.t, webhooks.DeleteCustomer(c.t.Context(), c.caller, c.id)) },
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			c := newCustomer(t, nil, rig.Status(500))
			id := c.sendToFail()
			end(c)
			c.retryNow(id, 2)
			phase := message.Cancelled
			if name == "disabled" {
				phase = message.Dead // so that a recovery finds it
			}
			c.await(id, phase, 2)
			assert.Len(t, c.receiver.All(), 2)
			if name == "disabled" {
				deliveries, attempts := c.stats()
				assert.Equal(t, webhooks.DeliveryStats{Failed: 1}, deliveries)
				assert.Equal(t, webhooks.AttemptStats{Failed: 2}, attempts)
				assert.Equal(t, "it was disabled by hand", c.health().WhyDisabled)
			}
		})
	}
}
