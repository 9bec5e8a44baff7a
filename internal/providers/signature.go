package providers

import (
	"crypto/hmac"
	"crypto/sha1"
	"crypto/sha256"
	"crypto/sha512"
	"encoding/base64"
	"encoding/hex"
	"hash"
	"strconv"
	"strings"
	"time"
)

const (
	// Tolerance is how far a signed time may be from now, either way.
	Tolerance = 5 * time.Minute
	// MaxSignatures limits the signatures in one request.
	MaxSignatures = 16
)

var (
	hashes   = map[string]func() hash.Hash{"sha1": sha1.New, "sha256": sha256.New, "sha512": sha512.New}
	decoders = map[string]func(string) ([]byte, error){"hex": hex.DecodeString, "base64": decodeBase64}
)

func decodeBase64(text string) ([]byte, error) {
	return base64.RawStdEncoding.Strict().DecodeString(strings.TrimRight(text, "="))
}

// verify returns the secret under which the header holds the signature of the parts.
func (h HMAC) verify(c *call, parts ...[]byte) (string, error) {
	value, err := c.required(h.Header)
	if err != nil {
		return "", err
	}
	return h.verifyAny(c, []string{value}, parts...)
}

// verifyAny is verify for a header of several entries. It skips those without
// the prefix, and hashes the parts once for each secret, however many there are.
func (h HMAC) verifyAny(c *call, entries []string, parts ...[]byte) (string, error) {
	var signatures [][]byte
	for _, entry := range entries {
		text, ok := strings.CutPrefix(strings.TrimSpace(entry), h.Prefix)
		if signature, err := decoders[h.Encoding](strings.TrimSpace(text)); ok && err == nil {
			signatures = append(signatures, signature)
		}
		if len(signatures) > MaxSignatures {
			return "", unauthorized("the %s header has more than %d signatures", h.Header, MaxSignatures)
		}
	}
	if len(signatures) == 0 {
		return "", unauthorized("the %s header has no signature of the form %s<%s>", h.Header, h.Prefix, h.Encoding)
	}
	for _, secret := range c.settings.Secrets {
		key, err := c.provider.keyOf(secret)
		if err != nil {
			continue
		}
		expected := sign(h.Algorithm, key, parts...)
		for _, signature := range signatures {
			if hmac.Equal(signature, expected) {
				return secret, nil
			}
		}
	}
	return "", unauthorized("the signature in %s matches none of the source's secrets: check that the sender has the same secret", h.Header)
}

func sign(algorithm string, key []byte, parts ...[]byte) []byte {
	mac := hmac.New(hashes[algorithm], key)
	for _, part := range parts {
		mac.Write(part)
	}
	return mac.Sum(nil)
}

// checkTime judges a time whose signature has been verified, so that only a genuine request is called stale.
func (c *call) checkTime(timestamp string) error {
	seconds, err := strconv.ParseUint(timestamp, 10, 33)
	if err != nil {
		return unauthorized("the signature's timestamp is not a time in Unix seconds")
	}
	age := time.Duration(c.now.Unix()-int64(seconds)) * time.Second
	switch {
	case age > Tolerance:
		return unauthorized("the signature is right but stale: its timestamp is %s old, and %s is allowed; check this server's clock", age, Tolerance)
	case age < -Tolerance:
		return unauthorized("the signature is right but its timestamp is %s in the future, and %s is allowed; check this server's clock", -age, Tolerance)
	}
	return nil
}

// sameText compares in a time that shows neither text's content nor the other's length.
func sameText(a, b string) bool {
	hashA, hashB := sha256.Sum256([]byte(a)), sha256.Sum256([]byte(b))
	return hmac.Equal(hashA[:], hashB[:])
}
