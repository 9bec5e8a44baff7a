package scheduler_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/duepost/duepost/internal/auth"
	"github.com/duepost/duepost/internal/deadletters"
	"github.com/duepost/duepost/internal/message"
	"github.com/duepost/duepost/internal/queue"
	"github.com/duepost/duepost/internal/testkit"
	"github.com/duepost/duepost/internal/testkit/fixture"
	"github.com/duepost/duepost/internal/testkit/rig"
	"github.com/duepost/duepost/internal/webhooks"
	"github.com/duepost/duepost/signing"
)

type loopbackHost struct{}

func (loopbackHost) CheckHost(string) error { return nil }

func TestANodeTakesUpATaskAndExpiresFailedDeliveries(t *testing.T) {
	t.Parallel()
	const name = "shop"
	ctx, store, database := t.Context(), testkit.StartRedis(t).URL(), testkit.DatabaseURL(t)
	var received atomic.Int64
	receiver := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { received.Add(1) }))
	defer receiver.Close()

	f := fixture.OpenWithDatabase(t, store, database, name, signing.Keys{})
	caller := webhooks.Caller{Caller: fixture.Caller(f.App)}
	caller.EndpointGuard = loopbackHost{}
	customer, err := webhooks.CreateCustomer(ctx, caller, webhooks.CustomerSettings{Name: "acme"})
	require.NoError(t, err)
	endpoint, err := webhooks.CreateEndpoint(ctx, caller, customer.ID, webhooks.NewEndpoint{EndpointSettings: webhooks.EndpointSettings{URL: receiver.URL}})
	require.NoError(t, err)
	importer := queue.Importer{App: f.App}
	for _, age := range []time.Duration{16 * message.Day, 14 * message.Day, time.Hour} {
		at := time.Now().Add(-age)
		link := &message.WebhookLink{ID: "msg_" + message.IDAt(at) + "AAA", Customer: customer.ID, Endpoint: endpoint.ID}
		require.NoError(t, importer.Add(ctx, &queue.Item{
			ID: link.NewMessageID(), Created: at.UnixMilli(), Due: at.UnixMilli(),
			Content:    message.Content{Request: message.Request{Method: http.MethodPost}, Body: []byte("{}"), Webhook: link},
			DeadLetter: &queue.DeadLetterItem{ID: fmt.Sprintf("%d-0", at.UnixMilli())},
		}))
	}
	require.NoError(t, importer.Flush(ctx))
	_, err = webhooks.Recover(ctx, caller, customer.ID, endpoint.ID, webhooks.Window{Since: time.Now().Add(-message.Day)})
	require.NoError(t, err)

	settings := rig.Settings{"REDIS_URL": store, "HTTP_TOKENS": name + ":" + auth.GenerateSecret(name), "DEAD_LETTER_RETENTION": "1s"}
	if database != "" {
		settings["DATABASE_URL"] = database
	}
	r := rig.New(t, settings)

	rig.Await(t, "one delivery to be recovered, one to expire and one to stay", func() bool {
		page, err := deadletters.Webhooks.List(ctx, r.App, queue.Query{Filter: message.Filter{WithWebhooks: true}, Count: 10})
		return err == nil && received.Load() == 1 && len(page.Items) == 1 && time.Since(page.Items[0].Message.CreatedAt) < webhooks.FailedRetention
	})
}

func TestANodeErasesAPayloadThatIsDue(t *testing.T) {
	t.Parallel()
	ctx, r := t.Context(), rig.New(t, nil)
	asJSON := rig.Header{"Content-Type": "application/json"}
	r.Post("/api/v1/app", asJSON, `{"name": "Acme", "uid": "acme"}`).Object()
	id := r.Post("/api/v1/app/acme/msg", asJSON, `{"eventType": "paid", "payload": {}, "payloadRetentionHours": 1}`).Object()["id"].(string)

	due, err := r.App.Do(ctx, "ZRANGE", r.App.Key("webhook-erasures"), 0, -1).Strings()
	require.NoError(t, err)
	require.Len(t, due, 1)
	require.NoError(t, r.App.Do(ctx, "ZADD", r.App.Key("webhook-erasures"), 1, due[0]).Err())

	rig.Await(t, "the erasure", func() bool {
		m, err := queue.Get(ctx, r.App, id)
		return err == nil && m.IsErased()
	})
}
