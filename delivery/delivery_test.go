package delivery_test

import (
	"crypto/tls"
	"net/http"
	"net/http/httptest"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/duepost/duepost/internal/auth"
	"github.com/duepost/duepost/internal/message"
	"github.com/duepost/duepost/internal/queue"
	"github.com/duepost/duepost/internal/testkit"
	"github.com/duepost/duepost/internal/testkit/rig"
	"github.com/duepost/duepost/signing"
)

var noRetries = rig.Header{"Upstash-Retries": "0"}

// awaitBackoff returns the wait that a message's first failure earned it.
func awaitBackoff(t *testing.T, r *rig.Rig, id string) time.Duration {
	var m *message.Message
	rig.Await(t, "a retry to be set", func() bool {
		var err error
		m, err = queue.Get(t.Context(), r.App, id)
		require.NoError(t, err)
		return m.Retried == 1
	})
	return m.NotBefore.Sub(m.UpdatedAt)
}

func TestEachAttemptIsCountedAndSignedAfresh(t *testing.T) {
	t.Parallel()
	r, receiver := rig.New(t), rig.NewReceiver(t, rig.Status(500), rig.Status(429), rig.Status(204))

	r.Publish(receiver.URL, rig.Header{"Upstash-Retry-Delay": "100 * retried"}, "")

	attempts, signatures := receiver.Await(3), map[string]bool{}
	for i, retried := range []string{"0", "1", "2"} {
		assert.Equal(t, retried, attempts[i].Header.Get("Upstash-Retried"))
		signatures[attempts[i].Header.Get(signing.Header)] = true
	}
	assert.Len(t, signatures, 3)
	assert.GreaterOrEqual(t, attempts[2].At.Sub(attempts[1].At), 100*time.Millisecond)
}

func TestTheWaitBeforeARetry(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	for _, c := range []struct {
		expression, retryAfter string
		want, spread           time.Duration
	}{
		{"", "", 12182 * time.Millisecond, 3046 * time.Millisecond},
		{"60000", "", time.Minute, 0},
		{"60000", "3600", time.Hour, 0},
		{"pow(10,30)", "", 30 * message.Day, 0},
	} {
		receiver := rig.NewReceiver(t, rig.Answer(503, rig.Header{"Retry-After": c.retryAfter}, ""))

		id := r.Publish(receiver.URL, rig.Header{"Upstash-Retry-Delay": c.expression}, "")

		assert.InDelta(t, c.want+c.spread/2, awaitBackoff(t, r, id), float64(time.Second+c.spread/2), c)
	}
}

func TestStatus489EndsTheRetriesOnlyWithItsHeader(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	receiver := rig.NewReceiver(t, rig.Status(489), rig.Answer(489, rig.Header{"Upstash-NonRetryable-Error": "true"}, ""))

	r.Publish(receiver.URL, rig.Header{"Upstash-Retries": "5", "Upstash-Retry-Delay": "0"}, "")

	r.AwaitDeadLetters(1)
	assert.Len(t, receiver.All(), 2)
}

func TestA302ToAPageThatAnswers200IsNotADelivery(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	receiver := rig.NewReceiver(t, rig.Answer(302, rig.Header{"Location": "/login"}, ""), rig.Status(200))

	r.Publish(receiver.URL, noRetries, "")

	letter := r.AwaitDeadLetters(1)[0]
	assert.EqualValues(t, 302, letter["responseStatus"])
	assert.Contains(t, letter["error"], "/login")
	assert.Len(t, receiver.All(), 1)
}

func TestFailuresWithNoResponseHaveAReadableReason(t *testing.T) {
	t.Parallel()
	untrusted := httptest.NewUnstartedServer(http.NotFoundHandler())
	untrusted.TLS = &tls.Config{}
	untrusted.StartTLS()
	defer untrusted.Close()

	for _, c := range []struct{ url, timeout, reason string }{
		{"http://" + testkit.RefusingAddr(t), "1m", "refused"},
		{untrusted.URL, "1m", "certificate"},
		{rig.NewReceiver(t, rig.Hold(nil)).URL, "1s", "1s"},
	} {
		r := rig.New(t)

		r.Publish(c.url+"/?key=hunter2", rig.Header{"Upstash-Retries": "0", "Upstash-Timeout": c.timeout}, "")

		letter := r.AwaitDeadLetters(1)[0]
		assert.EqualValues(t, 0, letter["responseStatus"])
		assert.Contains(t, letter["error"], c.reason)
		assert.NotContains(t, r.Log(), "hunter2")
	}
}

func TestTheGuardJudgesAgainWhenItDials(t *testing.T) {
	t.Parallel()
	r, receiver := rig.New(t, rig.Settings{"ALLOW_DESTINATIONS": ""}), rig.NewReceiver(t)

	_, err := queue.Publish(t.Context(), r.App, &message.Draft{Content: message.Content{Request: message.Request{URL: receiver.URL, Method: "POST"}}})

	require.NoError(t, err)
	assert.Contains(t, r.AwaitDeadLetters(1)[0]["error"], "ALLOW_DESTINATIONS")
	assert.Empty(t, receiver.All())
}

func TestARotatedKeySignsTheNextDelivery(t *testing.T) {
	t.Parallel()
	r, receiver := rig.New(t), rig.NewReceiver(t)
	next := r.Get("/v2/keys").Object()["next"].(string)

	assert.Equal(t, next, r.Post("/v2/keys/rotate", nil, "").Object()["current"])
	r.Publish(receiver.URL, nil, "")

	assert.NoError(t, signing.Verify(signing.Keys{Current: next}, receiver.Next().Header.Get(signing.Header), receiver.URL, nil, time.Now()))
}

func TestAStoppingNodeHandsBackWhatOutlastsItsGrace(t *testing.T) {
	t.Parallel()
	app := testkit.App(t)
	settings := rig.Settings{"HTTP_TOKENS": app + ":" + auth.GenerateSecret(app)}
	first, receiver := rig.New(t, settings), rig.NewReceiver(t, rig.Hold(nil), rig.Status(200))
	first.Publish(receiver.URL, noRetries, "")
	receiver.Next()

	second := rig.New(t, settings)
	first.Stop()

	assert.Equal(t, "0", receiver.Next().Header.Get("Upstash-Retried"))
	assert.NotContains(t, second.Log(), "went silent")
}
