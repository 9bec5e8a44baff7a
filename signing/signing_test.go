package signing_test

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/base64"
	"encoding/json"
	"strings"
	"testing"
	"time"

	"github.com/golang-jwt/jwt/v5"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/duepost/duepost/signing"
)

const (
	destination   = "https://example.com/a%2Fb+c//d?x=1%262&x=0"
	emptyBodyHash = "47DEQpj8HBSa-_TImW-5JCeuQeRkm5NMpJWZG3hSuFU="
)

var (
	keys = signing.Keys{Current: signing.NewKey(), Next: signing.NewKey()}
	now  = time.Unix(1_800_000_000, 0)
)

func sign(t require.TestingT, key, url, body string, at time.Time) string {
	signature, err := signing.Sign(key, url, []byte(body), at)
	require.NoError(t, err)
	return signature
}

func TestSignatureFormat(t *testing.T) {
	t.Parallel()
	signature := sign(t, keys.Current, destination, "", now)
	parts := strings.Split(signature, ".")
	require.Len(t, parts, 3)
	decode := func(part string) []byte {
		decoded, err := base64.RawURLEncoding.DecodeString(part)
		require.NoError(t, err)
		return decoded
	}

	assert.JSONEq(t, `{"alg":"HS256","typ":"JWT"}`, string(decode(parts[0])))

	var claims map[string]any
	require.NoError(t, json.Unmarshal(decode(parts[1]), &claims))
	assert.Regexp(t, `^jwt_\w{20,}$`, claims["jti"])
	delete(claims, "jti")
	assert.Equal(t, map[string]any{
		"iss": "Upstash", "sub": destination, "body": emptyBodyHash,
		"nbf": 0.0, "iat": 1_799_999_995.0, "exp": 1_800_000_295.0,
	}, claims)

	mac := hmac.New(sha256.New, []byte(keys.Current))
	mac.Write([]byte(parts[0] + "." + parts[1]))
	assert.Equal(t, mac.Sum(nil), decode(parts[2]))

	assert.NotEqual(t, signature, sign(t, keys.Current, destination, "", now), "each signature has its own id")
}

func TestKeys(t *testing.T) {
	t.Parallel()
	assert.Regexp(t, `^sig_\w{52,}$`, keys.Current)
	assert.NotEqual(t, keys.Current, keys.Next)
	for _, key := range []string{"", strings.Repeat("k", signing.MinKeyBytes-1)} {
		_, err := signing.Sign(key, destination, nil, now)
		require.ErrorIs(t, err, signing.ErrShortKey)
	}
}

func TestVerify(t *testing.T) {
	t.Parallel()
	valid := sign(t, keys.Current, destination, "", now)
	expiry := now.Add(295*time.Second + signing.Leeway)
	// craft makes a token as another signer might, with one claim set or removed.
	craft := func(method jwt.SigningMethod, key any, claim string, value any) string {
		claims := jwt.MapClaims{"iss": "Upstash", "sub": destination, "exp": now.Unix() + 60, "body": emptyBodyHash}
		if claims[claim] = value; value == nil {
			delete(claims, claim)
		}
		token, err := jwt.NewWithClaims(method, claims).SignedString(key)
		require.NoError(t, err)
		return token
	}
	hs256, current := jwt.SigningMethodHS256, []byte(keys.Current)
	emptyKeyToken := craft(hs256, []byte{}, "", nil)

	tests := map[string]struct{ got, want error }{
		"current key":       {signing.Verify(keys, valid, destination, nil, now), nil},
		"next key":          {signing.Verify(keys, sign(t, keys.Next, destination, "", now), destination, nil, now), nil},
		"only one key":      {signing.Verify(signing.Keys{Next: keys.Current}, valid, destination, nil, now), nil},
		"other key":         {signing.Verify(signing.Keys{Current: keys.Next}, valid, destination, nil, now), signing.ErrWrongKey},
		"no keys":           {signing.Verify(signing.Keys{}, emptyKeyToken, destination, nil, now), signing.ErrShortKey},
		"empty next key":    {signing.Verify(signing.Keys{Current: keys.Current}, emptyKeyToken, destination, nil, now), signing.ErrWrongKey},
		"any URL":           {signing.Verify(keys, valid, signing.AnyURL, nil, now), nil},
		"changed body":      {signing.Verify(keys, valid, destination, []byte(" "), now), signing.ErrBodyChanged},
		"within the leeway": {signing.Verify(keys, valid, destination, nil, expiry.Add(-time.Second)), nil},
		"expired":           {signing.Verify(keys, valid, destination, nil, expiry), signing.ErrExpired},
	}
	for name, test := range tests {
		assert.ErrorIs(t, test.got, test.want, name) //nolint:testifylint // Every case is reported.
	}

	tokens := map[string]struct {
		signature string
		want      error
	}{
		"missing":        {" ", signing.ErrMissingSignature},
		"spaces around":  {" " + valid + "\r\n", nil},
		"not a JWT":      {"hello", signing.ErrInvalidSignature},
		"too long":       {craft(hs256, current, "jti", strings.Repeat("x", signing.MaxSignatureBytes)), signing.ErrInvalidSignature},
		"HS512":          {craft(jwt.SigningMethodHS512, current, "", nil), signing.ErrInvalidSignature},
		"unsigned":       {craft(jwt.SigningMethodNone, jwt.UnsafeAllowNoneSignatureType, "", nil), signing.ErrInvalidSignature},
		"no expiry":      {craft(hs256, current, "exp", nil), signing.ErrInvalidSignature},
		"other issuer":   {craft(hs256, current, "iss", "other"), signing.ErrInvalidSignature},
		"nbf just ahead": {craft(hs256, current, "nbf", now.Unix()+1), nil},
		"empty audience": {craft(hs256, current, "aud", ""), nil},
		"unpadded hash":  {craft(hs256, current, "body", strings.TrimRight(emptyBodyHash, "=")), nil},
		"no hash":        {craft(hs256, current, "body", nil), signing.ErrBodyChanged},
		"no subject":     {craft(hs256, current, "sub", nil), signing.ErrWrongURL},
	}
	for name, test := range tokens {
		assert.ErrorIs(t, signing.Verify(keys, test.signature, destination, nil, now), test.want, name)
	}
}

func TestVerifyComparesURLs(t *testing.T) {
	t.Parallel()
	tests := []struct {
		signed, expected string
		want             error
	}{
		{"https://Example.com:443", "https://example.com/", nil},
		{"https://user:secret@example.com/a#b", "https://example.com/a", nil},
		{"https://example.com/a", "", signing.ErrWrongURL},
		{"https://example.com/a", "http://example.com/a", signing.ErrWrongURL},
		{"https://example.com/a", "https://example.org/a", signing.ErrWrongURL},
		{"https://example.com/a", "https://example.com:80/a", signing.ErrWrongURL},
		{"https://example.com/a", "https://example.com/A", signing.ErrWrongURL},
		{"https://example.com/a%2Fb", "https://example.com/a/b", signing.ErrWrongURL},
		{"https://example.com/a?x=1", "https://example.com/a?x=2", signing.ErrWrongURL},
	}
	for _, test := range tests {
		err := signing.Verify(keys, sign(t, keys.Current, test.signed, "", now), test.expected, nil, now)
		assert.ErrorIs(t, err, test.want, "%s at %s", test.signed, test.expected)
	}
}

func TestOnlyTheSignedBytesVerify(t *testing.T) {
	t.Parallel()
	rapid.Check(t, func(t *rapid.T) {
		body := rapid.SliceOfN(rapid.Byte(), 1, 200).Draw(t, "body")
		signature := sign(t, keys.Current, destination, string(body), now)
		require.NoError(t, signing.Verify(keys, signature, destination, body, now))

		body[rapid.IntRange(0, len(body)-1).Draw(t, "index")] ^= rapid.ByteMin(1).Draw(t, "bits")
		require.ErrorIs(t, signing.Verify(keys, signature, destination, body, now), signing.ErrBodyChanged)
	})
}

func TestEachSignatureIsMadeWithItsOwnKey(t *testing.T) {
	t.Parallel()
	rapid.Check(t, func(t *rapid.T) {
		for _, key := range rapid.SliceOf(rapid.SampledFrom([]string{keys.Current, keys.Next})).Draw(t, "keys") {
			require.NoError(t, signing.Verify(signing.Keys{Current: key, Next: key}, sign(t, key, destination, "", now), destination, nil, now))
		}
	})
}

func BenchmarkSign(b *testing.B) {
	body := make([]byte, 256)
	for b.Loop() {
		if _, err := signing.Sign(keys.Current, destination, body, now); err != nil {
			b.Fatal(err)
		}
	}
}
