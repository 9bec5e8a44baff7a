package admin

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/duepost/duepost/internal/apps"
	"github.com/duepost/duepost/internal/auth"
	"github.com/duepost/duepost/internal/kv"
	"github.com/duepost/duepost/internal/message"
	"github.com/duepost/duepost/internal/redisx"
)

// Limits on tokens. One that has expired counts until it is revoked.
const (
	MaxTokens          = 100_000
	MaxTokensPerApp    = 500
	MaxTokenNameLength = 100
	MaxTokenLifetime   = 3650 * message.Day
)

// NewToken is what CreateToken takes, as a person types it.
type NewToken struct {
	Name string
	// Scopes are such as "read", "hook=orders" or "prefix=cart:". With none it gets those of an
	// entry of HTTP_TOKENS that lists none.
	Scopes []string
	// ExpiresIn is a duration such as 30d, or empty for a token that does not expire.
	ExpiresIn string
}

func (n NewToken) parse() (Token, error) {
	token := Token{Name: strings.Join(strings.Fields(n.Name), " "), CreatedAt: now()}
	if err := checkTokenName(token.Name); err != nil {
		return Token{}, apps.InvalidField("name", err)
	}
	scoped, err := auth.ParseScopes(n.Scopes)
	if err == nil {
		err = kv.CheckCommands(scoped.Narrowing.Commands)
	}
	if err != nil {
		return Token{}, apps.InvalidField("scopes", err)
	}
	token.Scopes = scoped.ScopeNames()
	if strings.TrimSpace(n.ExpiresIn) != "" {
		lifetime, err := message.ParsePositiveDuration(n.ExpiresIn, MaxTokenLifetime)
		if err != nil {
			return Token{}, apps.InvalidField("expiresIn", err)
		}
		token.ExpiresAt = token.CreatedAt.Add(lifetime)
	}
	return token, nil
}

func checkTokenName(name string) error {
	if name == "" || utf8.RuneCountInString(name) > MaxTokenNameLength {
		return fmt.Errorf("a token needs a name of 1 to %d characters", MaxTokenNameLength)
	}
	if !utf8.ValidString(name) || strings.ContainsFunc(name, unicode.IsControl) {
		return errors.New("a token's name must be text, with no control characters")
	}
	return nil
}

// CreateToken gives an app a token. Its secret is returned this once, and is not stored.
func CreateToken(ctx context.Context, caller *apps.Caller, appName string, wanted NewToken) (token Token, secret string, err error) {
	r, err := registryFor(caller)
	if err != nil {
		return Token{}, "", err
	}
	if token, err = wanted.parse(); err != nil {
		return Token{}, "", err
	}
	err = r.change(ctx, func(changed records) error {
		app, err := r.findToChange(appName)
		if err != nil {
			return err
		}
		if _, count := r.counts(); count >= MaxTokens || len(r.Tokens(app.Name)) >= MaxTokensPerApp {
			return fmt.Errorf("%w: an app may have %d tokens, and a server %d: revoke some that are expired or unused", redisx.ErrLimit, MaxTokensPerApp, MaxTokens)
		}
		for taken := true; taken; taken = r.entry(token.ID) != nil {
			secret = auth.GenerateSecret(app.Name)
			token.App, token.Hash = app.Name, auth.HashOf(secret)
			token.ID = token.Hash.ID()
		}
		changed.putToken(token)
		if !app.Registered {
			app.Registered, app.Incarnation = true, cmp.Or(app.Incarnation, rand.Text())
			changed.putApp(app)
		}
		return nil
	})
	if err == nil {
		err = caller.Store.AuditSecret(ctx, caller, token.App, "token.create", token.auditTarget())
	}
	if err != nil {
		audit(ctx, caller, token.App, "token.create", token.auditTarget(), &err) // it may exist, though nobody has its secret
		return Token{}, "", err
	}
	return token, secret, nil
}

// ListTokens returns an app's tokens: those of HTTP_TOKENS, and then the others, oldest first.
func ListTokens(ctx context.Context, caller *apps.Caller, appName string) ([]Token, error) {
	app, err := GetApp(ctx, caller, appName)
	if err != nil {
		return nil, err
	}
	r := Of(caller.Store)
	tokens := r.Tokens(app.Name)
	return tokens, r.readLastUse(ctx, tokens)
}

// RevokeToken ends a token, with its console sessions and its open waits.
func RevokeToken(ctx context.Context, caller *apps.Caller, appName, id string) (err error) {
	id = strings.ToLower(strings.TrimSpace(id))
	var revoked Token
	defer func() { audit(ctx, caller, revoked.App, auditTokenRevoke, revoked.auditTarget(), &err) }()
	r, err := registryFor(caller)
	if err != nil {
		return err
	}
	return r.change(ctx, func(changed records) error {
		app, err := r.find(appName)
		if err != nil {
			return err
		}
		switch e := r.entry(id); {
		case e == nil || e.App != app.Name:
			return &apps.NotFoundError{Kind: "token", Name: fmt.Sprintf("%.16s", id)} // it may be a secret, given by mistake
		case e.FromEnvironment:
			return apps.Errorf(apps.Conflict, "the token %s is set by the environment: take it out of HTTP_TOKENS and restart every node", id)
		}
		revoked = r.entry(id).Token
		changed.removeToken(id)
		return nil
	})
}
