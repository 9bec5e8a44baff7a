package svix_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/duepost/duepost/internal/testkit/rig"
)

// These are the things that the JavaScript SDKs hide, or cannot send.
func TestWhatOnlyRawRequestsShow(t *testing.T) {
	t.Parallel()
	r := rig.New(t)

	t.Run("a payload is delivered as it was written", func(t *testing.T) {
		customer, receiver := newCustomer(r.Client), rig.NewReceiver(t, rig.Answer(200, nil, "\xff\x00"))
		newEndpoint(r.Client, customer, receiver.URL)
		const payload = "{ \"z\": 1.10,\n\"a\": [12345678901234567890123, \"<\\u00e9>\"] }"

		sent := r.Post(customer+"/msg", nil, "\uFEFF"+`{"payload": `+payload+` , "eventType": "a"}`+"\r\n")

		assert.Equal(t, 202, sent.Status)
		assert.Contains(t, string(sent.Body), `{"z":1.10,"a":[12345678901234567890123,`)
		assert.Equal(t, payload, string(receiver.Next().Body))
		assert.Equal(t, "/wA=", awaitAttempt(t, r.Client, customer, idOf(sent))["response"])
	})

	t.Run("a raw payload is read back inside an object", func(t *testing.T) {
		customer := newCustomer(r.Client)
		id := idOf(r.Post(customer+"/msg", nil, `{"eventType": "a", "payload": {}, "transformationsParams": {"rawPayload": "[1]"}}`))
		assert.Equal(t, rig.Object{"raw": "[1]"}, r.Get(customer + "/msg/" + id).Object()["payload"])
	})

	t.Run("the status says whether something was created", func(t *testing.T) {
		for _, call := range [][3]string{
			{"PUT", "/app/put", `{"name": "A", "uid": "put"}`},
			{"POST", "/app?get_if_exists=True", `{"name": "A", "uid": "got"}`},
			{"PUT", "/app/put/endpoint/main", `{"url": "http://127.0.0.1:1/", "uid": "main"}`},
			{"PUT", "/event-type/put", `{"description": ""}`},
		} {
			for _, status := range []int{201, 200} {
				assert.Equal(t, status, r.Do(call[0], v1+call[1], nil, call[2]).Status, call)
			}
		}
	})

	t.Run("either spelling sets and clears both", func(t *testing.T) {
		endpoint := newEndpoint(r.Client, newCustomer(r.Client), "http://127.0.0.1:1/")
		patch := func(body string) rig.Object { return r.Do("PATCH", endpoint, nil, body).Object() }
		assert.Subset(t, patch(`{"throttleRate": null, "rateLimit": 3, "version": 2}`), rig.Object{"throttleRate": 3.0, "rateLimit": 3.0, "version": 2.0})
		assert.Subset(t, patch(`{"throttleRate": 4, "rateLimit": 4}`), rig.Object{"throttleRate": 4.0, "version": 2.0})
		assert.NotContains(t, patch(`{"rateLimit": null}`), "throttleRate")
		patch(`{"metadata": {"a": "1"}}`)
		assert.Equal(t, rig.Object{"b": "2"}, patch(`{"metadata": {"b": "2"}}`)["metadata"])
	})

	t.Run("a query may repeat event types, and leave an offset unescaped", func(t *testing.T) {
		customer := newCustomer(r.Client)
		for _, name := range []string{"a", "b", "c", "d"} {
			r.Post(customer+"/msg", nil, fmt.Sprintf(`{"eventType": %q, "payload": {}}`, name)).OK()
		}
		after := time.Now().Add(-time.Hour).In(time.FixedZone("", 7200)).Format(time.RFC3339)
		found := r.Get(customer + "/msg?event_types=a,b&event_types=d&iterator=&after=" + after).Items("data")
		assert.Equal(t, []any{"d", "b", "a"}, rig.Column(found, "eventType"))
	})
}
