package native_test

import (
	"fmt"
	"maps"
	"net/url"
	"slices"
	"testing"

	standardwebhooks "github.com/standard-webhooks/standard-webhooks/libraries/go"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/duepost/duepost/internal/testkit/rig"
)

var standard = rig.Header{"Duepost-Signature": "standard-webhooks"}

// verifier checks deliveries as the third party at destination would.
func verifier(t *testing.T, r *rig.Rig, destination string) func(rig.Delivery) error {
	t.Helper()
	reply := r.Get("/v1/webhook-secret?url=" + url.QueryEscape(destination))
	assert.Equal(t, "no-store", reply.Header.Get("Cache-Control"))
	webhook, err := standardwebhooks.NewWebhook(reply.Object()["secret"].(string))
	require.NoError(t, err)
	return func(got rig.Delivery) error { return webhook.Verify(got.Body, got.Header) }
}

func TestAStandardWebhookVerifiesOnlyWithItsOwnURLsSecret(t *testing.T) {
	t.Parallel()
	r, receiver := rig.New(t), rig.NewReceiver(t, rig.Status(500), rig.Status(200))
	verify := verifier(t, r, receiver.URL+"/a")

	id := r.Publish(receiver.URL+"/a?n=1&upstash-retry-delay=0", standard, `{"é":1}`)

	for _, got := range receiver.Await(2) {
		require.NoError(t, verify(got))
		assert.Equal(t, id, got.Header.Get("Webhook-Id"))
		assert.NotContains(t, fmt.Sprint(slices.Collect(maps.Keys(got.Header))), "Upstash-")
		require.Error(t, verifier(t, r, receiver.URL+"/b")(got))
		require.Error(t, verifier(t, r, rig.NewReceiver(t).URL+"/a")(got))
		got.Body = []byte(`{"é":2}`)
		require.Error(t, verify(got))
	}
	r.Get("/v1/webhook-secret").Refused(400, "url")
	r.Post("/v2/publish/"+receiver.URL, rig.Header{"Duepost-Signature": "hmac"}, "").Refused(400, "Duepost-Signature")
}

func TestASecretSurvivesOneRotationButNotTwo(t *testing.T) {
	t.Parallel()
	r, receiver := rig.New(t), rig.NewReceiver(t)
	verify := verifier(t, r, receiver.URL)
	deliverAfter := func(rotation string) rig.Delivery {
		r.Post(rotation, nil, "").OK()
		r.Publish(receiver.URL, standard, "{}")
		return receiver.Next()
	}

	for range 2 {
		require.NoError(t, verify(deliverAfter("/v2/keys/rotate")), "the JWT keys are separate")
	}
	jwtKeys := r.Get("/v2/keys").Object()
	require.NoError(t, verify(deliverAfter("/v1/webhook-keys/rotate")))
	got := deliverAfter("/v1/webhook-keys/rotate")

	require.Error(t, verify(got))
	require.NoError(t, verifier(t, r, receiver.URL)(got))
	assert.Equal(t, jwtKeys, r.Get("/v2/keys").Object())
}
