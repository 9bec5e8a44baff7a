package auth

import (
	"errors"
	"fmt"
	"regexp"
	"strings"

	"github.com/duepost/duepost/internal/message"
)

// Scope is a set of things a token may do.
type Scope uint16

const (
	// Publish allows sending messages.
	Publish Scope = 1 << iota
	// Read allows every read but those of signing keys and secrets.
	Read
	// Manage allows changing what is stored, and reading the signing keys.
	Manage
	// Hook allows publishing to the token's HookGroup and nowhere else.
	Hook
	// KV allows keys and values, the cache, limits and locks.
	KV
	// Queues allows pull queues and event topics.
	Queues
	// Metrics allows reading every app's metrics.
	Metrics
	// Admin allows managing apps and tokens, and reaches no app's data. Only ADMIN_TOKEN has it.
	Admin
	// Webhooks allows managing customers and their endpoints, and sending webhooks to them.
	Webhooks
	// Narrowed allows the Redis commands and keys of the token's Narrowing, and nothing else.
	// It stands in place of KV, so that a route refuses the token unless it names this scope.
	Narrowed
)

// defaultScopes are those of a token that lists none.
const defaultScopes = Publish | Read | Manage | KV | Queues | Webhooks

const validScopes = "publish, read, manage, kv, queues, webhooks, metrics, hook=<URL group>, commands=<Redis commands> and prefix=<start of keys>"

var scopeNames = map[Scope]string{Publish: "publish", Read: "read", Manage: "manage", Hook: "hook", KV: "kv", Queues: "queues", Webhooks: "webhooks", Metrics: "metrics", Admin: "admin", Narrowed: "narrowed kv"}

// String spells the set as HTTP_TOKENS does, such as "publish+read".
func (s Scope) String() string {
	var names []string
	for scope := Scope(1); scope != 0; scope <<= 1 {
		if s&scope != 0 {
			names = append(names, scopeNames[scope])
		}
	}
	return strings.Join(names, "+")
}

// ScopeNames spells the token's scopes as ParseScopes reads them.
func (t *Token) ScopeNames() []string {
	if t.Can(Hook) {
		return []string{"hook=" + t.HookGroup}
	}
	if t.Can(Narrowed) {
		return t.Narrowing.scopeNames()
	}
	return strings.Split(t.Scopes.String(), "+")
}

// scopeWord matches one of a list of scopes, whatever stands between them.
var scopeWord = regexp.MustCompile(`[^\s,+=]*\s*=\s*[^\s,+]*|[^\s,+]+`)

// ParseScopes returns a token that has nothing but the scopes that a person lists. An
// empty list means the default ones.
func ParseScopes(list []string) (token Token, err error) {
	if len(list) == 0 {
		return Token{Scopes: defaultScopes}, nil
	}
	words := scopeWord.FindAllString(strings.Join(list, ","), -1)
	if err = token.setScopes(strings.Join(words, "+")); errors.Is(err, errUnquotableScope) {
		err = errors.New("unknown scope; the scopes are " + validScopes)
	}
	return token, err
}

func (t *Token) setScopes(text string) (err error) {
	if narrowingWord.MatchString(text) {
		t.Scopes = Narrowed
		t.Narrowing, err = parseNarrowing(text)
	} else {
		t.Scopes, t.HookGroup, err = parseScopes(text)
	}
	return err
}

// parseScopes reads "scope+scope" or "hook=group".
func parseScopes(text string) (scopes Scope, hookGroup string, err error) {
	for word := range strings.SplitSeq(text, "+") {
		name, group, hasGroup := strings.Cut(word, "=")
		scope, err := scopeNamed(strings.TrimSpace(name))
		switch {
		case err != nil:
			return 0, "", err
		case scope != Hook && hasGroup:
			return 0, "", fmt.Errorf("the %s scope takes no value", scope)
		case scope == Hook && strings.Contains(text, "+"):
			return 0, "", errors.New("hook cannot be combined with another scope")
		case scope == Hook:
			hookGroup = strings.TrimSpace(group)
			if message.CheckName(hookGroup) != nil {
				return 0, "", fmt.Errorf("write hook=<URL group>, the name being 1 to %d letters, digits, dots, hyphens or underscores",
					message.MaxNameLength)
			}
		}
		scopes |= scope
	}
	return scopes, hookGroup, nil
}

// plainWord matches what is safe to quote: anything else that stands where a
// scope belongs may be a misplaced secret.
var plainWord = regexp.MustCompile(`^[A-Za-z _-]{0,20}$`)

var errUnquotableScope = errors.New("unknown scope after the second colon (a secret cannot hold one); the scopes are " + validScopes)

func scopeNamed(name string) (Scope, error) {
	for scope, known := range scopeNames {
		if strings.EqualFold(name, known) && scope != Admin && scope != Narrowed {
			return scope, nil
		}
	}
	if plainWord.MatchString(name) {
		return 0, fmt.Errorf("unknown scope %q; the scopes are %s", name, validScopes)
	}
	return 0, errUnquotableScope
}
