// Package signing signs the requests duepost delivers, and verifies them in
// the program that receives them.
//
// A signature is an HS256 JWT that binds a destination URL and the hash of a
// body for five minutes. The format is QStash's, so this package verifies
// requests from either service. Most receivers need only [Middleware].
package signing

import (
	"crypto/hmac"
	"crypto/rand"
	"crypto/sha256"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"hash"
	"sync"
	"time"
)

const (
	// Header is the request header that carries the signature.
	Header = "Upstash-Signature"

	// MinKeyBytes is the length of the shortest key that signs or verifies.
	MinKeyBytes = 16

	issuer   = "Upstash"
	lifetime = 5 * time.Minute

	// Some receivers refuse a token issued in their future, and allow no leeway.
	backdate = 5 * time.Second
)

// ErrShortKey means that a key is missing or shorter than [MinKeyBytes].
var ErrShortKey = fmt.Errorf("signing key is missing or shorter than %d bytes", MinKeyBytes)

var encodedHeader = base64.RawURLEncoding.EncodeToString([]byte(`{"alg":"HS256","typ":"JWT"}`))

// Keys are an app's two signing keys. Current signs; a rotation promotes Next,
// so a receiver that holds both keeps working across one rotation.
type Keys struct{ Current, Next string }

// NewKey returns a random signing key, longer than the 32 bytes that HS256 calls for.
func NewKey() string {
	return "sig_" + rand.Text() + rand.Text()
}

// claims are the token's payload. It has no "aud", which the Python SDK refuses.
type claims struct {
	Issuer    string `json:"iss"`
	URL       string `json:"sub"`
	ExpiresAt int64  `json:"exp"`
	NotBefore int64  `json:"nbf"`
	IssuedAt  int64  `json:"iat"`
	ID        string `json:"jti"`
	BodyHash  string `json:"body"`
}

// Sign returns the value of [Header] for a request that sends body to url at
// the time now. Each attempt needs its own signature.
func Sign(key, url string, body []byte, now time.Time) (string, error) {
	if len(key) < MinKeyBytes {
		return "", ErrShortKey
	}
	issued := now.Add(-backdate)
	payload, err := json.Marshal(claims{
		Issuer:    issuer,
		URL:       url,
		ExpiresAt: issued.Add(lifetime).Unix(),
		IssuedAt:  issued.Unix(),
		ID:        "jwt_" + rand.Text(),
		BodyHash:  hashOf(body),
	})
	if err != nil {
		return "", fmt.Errorf("encode claims: %w", err)
	}
	s := signers.Get().(*signer)
	defer signers.Put(s)
	return s.sign(key, payload), nil
}

// signer is reused, since keying an HMAC costs more than signing with it.
type signer struct {
	key   string
	mac   hash.Hash
	token []byte
	sum   [sha256.Size]byte
}

var signers = sync.Pool{New: func() any { return new(signer) }}

func (s *signer) sign(key string, payload []byte) string {
	if !hmac.Equal([]byte(s.key), []byte(key)) {
		s.key, s.mac = key, hmac.New(sha256.New, []byte(key))
	} else {
		s.mac.Reset()
	}
	s.token = append(s.token[:0], encodedHeader...)
	s.addPart(payload)
	s.mac.Write(s.token)
	s.addPart(s.mac.Sum(s.sum[:0]))
	return string(s.token)
}

func (s *signer) addPart(part []byte) {
	s.token = base64.RawURLEncoding.AppendEncode(append(s.token, '.'), part)
}

func hashOf(body []byte) string {
	sum := sha256.Sum256(body)
	return base64.URLEncoding.EncodeToString(sum[:])
}
