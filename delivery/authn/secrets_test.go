package authn

import (
	"encoding/base64"
	"math/rand/v2"
	"net/http"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/duepost/duepost/delivery/outbound"
)

func echoOf(secret, body string) string {
	var s secrets
	s.add(secret)
	result := outbound.Result{Status: http.StatusOK, Body: []byte(body), IsWhole: true}
	s.hideIn(&result)
	return string(result.Body)
}

func TestASecretIsHiddenAnywhereInBase64(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	text := func(length int) string {
		letters := make([]byte, length)
		for i := range letters {
			letters[i] = byte('!' + random.IntN('~'-'!'+1))
		}
		return string(letters)
	}
	for range 200 {
		before, secret, after := text(random.IntN(7)), text(MinSecret+random.IntN(30)), text(random.IntN(7))
		for _, encoding := range []*base64.Encoding{base64.RawStdEncoding, base64.RawURLEncoding} {
			encode := func(text string) string { return encoding.EncodeToString([]byte(text)) }
			echo := echoOf(secret, encode(before+secret+after))
			require.Contains(t, echo, "REDACTED", secret)
			require.LessOrEqual(t, len(echo), len(encode(before)+"REDACTED"+encode(after))+2, "at most a character at each end is left of %s", secret)

			other := encode(before + text(len(secret)) + after)
			require.Equal(t, other, echoOf(secret, other))
		}
	}
}

func TestBasicAuthenticationIsHiddenOnceDecoded(t *testing.T) {
	basic := func(pair string) string { return "Basic " + base64.StdEncoding.EncodeToString([]byte(pair)) }

	assert.Equal(t, "billing has no password REDACTED", echoOf(basic("billing:hunter2"), "billing has no password hunter2"))
	assert.Equal(t, "unknown key REDACTED", echoOf(basic("key-12345:"), "unknown key key-12345"))
	assert.Equal(t, "sent REDACTED", echoOf("key-12345", "sent "+base64.StdEncoding.EncodeToString([]byte("key-12345"))))
}
