package main

import (
	"strings"
	"testing"

	"github.com/joho/godotenv"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/duepost/duepost/internal/config"
)

func initInNewDirectory(t *testing.T, args ...string) (string, error) {
	t.Chdir(t.TempDir())
	var out strings.Builder
	command := newInitCommand()
	command.SetArgs(append([]string{}, args...))
	command.SetOut(&out)
	command.SetErr(&out)
	err := command.Execute()
	return out.String(), err
}

func TestInitWritesSecretsForTheAppAndPrintsNone(t *testing.T) {
	for app, args := range map[string][]string{"default": {}, "shop": {"--app", "shop"}} {
		t.Run(app, func(t *testing.T) {
			out, err := initInNewDirectory(t, args...)
			require.NoError(t, err)

			settings, err := config.LoadFrom(nil, config.File)
			require.NoError(t, err)
			require.Equal(t, []string{app}, settings.Tokens.Apps())
			assert.Empty(t, settings.RedisURL, "plain serve uses the embedded store")
			assert.Equal(t, "http://127.0.0.1:8080", settings.BaseURL)
			assert.Contains(t, out, "duepost serve")
			assert.NotContains(t, out, settings.Tokens.Tokens()[0].Secret())
			assert.NotContains(t, out, settings.SigningKeys[app].Current)
		})
	}
}

func TestInitWritesWhatComposeNeeds(t *testing.T) {
	out, err := initInNewDirectory(t, "--base-url", " HTTPS://duepost.example.com/ ")
	require.NoError(t, err)

	written, err := godotenv.Read(config.File)
	require.NoError(t, err)
	assert.Equal(t, "https://duepost.example.com", written["BASE_URL"])
	assert.NotEqual(t, written["STORE_PASSWORD"], written["CACHE_PASSWORD"])
	for _, name := range []string{"ADMIN_TOKEN", "STORE_PASSWORD", "CACHE_PASSWORD"} {
		assert.Regexp(t, `^\w{26,}$`, written[name])
		assert.NotContains(t, out, written[name])
	}
}

func TestInitWritesNothingForABadBaseURL(t *testing.T) {
	for _, url := range []string{"duepost.example.com", "https://example.com/\nLOG_LEVEL=debug"} {
		_, err := initInNewDirectory(t, "--base-url", url)
		assert.ErrorContains(t, err, "the base URL must be an http or https URL")
		assert.NoFileExists(t, config.File)
	}
}
