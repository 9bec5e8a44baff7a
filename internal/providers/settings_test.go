package providers_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/duepost/duepost/internal/providers"
)

func TestNamed(t *testing.T) {
	provider, ok := providers.Named(" GitHub\n")
	assert.True(t, ok)
	assert.Equal(t, "github", provider.Name)
	_, ok = providers.Named("git")
	assert.False(t, ok)
}

func TestBadSettings(t *testing.T) {
	secrets := func(secrets ...string) providers.Settings { return providers.Settings{Secrets: secrets} }
	scheme := func(header, algorithm, encoding string) providers.Settings {
		return providers.Settings{Secrets: []string{secret}, HMAC: &providers.HMAC{Header: header, Algorithm: algorithm, Encoding: encoding}}
	}
	for _, c := range []struct {
		name     string
		settings providers.Settings
		cause    string
	}{
		{"stripe", secrets(), "at least one secret"},
		{"stripe", secrets(" \n"), "at least one secret"},
		{"stripe", secrets(slices.Repeat([]string{secret}, 6)...), "at most 5"},
		{"stripe", secrets(secret, strings.Repeat(secret, 50)), "secret 2 is longer than 1024"},
		{"stripe", secrets(secret + "\n" + otherSecret), "more than one line"},
		{"stripe", providers.Settings{Secrets: []string{secret}, VerifyToken: "a"}, "takes no verifyToken"},
		{"stripe", scheme("X", "sha1", "hex"), "takes no hmac"},
		{"standard-webhooks", secrets(secret + "!"), "must be base64"},
		{"standard-webhooks", secrets("whsec_"), "must be base64"},
		{"none", secrets(secret), "takes no secrets"},
		{"hmac", secrets(secret), "needs hmac"},
		{"hmac", scheme("X Y", "sha1", "hex"), "hmac.header"},
		{"hmac", scheme("X", "md5", "hex"), "hmac.algorithm"},
		{"hmac", scheme("X", "sha1", ""), "hmac.encoding"},
	} {
		provider, _ := providers.Named(c.name)
		err := provider.Check(c.settings)
		require.ErrorContains(t, err, c.cause)
		assert.NotContains(t, err.Error(), "c2VjcmV0", "a secret")
	}
}
