package delivery_test

import (
	"encoding/base64"
	"encoding/json"
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/duepost/duepost/delivery/outbound"
	"github.com/duepost/duepost/internal/auth"
	"github.com/duepost/duepost/internal/credentials"
	"github.com/duepost/duepost/internal/testkit"
	"github.com/duepost/duepost/internal/testkit/pki"
	"github.com/duepost/duepost/internal/testkit/rig"
)

func TestAClientCertificateServesOneAppUntilItChanges(t *testing.T) {
	t.Parallel()
	for name, overHTTP2 := range map[string]bool{"HTTP1": false, "HTTP2": true} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			app, otherApp, ca := testkit.App(t), testkit.App(t), pki.NewCA(t)
			otherToken := auth.GenerateSecret(otherApp)
			r := rig.New(t, rig.Settings{"HTTP_TOKENS": app + ":" + auth.GenerateSecret(app) + "," + otherApp + ":" + otherToken})
			server := newTLSServer(t, ca, overHTTP2, rig.Status(200))
			use := func(name string) {
				saveCredential(r.Client, "c", credentials.Settings{Origin: server.URL, CA: ca.Certificate, ClientCertificate: clientCertificate(t, ca, name)})
			}

			use("first")
			r.Publish(server.URL, nil, "")
			assert.Equal(t, "first", server.next(t).Get(peerHeader))

			other := r.As(otherToken)
			saveCredential(other, "c", credentials.Settings{Origin: server.URL, CA: ca.Certificate})
			other.Publish(server.URL, noRetries, "")
			other.AwaitDeadLetters(1)
			assert.Empty(t, server.requests, "another app used the open connection")

			r.Post("/v2/queues", nil, `{"queueName": "q", "paused": true}`).OK()
			r.Post("/v2/enqueue/q/"+server.URL, nil, "").OK()
			use("second")
			r.Post("/v2/queues/q/resume", nil, "").OK()
			assert.Equal(t, "second", server.next(t).Get(peerHeader), "a message that was waiting")
			rig.Await(t, "the first connection to close", func() bool { return server.open.Load() == 1 })

			r.Delete("/v1/credentials/c").OK()
			r.Publish(server.URL, noRetries, "")
			assert.Contains(t, awaitFailure(r.Client), "certificate was not accepted")
			rig.Await(t, "every connection to close", func() bool { return server.open.Load() == 0 })
		})
	}
}

func TestCredentialsServeTheAppButNoCustomer(t *testing.T) {
	t.Parallel()
	r, receiver := rig.New(t), rig.NewReceiver(t)
	saveCredential(r.Client, "c", credentials.Settings{Origin: strings.ToUpper(receiver.URL) + "/", Headers: fixedKey})

	forged := rig.Header{"Upstash-Forward-X-Api-Key": "mine", "Upstash-Forward-X_api_key": "mine", "Upstash-Forward-Range": "bytes=0-1", "Upstash-Callback": receiver.URL + "/callback"}
	r.Publish(receiver.URL+"/message", forged, "")
	for _, target := range []string{"/message", "/callback"} {
		got := receiver.Next()
		assert.Equal(t, target, got.Target)
		assert.Equal(t, []string{apiKey}, got.Header["X-Api-Key"])
		assert.NotRegexp(t, "mine|bytes=", fmt.Sprint(got.Header))
		assert.NotContains(t, string(got.Body), "0123456789")
	}

	r.Post("/api/v1/app", nil, `{"name": "Acme", "uid": "acme"}`).OK()
	r.Post("/api/v1/app/acme/endpoint", nil, fmt.Sprintf(`{"url": %q}`, receiver.URL)).OK()
	r.Post("/api/v1/app/acme/msg", nil, `{"eventType": "a.b", "payload": {}}`).OK()
	assert.Empty(t, receiver.Next().Header["X-Api-Key"])

	r.Publish(receiver.URL, rig.Header{"Upstash-Retries": "0", "Upstash-Forward-Host": "other.example"}, "")
	assert.Contains(t, awaitFailure(r.Client), "forwards a Host header")
	assert.Len(t, receiver.All(), 3)

	r.Post("/v2/publish/"+receiver.URL, rig.Header{"Upstash-Workflow-Runid": "wfr_1", "Upstash-Workflow-Init": "true"}, "").OK()
	step := receiver.Next().Header
	assert.Equal(t, []string{"wfr_1", apiKey}, []string{step.Get("Upstash-Workflow-Runid"), step.Get("X-Api-Key")})
}

func TestEachHopOfARedirectHasItsOwnOriginsCredential(t *testing.T) {
	t.Parallel()
	r, tokens := rig.New(t), rig.NewReceiver(t, issueTokens(3600))
	ca := pki.NewCA(t)
	server := newUpgradingServer(t, ca)
	plainURL := strings.Replace(server.URL, "https:", "http:", 1)
	saveCredential(r.Client, "plain", credentials.Settings{Origin: plainURL, Headers: fixedKey, OAuth2: oauth2At(tokens.URL)})
	saveCredential(r.Client, "secure", credentials.Settings{
		Origin: server.URL, CA: ca.Certificate, ClientCertificate: clientCertificate(t, ca, "shop"), Headers: map[string]string{"X-Other": "another key"},
	})

	r.Publish(plainURL, nil, "")

	carried := func(h http.Header) []string {
		return []string{h.Get("X-Api-Key"), h.Get("Authorization"), h.Get("X-Other"), h.Get(peerHeader)}
	}
	assert.Equal(t, []string{apiKey, "Bearer access-token-1", "", ""}, carried(server.next(t)))
	assert.Equal(t, []string{"", "", "another key", "shop"}, carried(server.next(t)))

	r.Delete("/v1/credentials/plain").OK()
	r.Publish(plainURL, nil, "")
	assert.Equal(t, []string{"", "", "", ""}, carried(server.next(t)))
	assert.Equal(t, []string{"", "", "another key", "shop"}, carried(server.next(t)))
}

func TestASuccessKeepsAWordThatIsAlsoAFixedHeader(t *testing.T) {
	t.Parallel()
	r, callbacks := rig.New(t), rig.NewReceiver(t)
	receiver := rig.NewReceiver(t, rig.Answer(http.StatusOK, nil, "production hunter2"))
	saveCredential(r.Client, "c", credentials.Settings{Origin: receiver.URL, Headers: map[string]string{"X-Env": "production", "X-Api-Key": "hunter2"}})

	r.Publish(receiver.URL, rig.Header{"Upstash-Callback": callbacks.URL}, "")

	var report struct{ Body []byte }
	require.NoError(t, json.Unmarshal(callbacks.Next().Body, &report))
	assert.Equal(t, "production REDACTED", string(report.Body))
}

func TestAnEchoedSecretIsRecordedNowhere(t *testing.T) {
	t.Parallel()
	r, tokens, callbacks := rig.New(t), rig.NewReceiver(t, issueTokens(3600)), rig.NewReceiver(t)
	receiver := rig.NewReceiver(t, func(w http.ResponseWriter, request *http.Request) {
		key, token := request.Header.Get("X-Api-Key"), strings.TrimPrefix(request.Header.Get("Authorization"), "Bearer ")
		w.Header().Set("X-Echo", key)
		w.Header().Set("Location", "/"+strings.Repeat("a", 185)+token)
		w.WriteHeader(http.StatusFound)
		echo := fmt.Sprintln(token, key, url.QueryEscape(key), strings.ReplaceAll(key, "/", `\/`))
		fmt.Fprint(w, echo, strings.Repeat(".", outbound.MaxResponseBody-len(echo)-len("fixed")), key) // the last is cut short
	})
	saveCredential(r.Client, "c", credentials.Settings{Origin: receiver.URL, Headers: fixedKey, OAuth2: oauth2At(tokens.URL)})

	r.Publish(receiver.URL, rig.Header{"Upstash-Retries": "0", "Upstash-Failure-Callback": callbacks.URL}, "")

	callback := callbacks.Next().Body
	var report struct{ Body string }
	require.NoError(t, json.Unmarshal(callback, &report))
	body, err := base64.StdEncoding.DecodeString(report.Body)
	require.NoError(t, err)
	assert.Equal(t, "REDACTED REDACTED REDACTED REDACTED\n", strings.TrimRight(string(body), "."))
	letter := awaitFailure(r.Client)
	assert.Contains(t, letter, "REDACTED")
	for _, record := range []string{string(callback), letter, string(r.Get("/v2/logs").Body), r.Log()} {
		assert.NotRegexp(t, "access-tok|0123456789", record)
	}
}
