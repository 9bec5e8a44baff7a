package e2e_test

import (
	"net/http"
	"net/url"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/duepost/duepost/internal/testkit"
	"github.com/duepost/duepost/internal/testkit/duepost"
)

func TestLogHoldsNoSecrets(t *testing.T) {
	t.Parallel()
	const (
		wrongToken = "a-mistyped-token-of-the-usual-length"
		inQuery    = "the-destinations-query-secret"
		inHeader   = "the-destinations-header-secret"
	)
	server := duepost.Dev(t, duepost.Options{Env: duepost.Env{"LOG_LEVEL": "debug"}})
	destination := startDestination(t, server)

	for token, want := range map[string]int{server.Token: http.StatusOK, wrongToken: http.StatusUnauthorized} {
		status, _ := send(t, http.MethodGet, server.URL+"/v2/schedules", "", bearer(token))
		require.Equal(t, want, status)
		status, _ = send(t, http.MethodGet, server.URL+"/v2/schedules?qstash_token="+url.QueryEscape(token), "", nil)
		require.Equal(t, want, status)
	}
	secretURL := destination.URL + "?key=" + inQuery
	publish(t, server, secretURL, "job", "Upstash-Forward-Authorization", inHeader)
	attempt := destination.next()
	attempt.answer(http.StatusOK)
	// The error of a request that timed out quotes its URL. It may time out before it arrives.
	publish(t, server, secretURL, "job", "Upstash-Forward-Authorization", inHeader, "Upstash-Timeout", "1s", "Upstash-Retries", "0")
	waitFor(t, "the dead letter", func() bool { return len(deadLetters(t, server)) > 0 })
	newKey := call[struct{ Next string }](t, server, http.MethodPost, "/v2/keys/rotate", "").Next
	require.Zero(t, server.Stop(), "exit code")

	for _, secret := range []string{
		server.Token, url.QueryEscape(server.Token), wrongToken,
		server.CurrentKey, server.NextKey, newKey, attempt.signature,
		inQuery, inHeader,
	} {
		assert.NotContains(t, server.Log(), secret)
	}
}

func TestServePrintsNoSecrets(t *testing.T) {
	t.Parallel()
	server := duepost.Serve(t, duepost.Options{App: "shop", Env: allowLoopback})
	requireDelivers(t, server)
	require.Zero(t, server.Stop(), "exit code")

	for _, secret := range []string{server.Token, server.CurrentKey, server.NextKey} {
		assert.NotContains(t, server.Stdout()+server.Log(), secret)
	}
}

func TestRefusalsQuoteNoSecrets(t *testing.T) {
	t.Parallel()
	const secret = "a-secret-that-is-long-enough-for-any-use"
	for mistake, env := range map[string]duepost.Env{
		"a token without its app":    {"HTTP_TOKENS": secret},
		"a token before its app":     {"HTTP_TOKENS": secret + ":shop"},
		"a token with a wrong scope": {"HTTP_TOKENS": "shop:" + secret + ":everything"},
		"one signing key of two":     {"SIGNING_KEYS": "shop:" + secret},
		"a malformed Redis URL":      {"REDIS_URL": "redis://:" + secret + "@127.0.0.1:port"},
		"a wrong Redis password":     {"REDIS_URL": "redis://nobody:" + secret + "@" + testkit.StartRedis(t).Addr()},
	} {
		t.Run(mistake, func(t *testing.T) {
			t.Parallel()
			assert.NotContains(t, complaintOf(t, duepost.Run(t, duepost.Options{App: "shop", Env: env}, "serve")), secret)
		})
	}
}
