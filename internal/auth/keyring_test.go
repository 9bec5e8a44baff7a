package auth_test

import (
	"bytes"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"log/slog"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/duepost/duepost/internal/auth"
)

const (
	secret      = "first-secret-0123456789abcdefghi"
	otherSecret = "other+secret/0123456789abcdefg=="
)

func parseOne(t *testing.T, entry string) *auth.Token {
	t.Helper()
	ring, err := auth.ParseTokens(entry)
	require.NoError(t, err)
	require.Len(t, ring.Tokens(), 1)
	return ring.Tokens()[0]
}

func TestLookupFindsOnlyTheExactSecret(t *testing.T) {
	t.Parallel()
	var ring auth.Keyring
	_, found := ring.Lookup("")
	assert.False(t, found)
	require.NoError(t, ring.UnmarshalText([]byte(" shop : "+secret+" ,\n blog:"+otherSecret+", shop:"+secret+"2,")))

	assert.Equal(t, []string{"blog", "shop"}, ring.Apps())
	for presented, app := range map[string]string{secret: "shop", otherSecret: "blog", secret + "2": "shop"} {
		token, found := ring.Lookup(presented)
		require.True(t, found)
		assert.Equal(t, app, token.App)
	}
	for _, presented := range []string{"", secret[1:], strings.ToUpper(secret), "shop:" + secret, strings.Repeat(secret, 99)} {
		_, found := ring.Lookup(presented)
		assert.False(t, found, presented)
	}
}

func TestScopes(t *testing.T) {
	t.Parallel()
	for suffix, want := range map[string]auth.Scope{
		"":                 auth.Publish | auth.Read | auth.Manage | auth.KV | auth.Queues | auth.Webhooks,
		":webhooks":        auth.Webhooks,
		":Queues":          auth.Queues,
		":KV":              auth.KV,
		":manage":          auth.Manage,
		": Read + PUBLISH": auth.Publish | auth.Read,
		":hook=orders":     auth.Hook,
	} {
		token := parseOne(t, "shop:"+secret+suffix)
		for _, scope := range []auth.Scope{auth.Publish, auth.Read, auth.Manage, auth.Hook, auth.KV, auth.Queues, auth.Webhooks} {
			assert.Equal(t, want&scope != 0, token.Can(scope), "%q can %s", suffix, scope)
		}
	}
	assert.Equal(t, "Orders", parseOne(t, "shop:"+secret+":HOOK = Orders").HookGroup)
	assert.Equal(t, "publish+manage", (auth.Manage | auth.Publish).String())

	reader := parseOne(t, "shop:"+secret+":read")
	assert.False(t, reader.Can(auth.Read|auth.Manage))
	assert.False(t, reader.Can(0))
}

func TestBadEntriesAreNamedWithoutTheirSecret(t *testing.T) {
	t.Parallel()
	for entry, want := range map[string]string{
		secret:                                 "write app:secret",
		secret + ":shop":                       "32 to 1024 characters, not 4",
		"shop:" + secret[:31]:                  "not 31",
		"shop:" + strings.Repeat(secret, 33):   "not 1056",
		":" + secret:                           "app's name",
		"{shop}:" + secret:                     "app's name",
		strings.Repeat("a", 65) + ":" + secret: "app's name",
		"shop:" + otherSecret:                  "same secret as entry 1",
		"shop:" + secret + "\nnews:" + secret:  "line break",
		"shop:" + secret + ":write":            `unknown scope "write"; the scopes are publish, read, manage, kv, queues, webhooks, metrics, hook=`,
		"shop:" + secret + ":":                 `unknown scope ""`,
		"shop:" + secret + ":" + secret:        "unknown scope",
		"shop:" + secret + ":read=all":         "takes no value",
		"shop:" + secret + ":hook":             "write hook=<URL group>",
		"shop:" + secret + ":hook=a/b":         "write hook=<URL group>",
		"shop:" + secret + ":read+hook=a":      "cannot be combined",
		"shop:" + secret + ":hook=a+hook=b":    "cannot be combined",
	} {
		_, err := auth.ParseTokens("blog:" + otherSecret + "," + entry)
		require.ErrorContains(t, err, want, entry)
		assert.ErrorContains(t, err, "entry 2: ")
		assert.NotContains(t, err.Error(), "0123456789")
	}
}

func TestTheNumberOfTokensIsLimited(t *testing.T) {
	t.Parallel()
	var text strings.Builder
	for i := range auth.MaxTokens {
		fmt.Fprintf(&text, "shop:%032d,", i)
	}
	_, err := auth.ParseTokens(text.String())
	require.NoError(t, err)
	_, err = auth.ParseTokens(text.String() + "shop:" + secret)
	assert.ErrorContains(t, err, "at most 10000")
}

func TestIDFollowsTheSecretAlone(t *testing.T) {
	t.Parallel()
	id := parseOne(t, "shop:"+secret).ID()
	assert.Regexp(t, `^[0-9a-f]{12}$`, id)
	assert.Equal(t, id, parseOne(t, "blog:"+secret+":read").ID())
	assert.NotEqual(t, id, parseOne(t, "shop:"+otherSecret).ID())
}

func TestPrintingShowsNoSecret(t *testing.T) {
	t.Parallel()
	ring, err := auth.ParseTokens("shop:" + secret)
	require.NoError(t, err)
	token := ring.Tokens()[0]

	var out bytes.Buffer
	for _, value := range []any{token, *token, ring} {
		fmt.Fprintf(&out, "%v %+[1]v %#[1]v %[1]s %[1]q", value)
		slog.New(slog.NewTextHandler(&out, nil)).Info("", "value", value)
		slog.New(slog.NewJSONHandler(&out, nil)).Info("", "value", value)
	}
	assert.Contains(t, out.String(), "shop/"+token.ID())
	assert.NotContains(t, out.String(), secret)
}

func TestGeneratedSecretsNameTheirAppAndSuitAURL(t *testing.T) {
	t.Parallel()
	rapid.Check(t, func(t *rapid.T) {
		app := rapid.StringMatching(`[A-Za-z0-9._-]{1,64}`).Draw(t, "app")
		generated := auth.GenerateSecret(app)
		assert.False(t, strings.ContainsAny(generated, "+/"), generated)

		decoded, err := base64.StdEncoding.DecodeString(generated)
		require.NoError(t, err)
		var fields map[string]string
		require.NoError(t, json.Unmarshal(decoded, &fields))
		assert.Equal(t, app, fields["UserID"])
		assert.GreaterOrEqual(t, len(fields["Password"]), 26)

		_, err = auth.ParseTokens(app + ":" + generated + "," + app + ":" + auth.GenerateSecret(app))
		assert.NoError(t, err)
	})
}

func FuzzParseTokens(f *testing.F) {
	for _, seed := range []string{
		"", ",:,", secret, "shop:" + secret, "shop:" + secret + ":hook=orders",
		"shop:" + secret + ":Read + publish, blog:" + otherSecret, "shop:" + secret + ":hook=a+read",
		"shop:" + secret + ":commands=set+GET+prefix=a:b=",
	} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		ring, err := auth.ParseTokens(text)
		if err != nil {
			assert.NotContains(t, err.Error(), secret)
			assert.Empty(t, ring.Tokens())
		}
		for _, token := range ring.Tokens() {
			found, _ := ring.Lookup(token.Secret())
			assert.Same(t, token, found)

			entry := fmt.Sprintf("%s:%s:%s", token.App, token.Secret(), strings.Join(token.ScopeNames(), "+"))
			assert.Equal(t, token, parseOne(t, entry))
		}
	})
}

func BenchmarkLookup(b *testing.B) {
	generated := auth.GenerateSecret("shop")
	ring, err := auth.ParseTokens("shop:" + generated)
	require.NoError(b, err)
	b.ReportAllocs()
	for b.Loop() {
		ring.Lookup(generated)
	}
}
