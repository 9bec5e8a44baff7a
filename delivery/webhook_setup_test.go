package delivery_test

import (
	"encoding/json"
	"fmt"
	"net/http"
	"testing"
	"time"

	standardwebhooks "github.com/standard-webhooks/standard-webhooks/libraries/go"
	"github.com/stretchr/testify/require"

	"github.com/duepost/duepost/internal/guard"
	"github.com/duepost/duepost/internal/history"
	"github.com/duepost/duepost/internal/message"
	"github.com/duepost/duepost/internal/queue"
	"github.com/duepost/duepost/internal/redisx"
	"github.com/duepost/duepost/internal/testkit/fixture"
	"github.com/duepost/duepost/internal/testkit/rig"
	"github.com/duepost/duepost/internal/webhooks"
)

const payload = `{"b": 1.50, "a": "é"}`

// customer has one endpoint, on a running node whose operational webhooks go to operator.
type customer struct {
	*rig.Rig
	t                  *testing.T
	caller             webhooks.Caller
	id, endpoint       string
	receiver, operator *rig.Receiver
}

func newCustomer(t *testing.T, settings rig.Settings, answers ...http.HandlerFunc) *customer {
	c := &customer{Rig: rig.New(t, settings), t: t, receiver: rig.NewReceiver(t, answers...), operator: rig.NewReceiver(t)}
	c.caller = webhooks.Caller{Caller: fixture.Caller(c.App)}
	loopback := guard.New(guard.AllowList{}.WithLoopback()) // so that only the node's own guards refuse
	c.caller.Store, c.caller.Guard, c.caller.EndpointGuard = c.Store, loopback, loopback

	created, err := webhooks.CreateCustomer(t.Context(), c.caller, webhooks.CustomerSettings{Name: "Acme", UID: "acme"})
	require.NoError(t, err)
	c.id = created.ID
	c.endpoint = c.addEndpoint(c.id, c.receiver.URL)
	c.addEndpoint(webhooks.Operator, c.operator.URL)
	return c
}

func (c *customer) addEndpoint(customer, url string) string {
	e, err := webhooks.CreateEndpoint(c.t.Context(), c.caller, customer, webhooks.NewEndpoint{EndpointSettings: webhooks.EndpointSettings{URL: url}})
	require.NoError(c.t, err)
	return e.ID
}

func (c *customer) update(change func(*webhooks.EndpointSettings)) {
	_, err := webhooks.UpdateEndpoint(c.t.Context(), c.caller, c.id, c.endpoint, func(s *webhooks.EndpointSettings) error { change(s); return nil })
	require.NoError(c.t, err)
}

// send returns the id of a new webhook.
func (c *customer) send() string {
	w, err := webhooks.Send(c.t.Context(), c.caller, c.id, &webhooks.NewWebhook{EventType: "invoice.paid", Payload: []byte(payload)})
	require.NoError(c.t, err)
	return w.ID
}

func (c *customer) messageID(webhook string) string {
	return (&message.WebhookLink{ID: webhook, Endpoint: c.endpoint}).NewMessageID()
}

// await waits until a webhook's delivery is in a phase, after so many retries.
func (c *customer) await(webhook string, phase message.Phase, retried int) (m *message.Message) {
	c.t.Helper()
	rig.Await(c.t, "a delivery to be "+string(phase), func() bool {
		var err error
		m, err = queue.Get(c.t.Context(), c.App, c.messageID(webhook))
		return err == nil && m.Phase == phase && m.Retried == retried
	})
	return m
}

// retryNow ends the wait before a delivery's retry with that number, and returns how long it was to be.
func (c *customer) retryNow(webhook string, retry int) time.Duration {
	c.t.Helper()
	m := c.await(webhook, message.Waiting, retry)
	require.NoError(c.t, queue.RunNow(c.t.Context(), c.App, m.ID))
	return m.NotBefore.Sub(m.UpdatedAt)
}

// sendToFail returns a webhook that has failed twice, and so waits for minutes.
func (c *customer) sendToFail() string {
	c.t.Helper()
	webhook := c.send()
	c.retryNow(webhook, 1)
	c.await(webhook, message.Waiting, 2)
	return webhook
}

// exhaust takes a new webhook through all of its attempts, which must fail.
func (c *customer) exhaust() (webhook string, waits []time.Duration) {
	c.t.Helper()
	webhook = c.send()
	for retry := 1; retry <= 7; retry++ {
		waits = append(waits, c.retryNow(webhook, retry))
	}
	c.await(webhook, message.Dead, 7)
	return webhook, waits
}

func (c *customer) responses(webhook string) (responses []*message.Response) {
	filter := message.Filter{MessageIDs: []string{c.messageID(webhook)}, WithWebhooks: true}
	events, err := history.Events(c.t.Context(), c.App, queue.Query{Filter: filter, Order: queue.OldestFirst, Count: 100})
	require.NoError(c.t, err)
	for _, event := range events.Items {
		if event.Response != nil {
			responses = append(responses, event.Response)
		}
	}
	require.NotEmpty(c.t, responses)
	return responses
}

func (c *customer) health() webhooks.EndpointHealth {
	e, err := webhooks.GetEndpoint(c.t.Context(), c.caller, c.id, c.endpoint)
	require.NoError(c.t, err)
	return webhooks.HealthOf(e)
}

func (c *customer) setFailingSince(ago time.Duration) {
	health := redisx.Encode(&webhooks.Health{FailingSince: time.Now().Add(-ago).UnixMilli()})
	require.NoError(c.t, c.App.Do(c.t.Context(), "HSET", c.App.Key("endpoint-health"), c.endpoint, health).Err())
}

func (c *customer) stats() (webhooks.DeliveryStats, webhooks.AttemptStats) {
	deliveries, err := webhooks.GetDeliveryStats(c.t.Context(), c.caller, c.id, c.endpoint, time.Time{}, time.Time{})
	require.NoError(c.t, err)
	attempts, err := webhooks.GetAttemptStats(c.t.Context(), c.caller, c.id, c.endpoint, time.Time{}, time.Time{})
	require.NoError(c.t, err)
	return deliveries, attempts
}

func (c *customer) awaitStats(want webhooks.DeliveryStats) {
	c.t.Helper()
	rig.Await(c.t, fmt.Sprintf("the stats to be %+v", want), func() bool {
		deliveries, _ := c.stats()
		return deliveries == want
	})
}

func (c *customer) secret() string {
	secret, err := webhooks.RevealSecret(c.t.Context(), c.caller, c.id, c.endpoint)
	require.NoError(c.t, err)
	return secret
}

// told returns the data of the operational webhooks of a type, once all that were raised have arrived.
func (c *customer) told(eventType string) (data []rig.Object) {
	c.t.Helper()
	page, err := webhooks.ListEndpoints(c.t.Context(), c.caller, webhooks.Operator, webhooks.Paging{})
	require.NoError(c.t, err)
	rig.Await(c.t, "the operational webhooks", func() bool {
		stats, err := webhooks.GetDeliveryStats(c.t.Context(), c.caller, webhooks.Operator, page.Items[0].ID, time.Time{}, time.Time{})
		return err == nil && stats.Pending == 0
	})
	for _, request := range c.operator.All() {
		var event struct {
			Type string
			Data rig.Object
		}
		require.NoError(c.t, json.Unmarshal(request.Body, &event))
		if event.Type == eventType {
			data = append(data, event.Data)
		}
	}
	return data
}

func verify(t *testing.T, secret string, request rig.Delivery) error {
	verifier, err := standardwebhooks.NewWebhook(secret)
	require.NoError(t, err)
	return verifier.Verify(request.Body, request.Header)
}
