package delivery_test

import (
	"fmt"
	"net/http"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/duepost/duepost/internal/message"
	"github.com/duepost/duepost/internal/queue"
	"github.com/duepost/duepost/internal/testkit/rig"
	"github.com/duepost/duepost/internal/webhooks"
)

const day = 24 * time.Hour

func TestADeliveryHasEightAttemptsAndTheAppHearsOfTheFourthAndTheLast(t *testing.T) {
	t.Parallel()
	c := newCustomer(t, nil, rig.Status(500))
	c.setFailingSince(5*day - time.Hour)
	id, waits := c.exhaust()
	for i, usual := range []time.Duration{5 * time.Second, 5 * time.Minute, 30 * time.Minute, 2 * time.Hour, 5 * time.Hour, 10 * time.Hour, 10 * time.Hour} {
		assert.InEpsilon(t, usual, waits[i], 0.201)
	}
	assert.Len(t, c.receiver.All(), 8)

	responses := c.responses(id)
	for eventType, attempt := range map[string]int{"message.attempt.failing": 3, "message.attempt.exhausted": 7} {
		told := c.told(eventType)
		require.Len(t, told, 1, eventType)
		last := told[0]["lastAttempt"].(map[string]any)
		at, err := time.Parse(time.RFC3339, last["timestamp"].(string))
		require.NoError(t, err)
		assert.WithinDuration(t, time.Now(), at, time.Minute)
		assert.Equal(t, rig.Object{"appId": c.id, "appUid": "acme", "endpointId": c.endpoint, "msgId": id, "lastAttempt": map[string]any{
			"id": responses[attempt].AttemptID, "responseStatusCode": 500.0, "timestamp": last["timestamp"],
		}}, told[0])
	}
	assert.Empty(t, c.health().WhyDisabled)
	deliveries, attempts := c.stats()
	assert.Equal(t, webhooks.DeliveryStats{Failed: 1}, deliveries)
	assert.Equal(t, webhooks.AttemptStats{Failed: 8}, attempts)
}

func TestTheAppHearsOfASuccessAfterFailing(t *testing.T) {
	t.Parallel()
	fail := rig.Status(500)
	c := newCustomer(t, nil, fail, fail, fail, fail, rig.Status(200))
	id := c.send()
	for retry := 1; retry <= 4; retry++ {
		c.retryNow(id, retry)
	}
	c.await(id, message.Delivered, 4)
	assert.Equal(t, []any{id}, rig.Column(c.told("message.attempt.recovered"), "msgId"))
}

func TestFiveDaysOfFailuresDisableAnEndpoint(t *testing.T) {
	t.Parallel()
	c := newCustomer(t, nil, rig.Status(500))
	c.setFailingSince(5*day + time.Hour)
	c.exhaust()
	health := c.health()
	assert.Equal(t, "every attempt failed for 5 days", health.WhyDisabled)
	told := c.told("endpoint.disabled")
	require.Len(t, told, 1)
	assert.Equal(t, rig.Object{
		"appId": c.id, "appUid": "acme", "endpointId": c.endpoint, "trigger": "automatic", "failSince": health.FailingSince.UTC().Format(time.RFC3339Nano),
	}, told[0])

	c.update(func(s *webhooks.EndpointSettings) { s.Disabled = false })
	c.exhaust()
	assert.Empty(t, c.health().WhyDisabled, "enabling starts the five days again")
}

func TestA410DisablesAtOnceAndWhatWaitedCanBeRecovered(t *testing.T) {
	t.Parallel()
	c := newCustomer(t, nil, rig.Status(500), rig.Status(500), rig.Status(410), rig.Status(200))
	waiting, gone := c.sendToFail(), c.send()
	c.await(gone, message.Dead, 0)
	assert.Equal(t, "it answered 410 Gone", c.health().WhyDisabled)

	c.retryNow(waiting, 2)
	c.await(waiting, message.Dead, 2)
	assert.Len(t, c.receiver.All(), 3)
	assert.Equal(t, "not sent: the endpoint was disabled", c.responses(waiting)[2].Failure)
	assert.Equal(t, []any{"automatic"}, rig.Column(c.told("endpoint.disabled"), "trigger"))
	deliveries, _ := c.stats()
	assert.Equal(t, webhooks.DeliveryStats{Failed: 2}, deliveries)

	c.update(func(s *webhooks.EndpointSettings) { s.Disabled = false })
	_, err := webhooks.Recover(t.Context(), c.caller, c.id, c.endpoint, webhooks.Window{Since: time.Now().Add(-time.Hour)})
	require.NoError(t, err)
	recovered := c.receiver.Await(5)[3:]
	assert.ElementsMatch(t, []string{waiting, gone}, []string{recovered[0].Header.Get("Svix-Id"), recovered[1].Header.Get("Svix-Id")})
	c.awaitStats(webhooks.DeliveryStats{Succeeded: 2})

	assert.Len(t, c.told("endpoint.enabled"), 1)
	metrics := string(c.Get("/metrics").OK().Body)
	for name, want := range map[string]int{"attempts_succeeded": 2 + len(c.operator.All()), "attempts_failed": 3, "deliveries_failed": 2, "endpoints_disabled": 1} {
		assert.Contains(t, metrics, fmt.Sprintf("duepost_webhook_%s_total{app=%q} %d\n", name, c.App.Name(), want))
	}
}

func TestAResendIsOneAttemptAndItsDeliveryCountsOnce(t *testing.T) {
	t.Parallel()
	fail := rig.Status(500)
	c := newCustomer(t, nil, fail, fail, fail, rig.Status(200), fail, rig.Status(200))
	id := c.sendToFail()
	for i, want := range []webhooks.DeliveryStats{{Sending: 1}, {Succeeded: 1}, {Succeeded: 1}, {Succeeded: 1}} {
		require.NoError(t, webhooks.Resend(t.Context(), c.caller, c.id, id, c.endpoint))
		assert.Equal(t, id, c.receiver.Await(3 + i)[2+i].Header.Get("Webhook-Id"))
		c.awaitStats(want)
	}
	_, attempts := c.stats()
	assert.Equal(t, webhooks.AttemptStats{Succeeded: 2, Failed: 4}, attempts)
}

// holdThen answers with a status once release is closed.
func holdThen(release <-chan struct{}, status int) http.HandlerFunc {
	return func(w http.ResponseWriter, request *http.Request) {
		rig.Hold(release)(w, request)
		w.WriteHeader(status)
	}
}

func TestMany410sAtOnceDisableEachEndpointOnce(t *testing.T) {
	t.Parallel()
	release := make(chan struct{})
	c := newCustomer(t, nil, holdThen(release, 410))
	endpoints := []any{c.endpoint, c.addEndpoint(c.id, c.receiver.URL), c.addEndpoint(c.id, c.receiver.URL)}
	var ids []string
	for range 5 {
		ids = append(ids, c.send())
	}
	c.receiver.Await(15)
	close(release)
	for _, endpoint := range endpoints {
		c.endpoint = endpoint.(string)
		for _, id := range ids {
			c.await(id, message.Dead, 0)
		}
	}
	assert.ElementsMatch(t, endpoints, rig.Column(c.told("endpoint.disabled"), "endpointId"))
}

func TestA410FromAnOldURLLeavesTheEndpointEnabled(t *testing.T) {
	t.Parallel()
	release := make(chan struct{})
	c := newCustomer(t, nil, holdThen(release, 410))
	id := c.send()
	c.receiver.Next()
	c.update(func(s *webhooks.EndpointSettings) { s.URL += "/new" })
	close(release)
	c.await(id, message.Dead, 0)
	assert.Empty(t, c.health().WhyDisabled)
	assert.Empty(t, c.told("endpoint.disabled"))
}

func TestAnEndpointsStats(t *testing.T) {
	t.Parallel()
	c := newCustomer(t, nil, rig.Status(200), rig.Status(500))
	c.await(c.send(), message.Delivered, 0)
	c.sendToFail()
	_, err := queue.Cancel(t.Context(), c.App, c.messageID(c.sendToFail()))
	require.NoError(t, err)
	now := time.Now()
	_, err = webhooks.Send(t.Context(), c.caller, c.id, &webhooks.NewWebhook{EventType: "later", Payload: []byte(payload), DeliverAt: now.Add(time.Hour)})
	require.NoError(t, err)

	all := webhooks.DeliveryStats{Succeeded: 1, Pending: 1, Sending: 1, Cancelled: 1}
	deliveries, attempts := c.stats()
	assert.Equal(t, all, deliveries)
	assert.Equal(t, webhooks.AttemptStats{Succeeded: 1, Failed: 4}, attempts)

	between := func(since, until time.Duration) (webhooks.DeliveryStats, error) {
		return webhooks.GetDeliveryStats(t.Context(), c.caller, c.id, c.endpoint, now.Add(since), now.Add(until))
	}
	for window, want := range map[[2]time.Duration]webhooks.DeliveryStats{
		{-27 * day, day}: all, {-day, -2 * time.Hour}: {}, {time.Minute, day}: {}, {-60 * day, -40 * day}: {},
	} {
		got, err := between(window[0], window[1])
		require.NoError(t, err)
		assert.Equal(t, want, got, window)
	}
	_, err = between(-29*day, 0)
	assert.ErrorContains(t, err, "at most 28 days")
	_, err = between(0, -day)
	assert.ErrorContains(t, err, "must not be before since")
}
