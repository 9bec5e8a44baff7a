package providers_test

import (
	"crypto/sha256"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/duepost/duepost/internal/providers"
)

const (
	slackChallenge = `{"type":"url_verification","challenge":"<b>"}`
	zoomChallenge  = `{"event":"endpoint.url_validation","payload":{"plainToken":"abc"}}`
	metaQuery      = "&hub.mode=subscribe&hub.challenge=123&hub.verify_token="
)

func unsigned(method, query string) providers.Request {
	return providers.Request{Method: method, URL: address + query}
}

func TestHandshakes(t *testing.T) {
	for name, c := range map[string]struct {
		request           providers.Request
		contentType, body string
	}{
		"slack": {signed("slack", slackChallenge), "text/plain", "<b>"},
		"zoom": {
			signed("zoom", zoomChallenge), "application/json",
			`{"encryptedToken":"` + toHex(mac(sha256.New, secret, "abc")) + `","plainToken":"abc"}`,
		},
		"meta":            {unsigned(http.MethodGet, metaQuery+"my+token"), "text/plain", "123"},
		"microsoft-graph": {unsigned(http.MethodPost, "&validationToken=Validation%3a+a%2Bb"), "text/plain", "Validation: a+b"},
		"trello":          {unsigned(http.MethodHead, ""), "", ""},
	} {
		result := accepted(t, name, c.request, otherSecret, secret)
		assert.True(t, result.Handshake, name)
		response := httptest.NewRecorder()
		result.Answer.Write(response)
		assert.Equal(t, http.StatusOK, response.Code, name)
		assert.Equal(t, c.body, response.Body.String(), name)
		assert.Equal(t, c.contentType, response.Header().Get("Content-Type"), name)
		assert.Equal(t, "nosniff", response.Header().Get("X-Content-Type-Options"), name)
	}
}

func TestRefusedHandshakes(t *testing.T) {
	refused(t, "slack", post(slackChallenge), 401, "is missing")
	refused(t, "zoom", post(zoomChallenge, senders["zoom"].sign(otherSecret, zoomChallenge, unix(now))...), 401, "matches none")
	refused(t, "zoom", signed("zoom", `{"event":"endpoint.url_validation"}`), 400, "plainToken")
	refused(t, "meta", unsigned(http.MethodGet, metaQuery+"wrong"), 403, "is not the source's verifyToken")
	refused(t, "meta", unsigned(http.MethodGet, ""), 403, "hub.mode")
	refused(t, "microsoft-graph", unsigned(http.MethodPost, "&validationToken="+strings.Repeat("x", 4097)), 400, "4096 bytes")
	refused(t, "stripe", unsigned(http.MethodHead, ""), 405, "POST")

	meta, _ := providers.Named("meta")
	_, err := meta.Receive(unsigned(http.MethodGet, metaQuery), providers.Settings{Secrets: []string{secret}}, now)
	assert.ErrorContains(t, err, "has no verifyToken")
}
