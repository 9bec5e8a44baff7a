// Package auth knows which app a secret belongs to and what it may do.
package auth

import (
	"context"
	"crypto/rand"
	"encoding/base64"
	"errors"
	"fmt"
	"regexp"
	"strings"
	"time"
	"unicode"
)

// Bounds on the length of a secret.
const (
	MinSecretLength = 32
	MaxSecretLength = 1024
)

// Token says who a caller is and what it may do. Printing or logging it shows no secret.
type Token struct {
	// App is empty for ADMIN_TOKEN.
	App string
	// Name is what the audit log calls it.
	Name   string
	Scopes Scope
	// HookGroup is the URL group of a token with the Hook scope.
	HookGroup string
	// Narrowing is zero unless the token has the Narrowed scope.
	Narrowing Narrowing
	// ExpiresAt is zero for a token that does not expire.
	ExpiresAt time.Time
	// FromEnvironment means that it is ADMIN_TOKEN or an entry of HTTP_TOKENS.
	FromEnvironment bool
	// ForPortal means that one of the app's customers holds it.
	ForPortal bool

	id       string
	hash     Hash
	lifetime context.Context
	secret   *string // a pointer, so that fmt prints an address whatever the verb
}

// Can reports whether the token has every scope in scope.
func (t *Token) Can(scope Scope) bool {
	return scope != 0 && t.Scopes&scope == scope
}

// ID returns a short, stable name for the token that is safe to show.
func (t *Token) ID() string { return t.id }

// Secret returns what a client presents. Only a token from the environment knows it.
func (t *Token) Secret() string { return *t.secret }

// String returns the token's app and ID.
func (t *Token) String() string { return t.App + "/" + t.id }

// GenerateSecret returns a new random secret for app, in the form from which
// the Workflow SDK reads the user id. If app passes CheckApp the secret holds
// no + or /: from ASCII, base64 makes those only of >, ?, ~ and DEL.
func GenerateSecret(app string) string {
	return base64.StdEncoding.EncodeToString(fmt.Appendf(nil, `{"UserID":%q,"Password":%q}`, app, rand.Text()))
}

// appPattern leaves out whatever would end a Redis hash tag or match in a key pattern.
var appPattern = regexp.MustCompile(`^[A-Za-z0-9._-]{1,64}$`)

// CheckApp validates an app's name. The error does not quote it, since it may
// be a secret written in the wrong place.
func CheckApp(name string) error {
	if !appPattern.MatchString(name) {
		return errors.New("an app's name must be 1 to 64 letters, digits, dots, hyphens or underscores")
	}
	return nil
}

// parseToken reads "app:secret[:scopes]".
func parseToken(entry string) (*Token, error) {
	app, rest, hasSecret := strings.Cut(entry, ":")
	if !hasSecret {
		return nil, errors.New("write app:secret or app:secret:scope+scope")
	}
	secret, scopes, hasScopes := strings.Cut(rest, ":")
	app, secret = strings.TrimSpace(app), strings.TrimSpace(secret)
	if err := CheckApp(app); err != nil {
		return nil, err
	}
	if err := checkSecret(secret); err != nil {
		return nil, err
	}

	token := fromEnvironment(secret)
	token.App, token.Name, token.Scopes = app, "HTTP_TOKENS "+token.id, defaultScopes
	if hasScopes {
		if err := token.setScopes(scopes); err != nil {
			return nil, err
		}
	}
	return token, nil
}

func fromEnvironment(secret string) *Token {
	hash := HashOf(secret)
	return &Token{FromEnvironment: true, id: hash.ID(), hash: hash, secret: &secret}
}

// AdminToken is the setting ADMIN_TOKEN. Its Token is nil if that is not set.
type AdminToken struct {
	Token *Token
}

// UnmarshalText reads the secret. An error never quotes it.
func (a *AdminToken) UnmarshalText(text []byte) error {
	secret := strings.TrimSpace(string(text))
	switch {
	case secret == "":
		a.Token = nil
	case len(secret) < MinSecretLength || len(secret) > MaxSecretLength:
		return fmt.Errorf("must have %d to %d characters, not %d", MinSecretLength, MaxSecretLength, len(secret))
	case strings.ContainsFunc(secret, unicode.IsControl) || strings.Contains(secret, ":"):
		return errors.New("must be a secret alone, with no app, colon or line break")
	default:
		a.Token = fromEnvironment(secret)
		a.Token.Name, a.Token.Scopes = "ADMIN_TOKEN", Admin
	}
	return nil
}

func checkSecret(secret string) error {
	if len(secret) < MinSecretLength || len(secret) > MaxSecretLength {
		return fmt.Errorf("the secret after the app's name must have %d to %d characters, not %d",
			MinSecretLength, MaxSecretLength, len(secret))
	}
	if strings.ContainsFunc(secret, unicode.IsControl) {
		return errors.New("the secret holds a line break or another control character; separate entries with commas")
	}
	return nil
}
