package auth

import (
	"fmt"
	"slices"
	"strings"
)

// MaxTokens is the most tokens a Keyring holds.
const MaxTokens = 10_000

// Keyring is a fixed set of tokens, safe for concurrent use. The zero value
// is empty.
type Keyring struct {
	tokens []*Token
	byHash map[Hash]*Token
}

// ParseTokens reads comma-separated "app:secret[:scope+scope]" entries. An
// error gives the entry's position and never quotes a secret.
func ParseTokens(text string) (Keyring, error) {
	ring := Keyring{byHash: map[Hash]*Token{}}
	for entry := range strings.SplitSeq(text, ",") {
		if strings.TrimSpace(entry) == "" {
			continue
		}
		if err := ring.add(entry); err != nil {
			return Keyring{}, fmt.Errorf("entry %d: %w", len(ring.tokens)+1, err)
		}
	}
	return ring, nil
}

func (k *Keyring) add(entry string) error {
	if len(k.tokens) == MaxTokens {
		return fmt.Errorf("there can be at most %d tokens", MaxTokens)
	}
	token, err := parseToken(entry)
	if err != nil {
		return err
	}
	if earlier, taken := k.byHash[token.hash]; taken {
		return fmt.Errorf("has the same secret as entry %d", slices.Index(k.tokens, earlier)+1)
	}
	k.byHash[token.hash] = token
	k.tokens = append(k.tokens, token)
	return nil
}

// UnmarshalText replaces the keyring with what ParseTokens makes of text.
func (k *Keyring) UnmarshalText(text []byte) (err error) {
	*k, err = ParseTokens(string(text))
	return err
}

// Lookup returns the token that has secret.
func (k Keyring) Lookup(secret string) (*Token, bool) {
	token, found := k.byHash[HashOf(secret)]
	return token, found
}

// Tokens returns the tokens in the order they were written.
func (k Keyring) Tokens() []*Token { return slices.Clone(k.tokens) }

// Preferring returns the first token that has all of scopes, or else the first of
// all. The keyring must not be empty.
func (k Keyring) Preferring(scopes Scope) *Token {
	return k.tokens[max(0, slices.IndexFunc(k.tokens, func(t *Token) bool { return t.Can(scopes) }))]
}

// Apps returns the sorted names of the apps that have a token.
func (k Keyring) Apps() []string {
	apps := make([]string, len(k.tokens))
	for i, token := range k.tokens {
		apps[i] = token.App
	}
	slices.Sort(apps)
	return slices.Compact(apps)
}
