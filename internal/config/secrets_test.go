package config_test

import (
	"io/fs"
	"os"
	"path/filepath"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/duepost/duepost/internal/config"
	"github.com/duepost/duepost/internal/guard"
)

func assertMode(t *testing.T, want fs.FileMode, path string) {
	t.Helper()
	info, err := os.Stat(path)
	require.NoError(t, err)
	assert.Equal(t, want, info.Mode().Perm(), path)
}

func forDev(t *testing.T, dir, file string) config.Settings {
	t.Helper()
	settings, err := config.ForDev(mustLoad(t, environ{"DATA_DIR": dir}, file))
	require.NoError(t, err)
	return settings
}

func TestWriteFreshWritesPrivateSettingsOnce(t *testing.T) {
	t.Parallel()
	path := filepath.Join(t.TempDir(), config.File)
	require.ErrorContains(t, config.WriteFresh(path, "my shop", ""), "app's name")
	require.NoError(t, config.WriteFresh(path, "shop", ""))

	assertMode(t, 0o600, path)
	first, err := config.LoadFrom(nil, path)
	require.NoError(t, err)
	assert.Equal(t, []string{"shop"}, first.Tokens.Apps())
	assert.NotNil(t, first.AdminToken.Token)
	assert.NotEqual(t, first.SigningKeys["shop"].Current, first.SigningKeys["shop"].Next)

	assert.ErrorContains(t, config.WriteFresh(path, "blog", ""), "already exists")
	second, err := config.LoadFrom(nil, path)
	require.NoError(t, err)
	assert.Equal(t, first, second)
}

func TestForDevMakesSecretsAndKeepsThem(t *testing.T) {
	t.Parallel()
	dir := filepath.Join(t.TempDir(), "deep", "data")
	first := forDev(t, dir, "")

	assert.Equal(t, []string{"dev"}, first.Tokens.Apps())
	assert.NotEmpty(t, first.SigningKeys["dev"])
	assert.NotNil(t, first.AdminToken.Token)
	assertMode(t, 0o700, dir)
	assertMode(t, 0o600, filepath.Join(dir, "dev.env"))

	forDev(t, dir, "HTTP_TOKENS=shop:"+secret)
	assert.Equal(t, first, forDev(t, dir, ""), "a start with other settings loses nothing")
	assert.NotEqual(t, first.Tokens, forDev(t, t.TempDir(), "").Tokens)
}

func TestForDevAddsOnlyWhatIsMissing(t *testing.T) {
	t.Parallel()
	const file = "HTTP_TOKENS=shop:" + secret + ",blog:" + secret + "2\nSIGNING_KEYS=shop:" + keyPair + "\nALLOW_DESTINATIONS=10.0.0.0/8"
	dir := t.TempDir()
	configured := mustLoad(t, environ{"DATA_DIR": dir}, file)

	dev, err := config.ForDev(configured)

	require.NoError(t, err)
	assert.Equal(t, configured.Tokens, dev.Tokens)
	assert.Equal(t, configured.AllowDestinations.WithLoopback(), dev.AllowDestinations)
	assert.Equal(t, guard.AllowList{}.WithLoopback(), dev.AllowEndpoints)
	assert.Equal(t, configured.SigningKeys["shop"], dev.SigningKeys["shop"])
	assert.NotEmpty(t, dev.SigningKeys["blog"])
	assert.NotContains(t, configured.SigningKeys, "blog")
	assert.Equal(t, dev, forDev(t, dir, file))
	kept, err := os.ReadFile(filepath.Join(dir, "dev.env"))
	require.NoError(t, err)
	assert.NotContains(t, string(kept), "hush")
}

func TestForDevTakesKeysOnlyForItsOwnApp(t *testing.T) {
	t.Parallel()
	assert.Equal(t, "hush-current-key", forDev(t, t.TempDir(), "SIGNING_KEYS=dev:"+keyPair).SigningKeys["dev"].Current)

	_, err := config.ForDev(mustLoad(t, environ{"DATA_DIR": t.TempDir()}, "SIGNING_KEYS=shop:"+keyPair))
	assert.ErrorContains(t, err, `SIGNING_KEYS: app "shop" has no token`)
}

func TestForDevStartedManyTimesAtOnceAgrees(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	configured := mustLoad(t, environ{"DATA_DIR": dir}, "")
	results := make([]config.Settings, 8)
	var starts sync.WaitGroup
	for i := range results {
		starts.Go(func() {
			var err error
			results[i], err = config.ForDev(configured)
			assert.NoError(t, err)
		})
	}
	starts.Wait()

	kept := forDev(t, dir, "")
	for _, result := range results {
		assert.Equal(t, kept, result)
	}
}

func TestForDevNamesADamagedFile(t *testing.T) {
	t.Parallel()
	for _, damaged := range []string{"hush", "HTTP_TOKENS=dev:hush", "SIGNING_KEYS=dev:hush", "ADMIN_TOKEN=hush"} {
		dir := t.TempDir()
		require.NoError(t, os.WriteFile(filepath.Join(dir, "dev.env"), []byte(damaged), 0o600))

		_, err := config.ForDev(mustLoad(t, environ{"DATA_DIR": dir}, ""))

		require.ErrorContains(t, err, "dev.env")
		assert.NotContains(t, err.Error(), "hush")
	}
}
