package signing_test

import (
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"testing/iotest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/duepost/duepost/signing"
)

var echo = http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
	_, _ = io.Copy(w, r.Body)
})

func protect(t *testing.T, config signing.Config) http.Handler {
	t.Helper()
	requireSignature, err := signing.Middleware(config)
	require.NoError(t, err)
	return requireSignature(echo)
}

func post(t *testing.T, handler http.Handler, target, signature string, body io.Reader) *httptest.ResponseRecorder {
	t.Helper()
	request := httptest.NewRequestWithContext(t.Context(), http.MethodPost, target, body)
	request.Host = "other.example"
	request.Header.Set("X-Forwarded-Host", "other.example")
	request.Header.Set(signing.Header, signature)
	response := httptest.NewRecorder()
	handler.ServeHTTP(response, request)
	return response
}

func TestMiddleware(t *testing.T) {
	t.Parallel()
	const target, binary = "/a%2Fb+c//d?x=1%262&x=0", "\xff\x00"
	handler := protect(t, signing.Config{Keys: keys, BaseURL: "https://example.com", MaxBodyBytes: 2})
	signed := func(url, body string) string { return sign(t, keys.Current, url, body, time.Now()) }

	tests := map[string]struct {
		signature, body string
		status          int
		answer          string
	}{
		"body at the cap":   {signed(destination, binary), binary, 200, binary},
		"body past the cap": {signed(destination, "abc"), "abc", 413, "body is larger than 2 bytes\n"},
		"empty body":        {signed(destination, ""), "", 200, ""},
		"changed body":      {signed(destination, "a"), "b", 401, "body differs from the one signed\n"},
		"no signature":      {"", "", 401, "request has no Upstash-Signature header\n"},
		"other path":        {signed("https://example.com/a", ""), "", 401, "signature is for another URL\n"},
		"host from headers": {signed("https://other.example"+target, ""), "", 401, "signature is for another URL\n"},
		"expired":           {sign(t, keys.Current, destination, "", time.Now().Add(-time.Hour)), "", 401, "signature has expired\n"},
	}
	for name, test := range tests {
		response := post(t, handler, target, test.signature, strings.NewReader(test.body))
		assert.Equal(t, test.status, response.Code, name)
		assert.Equal(t, test.answer, response.Body.String(), name)
	}

	broken := iotest.ErrReader(io.ErrUnexpectedEOF)
	assert.Equal(t, 400, post(t, handler, target, signed(destination, ""), broken).Code)
	assert.Equal(t, 401, post(t, handler, target, "", broken).Code, "an unsigned body is never read")
}

func TestMiddlewareCapsBodiesByDefault(t *testing.T) {
	t.Parallel()
	handler := protect(t, signing.Config{Keys: keys, BaseURL: signing.AnyURL})
	body := strings.Repeat("x", signing.DefaultMaxBodyBytes+1)
	response := post(t, handler, "/", sign(t, keys.Current, destination, body, time.Now()), strings.NewReader(body))
	assert.Equal(t, 413, response.Code)
}

func TestMiddlewareBehindProxyAndRouter(t *testing.T) {
	t.Parallel()
	handler := http.StripPrefix("/hooks", protect(t, signing.Config{
		Keys:    signing.Keys{Current: keys.Current + "\r\n"},
		BaseURL: " https://example.com/app/\n",
	}))
	signature := sign(t, keys.Current, "https://example.com/app/hooks/paid", "", time.Now())
	assert.Equal(t, 200, post(t, handler, "/hooks/paid", signature, nil).Code)
	assert.Equal(t, 401, post(t, handler, "/hooks/refunded", signature, nil).Code)
}

func TestMiddlewareRefusesBadConfig(t *testing.T) {
	t.Parallel()
	for _, baseURL := range []string{"", "/", "example.com", "ftp://example.com", "https://example.com?x=1"} {
		_, err := signing.Middleware(signing.Config{Keys: keys, BaseURL: baseURL})
		require.ErrorContains(t, err, "BaseURL", baseURL)
	}
	_, err := signing.Middleware(signing.Config{BaseURL: "https://example.com"})
	require.ErrorIs(t, err, signing.ErrShortKey)
	_, err = signing.Middleware(signing.Config{Keys: keys, BaseURL: signing.AnyURL, MaxBodyBytes: -1})
	require.ErrorContains(t, err, "MaxBodyBytes")
}
