package webhooks_test

import (
	"net/http"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/duepost/duepost/internal/lanes"
	"github.com/duepost/duepost/internal/message"
	"github.com/duepost/duepost/internal/queue"
	"github.com/duepost/duepost/internal/testkit/fixture"
	"github.com/duepost/duepost/internal/testkit/rig"
	"github.com/duepost/duepost/internal/webhooks"
)

func (s *sendingApp) sendMany(customer string, count int) {
	var sending sync.WaitGroup
	for range count {
		sending.Go(func() {
			_, err := s.try(customer, webhooks.NewWebhook{})
			assert.NoError(s.T, err)
		})
	}
	sending.Wait()
}

func (s *sendingApp) changeEndpoint(id string, change func(*webhooks.EndpointSettings)) {
	_, err := webhooks.UpdateEndpoint(s.T.Context(), s.caller, "acme", id, func(e *webhooks.EndpointSettings) error {
		change(e)
		return nil
	})
	require.NoError(s.T, err)
}

// The slow customers have more deliveries than a host's lanes would let start, and the same URL as the healthy one.
func TestCustomersThatHangDoNotHoldUpOneOnTheSameHost(t *testing.T) {
	t.Parallel()
	var hanging atomic.Int64
	release := make(chan struct{})
	defer close(release)
	host := rig.NewReceiver(t, func(w http.ResponseWriter, r *http.Request) {
		if r.URL.RawQuery == "hang" {
			hanging.Add(1)
			rig.Hold(release)(w, r)
		}
	})
	r := rig.New(t)
	s := sendingAs(&fixture.Fixture{App: r.App, T: t})
	for _, slow := range []string{"a", "b", "c"} {
		s.addCustomer(slow)
		for range 3 {
			s.addEndpoint(slow, webhooks.EndpointSettings{URL: host.URL + "/hook?hang"})
		}
		s.sendMany(slow, 150)
	}
	rig.Await(t, "more requests to hang than one host may have", func() bool { return hanging.Load() > 1024 })

	s.addCustomer("healthy")
	s.addEndpoint("healthy", webhooks.EndpointSettings{URL: host.URL + "/hook"})
	s.sendMany("healthy", 50)
	r.Publish(host.URL+"/hook", nil, "the app's own")
	rig.Await(t, "the others to be delivered", func() bool {
		return len(slices.DeleteFunc(host.All(), func(d rig.Delivery) bool { return d.Target != "/hook" })) == 51
	})
	assert.Empty(t, s.Redis().HGet(t.Context(), s.Key("tally"), "retried").Val(), "they did not wait for a timeout")
	assert.Less(t, hanging.Load(), int64(3*3*150), "each slow customer is at its cap")
}

func TestThrottleRatesApplyToWhatAlreadyWaits(t *testing.T) {
	t.Parallel()
	const waiting = 100
	for name, setRate := range map[string]func(s *sendingApp, endpoint string, rate int){
		"an endpoint's": func(s *sendingApp, endpoint string, rate int) {
			s.changeEndpoint(endpoint, func(e *webhooks.EndpointSettings) { e.ThrottleRate = rate })
		},
		"a customer's": func(s *sendingApp, _ string, rate int) {
			_, _, err := webhooks.PutCustomer(s.T.Context(), s.caller, "acme", webhooks.CustomerSettings{Name: "acme", UID: "acme", ThrottleRate: rate})
			require.NoError(s.T, err)
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := newSendingApp(t)
			endpoint := s.addEndpoint("acme", webhooks.EndpointSettings{})
			s.sendMany("acme", waiting)
			setRate(s, endpoint, 3)
			_, err := lanes.ForgetIdle(t.Context(), s.App, -message.Day)
			require.NoError(t, err)

			for _, app := range []*sendingApp{sendingAs(s.CopyOf(nil)), s} {
				began, started := time.Now(), 0
				rig.Await(t, "a second window", func() bool {
					started += len(app.ClaimAll())
					return started > 3
				})
				assert.LessOrEqual(t, started, 3*(1+int(time.Since(began).Round(100*time.Millisecond).Seconds())))

				setRate(app, endpoint, 0)
				assert.Len(t, app.ClaimAll(), waiting-started)
			}
		})
	}
}

func TestANewURLLiftsAnEndpointsHold(t *testing.T) {
	t.Parallel()
	s := newSendingApp(t)
	endpoint := s.addEndpoint("acme", webhooks.EndpointSettings{})
	s.sendMany("acme", 20)
	for _, claim := range s.ClaimAll() {
		_, err := queue.Finish(t.Context(), s.App, claim.Lease, &message.Outcome{Verdict: message.TryAgain, Contact: message.Unreachable, Wait: time.Hour})
		require.NoError(t, err)
	}
	s.sendMany("acme", 20)
	s.changeEndpoint(endpoint, func(e *webhooks.EndpointSettings) { e.Description = "still down" })
	probes := len(s.ClaimAll())
	assert.Less(t, probes, 5)

	s.changeEndpoint(endpoint, func(e *webhooks.EndpointSettings) { e.URL = "http://127.0.0.1:2/hook" })
	assert.Len(t, s.ClaimAll(), 20-probes)
}
