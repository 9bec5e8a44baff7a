package client_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/duepost/duepost/internal/client"
)

func TestURLFromEnvironment(t *testing.T) {
	t.Chdir(t.TempDir())
	t.Setenv("QSTASH_TOKEN", "token")
	for given, want := range map[string]string{
		"":                            "http://127.0.0.1:8080",
		"https://a.test/v2/publish/":  "https://a.test",
		"http://v2":                   "http://v2",
		"http://[::1]/v2":             "http://[::1]",
		" HTTPS://a.test/ ":           "https://a.test",
		"https://a.test/duepost/v2/ ": "https://a.test/duepost",
	} {
		t.Setenv("QSTASH_URL", given)
		api, err := client.FromEnvironment()
		require.NoError(t, err)
		assert.Equal(t, want, api.URL())
	}
}

func TestRefusalsQuoteNoSecret(t *testing.T) {
	for _, given := range [][2]string{
		{"https://me:hunter2@a.test", "token"},
		{"https://a.test?qstash_token=hunter2", "token"},
		{"hunter2", "token"},
		{"https://a.test", "hunter2\nmore"},
	} {
		_, err := client.New(given[0], given[1])
		require.Error(t, err, given)
		assert.NotContains(t, err.Error(), "hunter2")
	}
}
