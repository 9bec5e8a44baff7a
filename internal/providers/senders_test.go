package providers_test

import (
	"crypto/hmac"
	"crypto/sha1"
	"crypto/sha256"
	"crypto/sha512"
	"encoding/base64"
	"encoding/hex"
	"hash"
	"net/http"
	"strconv"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/duepost/duepost/internal/providers"
)

const (
	address  = "https://duepost.example/in/abc?shop=1"
	formType = "application/x-www-form-urlencoded"
	// Both are base64 after the prefix, so they suit every provider.
	secret      = "whsec_c2VjcmV0LW9uZQ=="
	otherSecret = "whsec_c2VjcmV0LXR3bw=="
)

var (
	now      = time.Unix(1_800_000_000, 0)
	toHex    = hex.EncodeToString
	toBase64 = base64.StdEncoding.EncodeToString
)

// sender signs as a provider does, with none of the package's code.
type sender struct {
	// sign returns the headers, in pairs, that vouch for a body at a time.
	sign func(secret, body, at string) []string
	// An event, its unsigned headers, and what must be read from them.
	body          string
	headers       []string
	id, eventType string

	signsTime, signsURL bool
}

var senders = map[string]sender{
	"stripe": {
		sign: func(secret, body, at string) []string {
			return []string{"Stripe-Signature", "t=" + at + ",v1=" + toHex(mac(sha256.New, secret, at+"."+body))}
		},
		body: `{"id":"evt_1","type":"invoice.paid"}`, id: "evt_1", eventType: "invoice.paid", signsTime: true,
	},
	"github": {
		sign: signHub,
		body: `{"action":"opened"}`, headers: []string{"X-GitHub-Delivery", "d1", "X-GitHub-Event", "issues"}, id: "d1", eventType: "issues",
	},
	"slack": {
		sign: signV0("X-Slack-Signature", "X-Slack-Request-Timestamp"),
		body: `{"type":"event_callback","event_id":"Ev1","event":{"type":"app_mention"}}`, id: "Ev1", eventType: "app_mention", signsTime: true,
	},
	"shopify": {
		sign: func(secret, body, _ string) []string {
			return []string{"X-Shopify-Hmac-Sha256", toBase64(mac(sha256.New, secret, body))}
		},
		headers: []string{"X-Shopify-Webhook-Id", "w1", "X-Shopify-Event-Id", "e1", "X-Shopify-Topic", "orders/create"},
		body:    `{"id":1}`, id: "w1", eventType: "orders/create",
	},
	"standard-webhooks": {
		sign: signStandard("webhook-"),
		body: `{"type":"user.created"}`, id: "msg_1", eventType: "user.created", signsTime: true,
	},
	"twilio": {
		sign: func(secret, _, _ string) []string { return signTwilio(secret, address+"BodyhiFromme") },
		body: "From=me&Body=hi", headers: []string{"Content-Type", formType, "I-Twilio-Idempotency-Token", "t1"}, id: "t1", signsURL: true,
	},
	"zoom": {
		sign: signV0("x-zm-signature", "x-zm-request-timestamp"),
		body: `{"event":"meeting.started"}`, eventType: "meeting.started", signsTime: true,
	},
	"meta": {sign: signHub, body: `{"object":"page","entry":[{},{}]}`, eventType: "page"},
	"trello": {
		sign: func(secret, body, _ string) []string {
			return []string{"X-Trello-Webhook", toBase64(mac(sha1.New, secret, body+address))}
		},
		body: `{"action":{"id":"a1","type":"updateCard"}}`, id: "a1", eventType: "updateCard", signsURL: true,
	},
	"hmac": {
		sign: func(secret, body, _ string) []string {
			return []string{"X-Signature", "sig=" + toHex(mac(sha512.New, secret, body))}
		},
		body: `{"id":"1","type":"a"}`,
	},
}

func mac(algorithm func() hash.Hash, key, text string) []byte {
	h := hmac.New(algorithm, []byte(key))
	h.Write([]byte(text))
	return h.Sum(nil)
}

func signHub(secret, body, _ string) []string {
	return []string{"X-Hub-Signature-256", "sha256=" + toHex(mac(sha256.New, secret, body))}
}

func signV0(signatureHeader, timeHeader string) func(secret, body, at string) []string {
	return func(secret, body, at string) []string {
		return []string{signatureHeader, "v0=" + toHex(mac(sha256.New, secret, "v0:"+at+":"+body)), timeHeader, at}
	}
}

func signStandard(prefix string) func(secret, body, at string) []string {
	return func(secret, body, at string) []string {
		key, _ := base64.StdEncoding.DecodeString(secret[len("whsec_"):])
		signature := toBase64(mac(sha256.New, string(key), "msg_1."+at+"."+body))
		return []string{prefix + "signature", "v1," + signature, prefix + "id", "msg_1", prefix + "timestamp", at}
	}
}

func signTwilio(secret, text string) []string {
	return []string{"X-Twilio-Signature", toBase64(mac(sha1.New, secret, text))}
}

func unix(at time.Time) string { return strconv.FormatInt(at.Unix(), 10) }

func post(body string, headers ...string) providers.Request {
	return with(providers.Request{Method: http.MethodPost, URL: address, Header: http.Header{}, Body: []byte(body)}, headers...)
}

func with(request providers.Request, headers ...string) providers.Request {
	request.Header = request.Header.Clone()
	for i := 0; i < len(headers); i += 2 {
		request.Header.Set(headers[i], headers[i+1])
	}
	return request
}

func (s sender) event(secret string, at time.Time) providers.Request {
	return with(post(s.body, s.headers...), s.sign(secret, s.body, unix(at))...)
}

// signed is a request with any body, signed now.
func signed(name, body string, headers ...string) providers.Request {
	return with(post(body, headers...), senders[name].sign(secret, body, unix(now))...)
}

// receive judges a request at a source with these secrets, or else with the usual one.
func receive(t *testing.T, name string, request providers.Request, secrets ...string) (providers.Result, error) {
	t.Helper()
	provider, ok := providers.Named(name)
	require.True(t, ok, name)
	settings := providers.Settings{Secrets: secrets}
	if secrets == nil && provider.TakesSecrets() {
		settings.Secrets = []string{secret}
	}
	if provider.TakesVerifyToken {
		settings.VerifyToken = " my token\n"
	}
	if provider.TakesHMAC {
		settings.HMAC = &providers.HMAC{Header: "x-signature ", Algorithm: "SHA-512", Encoding: "Hex", Prefix: "sig="}
	}
	require.NoError(t, provider.Check(settings))
	return provider.Receive(request, settings, now)
}

func accepted(t *testing.T, name string, request providers.Request, secrets ...string) providers.Result {
	t.Helper()
	result, err := receive(t, name, request, secrets...)
	require.NoError(t, err)
	return result
}

func refused(t *testing.T, name string, request providers.Request, status int, cause string) {
	t.Helper()
	_, err := receive(t, name, request)
	var refusal *providers.Refusal
	require.ErrorAs(t, err, &refusal, "%+v", request)
	require.Equal(t, status, refusal.Status, refusal.Cause)
	require.Contains(t, refusal.Cause, cause)
	require.NotContains(t, refusal.Cause, "c2VjcmV0", "a secret")
}
