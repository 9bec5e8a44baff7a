package delivery_test

import (
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/duepost/duepost/internal/credentials"
	"github.com/duepost/duepost/internal/testkit/pki"
	"github.com/duepost/duepost/internal/testkit/proxytest"
	"github.com/duepost/duepost/internal/testkit/rig"
)

// withOAuth2 returns a node whose app needs a token from tokenURL for receiver.
func withOAuth2(t *testing.T, receiver *rig.Receiver, tokenURL string) *rig.Rig {
	r := rig.New(t)
	saveCredential(r.Client, "c", credentials.Settings{Origin: receiver.URL, OAuth2: oauth2At(tokenURL)})
	return r
}

func TestOneTokenServesManyAttemptsAndItsWaitNoOtherOrigin(t *testing.T) {
	t.Parallel()
	release, issue := make(chan struct{}), issueTokens("3600")
	tokens := rig.NewReceiver(t, func(w http.ResponseWriter, request *http.Request) {
		rig.Hold(release)(w, request)
		issue(w, request)
	})
	receiver, other := rig.NewReceiver(t), rig.NewReceiver(t)
	r := withOAuth2(t, receiver, tokens.URL)

	for range 20 {
		r.Publish(receiver.URL, rig.Header{"Upstash-Forward-Authorization": "Bearer mine"}, "")
	}
	assert.Equal(t, "grant_type=client_credentials&scope=read+write", string(tokens.Next().Body))
	r.Publish(other.URL, nil, "")
	assert.Empty(t, other.Next().Header["Authorization"])
	close(release)
	receiver.Await(20)

	saveCredential(r.Client, "unrelated", credentials.Settings{Origin: other.URL, Headers: fixedKey})
	r.Publish(receiver.URL, nil, "")
	for _, got := range receiver.Await(21) {
		assert.Equal(t, []string{"Bearer access-token-1"}, got.Header["Authorization"])
	}
	assert.Len(t, tokens.All(), 1)
}

func TestA401RenewsTheTokenAndRepeatsOnce(t *testing.T) {
	t.Parallel()
	tokens, receiver := rig.NewReceiver(t, issueTokens(3600)), rig.NewReceiver(t, rig.Status(401), rig.Status(200), rig.Status(401))
	r := withOAuth2(t, receiver, tokens.URL)

	r.Publish(receiver.URL, noRetries, "first")
	receiver.Await(2)
	r.Publish(receiver.URL, noRetries, "second")

	assert.Contains(t, awaitFailure(r.Client), "second")
	var got []string
	for _, d := range receiver.All() {
		got = append(got, fmt.Sprintf("%s %s %s", d.Body, d.Header.Get("Upstash-Retried"), d.Header.Get("Authorization")))
	}
	assert.Equal(t, []string{
		"first 0 Bearer access-token-1", "first 0 Bearer access-token-2", "second 0 Bearer access-token-2", "second 0 Bearer access-token-3",
	}, got)
}

func TestAPrivateTokenEndpointMayWantTheSecretInTheForm(t *testing.T) {
	t.Parallel()
	r, ca, receiver := rig.New(t), pki.NewCA(t), rig.NewReceiver(t)
	tokens := newTLSServer(t, ca, true, func(w http.ResponseWriter, request *http.Request) {
		if request.PostFormValue("client_secret") != clientSecret {
			w.WriteHeader(http.StatusBadRequest)
			return
		}
		fmt.Fprint(w, `{"access_token": "from-the-form"}`)
	})
	saveCredential(r.Client, "c", credentials.Settings{
		Origin: receiver.URL, CA: ca.Certificate, ClientCertificate: clientCertificate(t, ca, "shop"), OAuth2: oauth2At(tokens.URL),
	})

	r.Publish(receiver.URL, noRetries, "")

	assert.Equal(t, "Bearer from-the-form", receiver.Next().Header.Get("Authorization"))
}

func TestAFailingTokenEndpointGivesACauseAndNoSecret(t *testing.T) {
	t.Parallel()
	r, elsewhere := rig.New(t), rig.NewReceiver(t)
	echo := fmt.Sprintf(`{"error": "invalid_client", "error_description": "%s %s"}`, clientSecret, url.QueryEscape(clientSecret))
	answers := map[string]http.HandlerFunc{
		"401 with the error invalid_client": rig.Answer(401, nil, echo),
		"answered 500":                      rig.Answer(500, nil, fmt.Sprintf(`{"error": %q}`, clientSecret)),
		"redirects are not followed":        rig.Answer(307, rig.Header{"Location": "/9876"}, ""),
		"not JSON":                          rig.Answer(200, nil, clientSecret),
		"longer than the limit":             rig.Answer(200, nil, strings.Repeat(" ", 1<<20)),
		"within the attempt's timeout":      rig.Hold(nil),
	}
	origins := map[string]string{}
	for cause, answer := range answers {
		receiver := rig.NewReceiver(t, rig.Answer(200, nil, ""))
		origins[receiver.URL] = cause
		saveCredential(r.Client, fmt.Sprint("c", len(origins)), credentials.Settings{Origin: receiver.URL, OAuth2: oauth2At(rig.NewReceiver(t, answer).URL)})
		options := rig.Header{"Upstash-Retries": "0"}
		if strings.Contains(cause, "timeout") {
			options["Upstash-Timeout"] = "1s"
		}
		r.Publish(receiver.URL, options, "")
	}
	r.Publish(elsewhere.URL, nil, "")
	elsewhere.Next()

	for _, letter := range r.AwaitDeadLetters(len(answers)) {
		assert.Regexp(t, "could not get an OAuth2 token.*"+origins[letter["url"].(string)], fmt.Sprint(letter))
		assert.NotRegexp(t, `secret\S*9876|/9876`, fmt.Sprint(letter))
	}
}

func TestAFailingTokenEndpointIsNotHammered(t *testing.T) {
	t.Parallel()
	tokens, receiver := rig.NewReceiver(t, rig.Status(503), issueTokens(3600)), rig.NewReceiver(t)
	r := withOAuth2(t, receiver, tokens.URL)

	for range 10 {
		r.Publish(receiver.URL, rig.Header{"Upstash-Retries": "1", "Upstash-Retry-Delay": "0"}, "")
	}

	receiver.Await(10)
	if fetches := tokens.All(); assert.Len(t, fetches, 2) {
		assert.GreaterOrEqual(t, fetches[1].At.Sub(fetches[0].At), time.Second)
	}
}

func TestATokenIsFetchedThroughTheProxy(t *testing.T) {
	t.Parallel()
	ca, issue := pki.NewCA(t), issueTokens(3600)
	// The proxy leads every name here, so it is both the token endpoint and the destination.
	server := newTLSServer(t, ca, false, func(w http.ResponseWriter, request *http.Request) {
		if request.Host == "tokens.pki.test" {
			issue(w, request)
		}
	})
	via := proxytest.Start(t, "http", server.Listener.Addr())
	r := rig.New(t, rig.Settings{"OUTBOUND_PROXY": via.URL.String(), "OUTBOUND_PROXY_RESOLVES": "true"})
	saveCredential(r.Client, "c", credentials.Settings{
		Origin: "https://api.pki.test", CA: ca.Certificate, ClientCertificate: clientCertificate(t, ca, "shop"), OAuth2: oauth2At("https://tokens.pki.test/token"),
	})

	r.Publish("https://api.pki.test/job", noRetries, "")

	asking, delivering := server.next(t), server.next(t)
	assert.Equal(t, "Bearer access-token-1", delivering.Get("Authorization"))
	assert.Equal(t, []string{"CONNECT tokens.pki.test:443", "CONNECT api.pki.test:443"}, via.Asked())
	for _, header := range []http.Header{asking, delivering} {
		assert.Equal(t, "shop", header.Get(peerHeader))
		assert.Empty(t, header["Proxy-Authorization"])
	}
	assert.NotContains(t, r.Log(), proxytest.Secret)
}
