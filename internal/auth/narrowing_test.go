package auth_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/duepost/duepost/internal/auth"
)

func TestANarrowedTokenHasNoOtherScope(t *testing.T) {
	t.Parallel()
	for scopes, want := range map[string]auth.Narrowing{
		"prefix=@upstash/ratelimit:":               {Prefix: "@upstash/ratelimit:"},
		"kv + Commands = set + Get + set":          {Commands: []string{"GET", "SET"}},
		"commands=get+prefix=A:b=:+commands=hmset": {Commands: []string{"GET", "HMSET"}, Prefix: "A:b=:"},
	} {
		token := parseOne(t, "shop:"+secret+":"+scopes)
		assert.Equal(t, auth.Narrowed, token.Scopes, scopes)
		assert.Equal(t, want, token.Narrowing)

		stored, err := auth.ParseScopes(token.ScopeNames())
		require.NoError(t, err)
		assert.Equal(t, auth.Token{Scopes: auth.Narrowed, Narrowing: want}, stored)
	}
}

func TestBadNarrowingsAreRefused(t *testing.T) {
	t.Parallel()
	for scopes, want := range map[string]string{
		"prefix=":                            "write prefix=",
		"kv+prefix":                          "write prefix=",
		"prefix=cart:*":                      "write prefix=",
		"prefix=a b":                         "write prefix=",
		"prefix=" + strings.Repeat("a", 257): "1 to 256 bytes",
		"prefix=a+prefix=b":                  "only one prefix",
		"prefix=a+get":                       `unknown scope "get"`,
		"commands=":                          "write commands=",
		"commands=get+":                      "write commands=",
		"commands=" + secret:                 "write commands=",
		"commands=get+read":                  "cannot be combined",
		"manage+prefix=a":                    "cannot be combined",
		"hook=g+prefix=a":                    "cannot be combined",
		"narrowed kv":                        "unknown scope",
	} {
		_, err := auth.ParseTokens("shop:" + secret + ":" + scopes)
		require.ErrorContains(t, err, want, scopes)
		assert.NotContains(t, err.Error(), "0123456789")
	}
}
