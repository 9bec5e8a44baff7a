package qstash_test

import (
	"fmt"
	"net/url"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/duepost/duepost/internal/auth"
	"github.com/duepost/duepost/internal/testkit"
	"github.com/duepost/duepost/internal/testkit/rig"
)

// withHookToken returns a rig, and a token that is bound to the group "in".
func withHookToken(t *testing.T) (*rig.Rig, string) {
	app := testkit.App(t)
	hook := auth.GenerateSecret(app)
	return rig.New(t, rig.Settings{"HTTP_TOKENS": fmt.Sprintf("%s:%s,%[1]s:%[3]s:hook=in", app, auth.GenerateSecret(app), hook)}), hook
}

func TestOurTokenGoesNowhere(t *testing.T) {
	t.Parallel()
	r, receiver := rig.New(t), rig.NewReceiver(t, rig.Status(500))
	path := "/v2/publish/" + receiver.URL + "/in?b=2&upstash-retries=0&upstash-header-forward=true&upstash-method=PUT&a=%2F"
	withToken := path + "&qstash_token=" + url.QueryEscape(r.Token)

	r.As("").Post(withToken, rig.Header{"Authorization": "Bearer theirs", "Stripe-Signature": "s", "X-Original-Uri": withToken}, "").OK()
	byQuery := receiver.Next()
	r.Post(path, rig.Header{"Stripe-Signature": "s"}, "").OK()
	byHeader := receiver.Next()

	assert.Equal(t, "Bearer theirs", byQuery.Header.Get("Authorization"))
	assert.NotContains(t, byHeader.Header, "Authorization")
	for _, got := range receiver.All() {
		assert.Equal(t, "PUT /in?b=2&a=%2F", got.Method+" "+got.Target)
		assert.Equal(t, "s", got.Header.Get("Stripe-Signature"))
	}
	letters := r.AwaitDeadLetters(2)
	refusal := r.Post(withToken+"&upstash-delay=soon", nil, "")
	refusal.Refused(400, "Upstash-Delay")
	history := r.Get("/v2/logs").OK()
	r.Stop()
	for place, text := range map[string]string{
		"deliveries": fmt.Sprint(receiver.All()), "dead letters": fmt.Sprint(letters),
		"history": string(history.Body), "an error": string(refusal.Body), "the node's log": r.Log(),
	} {
		assert.NotContains(t, text, strings.TrimRight(r.Token, "="), place)
		assert.NotContains(t, text, "qstash_token", place)
	}
}

func TestAHookTokenChoosesNoOptions(t *testing.T) {
	t.Parallel()
	r, hook := withHookToken(t)
	receiver := rig.NewReceiver(t)
	addGroup(r, "in", receiver.URL)
	send := func() rig.Delivery {
		id := r.As("").Post("/v2/publish/in/?event=1&upstash-delay=1h&qstash_token="+url.QueryEscape(hook), rig.Header{
			"Content-Type": "text/plain", "Stripe-Signature": "s", "Upstash-Method": "PUT", "Upstash-Forward-A": "1",
			"Upstash-Header-Forward": "true", "Upstash-Callback": receiver.URL + "/callback", "Duepost-Signature": "standard-webhooks",
		}, "hi").List()[0]["messageId"].(string)
		assert.NotContains(t, awaitLogs(t, r, "messageId="+id, 1)[0], "callback")
		got := receiver.Next()
		assert.Equal(t, "POST / hi", got.Method+" "+got.Target+" "+string(got.Body))
		assert.Equal(t, "text/plain", got.Header.Get("Content-Type"))
		assert.Contains(t, got.Header, "Upstash-Signature")
		assert.NotContains(t, got.Header, "A")
		assert.NotContains(t, got.Header, "Upstash-Forward-A")
		return got
	}

	assert.NotContains(t, send().Header, "Stripe-Signature")
	setDefaults(r, "in", `{"Upstash-Header-Forward":"true"}`).OK()
	assert.Contains(t, send().Header, "Stripe-Signature")
}

func TestAHookWithNoContentTypeGetsTheGroups(t *testing.T) {
	t.Parallel()
	r, hook := withHookToken(t)
	receiver := rig.NewReceiver(t)
	addGroup(r, "in", receiver.URL)
	setDefaults(r, "in", `{"Content-Type":"application/json"}`).OK()

	r.As(hook).Post("/v2/publish/in", nil, "{}").OK()

	assert.Equal(t, "application/json", receiver.Next().Header.Get("Content-Type"))
}

func TestAHookTokenReachesOnlyItsGroup(t *testing.T) {
	t.Parallel()
	r, hook := withHookToken(t)
	receiver := rig.NewReceiver(t)
	addGroup(r, "in", receiver.URL)
	addGroup(r, "inner", receiver.URL)

	for _, destination := range []string{"inner", "IN", "in/more", receiver.URL, url.QueryEscape(receiver.URL), receiver.URL + "/in"} {
		r.As(hook).Post("/v2/publish/"+destination, nil, "").Refused(403, "only to the URL group in")
	}

	assert.Empty(t, r.Get("/v2/logs").Items("logs"))
}
