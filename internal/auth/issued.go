package auth

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"strings"
)

// Why an issued token has stopped working.
var (
	ErrRevoked = errors.New("this token has been revoked")
	ErrExpired = errors.New("this token has expired")
)

// generatedPrefix begins every secret that GenerateSecret makes.
const generatedPrefix = "eyJVc2VySUQi"

// Hash is all that is kept of an issued token's secret. Tokens are looked up by it,
// so that the time a lookup takes says nothing of a secret.
type Hash [sha256.Size]byte

// HashOf returns a secret's hash.
func HashOf(secret string) Hash {
	var onStack [256]byte
	return sha256.Sum256(append(onStack[:0], secret...))
}

// ID returns the ID of the token that has the hash.
func (h Hash) ID() string {
	return hex.EncodeToString(h[:6])
}

// LooksGenerated reports whether GenerateSecret may have made secret.
func LooksGenerated(secret string) bool {
	return strings.HasPrefix(secret, generatedPrefix)
}

// Issued returns a token whose secret was generated and is known only by its hash,
// and the function that revokes it.
func Issued(t Token, hash Hash) (_ *Token, revoke func()) {
	t.id, t.hash = hash.ID(), hash
	lifetime, end := context.WithCancelCause(context.Background())
	stopTimer := func() {}
	if !t.ExpiresAt.IsZero() {
		lifetime, stopTimer = context.WithDeadlineCause(lifetime, t.ExpiresAt, ErrExpired)
	}
	t.lifetime = lifetime
	return &t, func() { end(ErrRevoked); stopTimer() }
}

// PortalToken returns a token that has no scope, for a customer whose secret has been
// checked. All of a customer's have one ID, so that the audit log folds them together.
func PortalToken(app, customerID, secret string) *Token {
	return &Token{App: app, Name: "portal " + customerID, ForPortal: true, id: HashOf(customerID).ID(), hash: HashOf(secret), secret: &secret}
}

// Hash returns the hash of the token's secret.
func (t *Token) Hash() Hash { return t.hash }

// Lifetime ends when the token stops working, with ErrRevoked or ErrExpired as its cause.
func (t *Token) Lifetime() context.Context {
	if t.lifetime == nil {
		return context.Background()
	}
	return t.lifetime
}

// IsIn reports whether text holds the token's secret, with or without its padding.
func (t *Token) IsIn(text string) bool {
	if t.secret != nil {
		return strings.Contains(text, strings.TrimRight(*t.secret, "="))
	}
	if !strings.Contains(text, generatedPrefix) {
		return false
	}
	// All of an app's generated secrets are as long as each other.
	sample := GenerateSecret(t.App)
	length := len(strings.TrimRight(sample, "="))
	for ; len(text) >= length; text = text[1:] {
		if LooksGenerated(text) && HashOf(text[:length]+sample[length:]) == t.hash {
			return true
		}
	}
	return false
}
