package faults_test

import (
	"net/http"
	"net/http/httptest"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/duepost/duepost/internal/message"
	"github.com/duepost/duepost/internal/stats"
	"github.com/duepost/duepost/internal/testkit"
	"github.com/duepost/duepost/internal/testkit/duepost"
	"github.com/duepost/duepost/internal/testkit/fixture"
	"github.com/duepost/duepost/internal/testkit/rig"
	"github.com/duepost/duepost/internal/webhooks"
	"github.com/duepost/duepost/signing"
)

type anyEndpointHost struct{}

func (anyEndpointHost) CheckHost(string) error { return nil }

func TestARecoveryOutlivesItsNode(t *testing.T) {
	t.Parallel()
	const count, beforeKill = 300, 120
	var mu sync.Mutex
	received, killed := map[string]bool{}, make(chan struct{})
	note := func(ids ...string) int {
		mu.Lock()
		defer mu.Unlock()
		for _, id := range ids {
			received[id] = true
		}
		return len(received)
	}
	receiver := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		if note(r.Header.Get("Webhook-Id")) > beforeKill {
			select {
			case <-killed:
			case <-t.Context().Done():
			}
		}
	}))
	t.Cleanup(receiver.Close)

	ctx, store := t.Context(), testkit.StartRedis(t).URL()
	options := optionsFor(t, store)
	options.Env["ALLOW_ENDPOINTS"] = "127.0.0.1/32"
	f := fixture.Open(t, store, options.App, signing.Keys{})
	caller := webhooks.Caller{Caller: fixture.Caller(f.App)}
	caller.EndpointGuard = anyEndpointHost{}
	customer, err := webhooks.CreateCustomer(ctx, caller, webhooks.CustomerSettings{Name: "acme"})
	require.NoError(t, err)
	endpoint, err := webhooks.CreateEndpoint(ctx, caller, customer.ID, webhooks.NewEndpoint{EndpointSettings: webhooks.EndpointSettings{URL: receiver.URL}})
	require.NoError(t, err)
	for range count {
		_, err := webhooks.Send(ctx, caller, customer.ID, &webhooks.NewWebhook{EventType: "paid", Payload: []byte("{}")})
		require.NoError(t, err)
		f.End(f.ClaimOne(), message.GiveUp)
	}
	task, err := webhooks.Recover(ctx, caller, customer.ID, endpoint.ID, webhooks.Window{Since: time.Now().Add(-time.Hour)})
	require.NoError(t, err)

	server := duepost.Serve(t, options)
	rig.Await(t, "the recovery to be under way", func() bool { return note() > beforeKill })
	server.Kill()
	task, err = webhooks.GetTask(ctx, caller, task.ID)
	require.NoError(t, err)
	require.Equal(t, webhooks.TaskRunning, task.Status)
	close(killed)
	server.Restart()

	rig.Await(t, "every webhook to arrive", func() bool {
		task, err = webhooks.GetTask(ctx, caller, task.ID)
		return err == nil && task.Status == webhooks.TaskFinished && note() == count
	})
	counts, _, err := stats.Totals(ctx, f.App)
	require.NoError(t, err)
	assert.Equal(t, count, task.Count)
	assert.EqualValues(t, 2*count, counts.Published, "each was stored once more")
}
