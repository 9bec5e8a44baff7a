package e2e_test

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestCHROMIUMChoosesAnotherBrowser(t *testing.T) {
	path := t.TempDir()
	usual, another := filepath.Join(path, "chromium"), filepath.Join(path, "another-browser")
	for _, browser := range []string{usual, another} {
		require.NoError(t, os.WriteFile(browser, nil, 0o700))
	}
	t.Setenv("PATH", path)

	for setting, want := range map[string]string{"": usual, another: another, "another-browser": another} {
		t.Setenv("CHROMIUM", setting)
		assert.Equal(t, want, findChromium(t), "CHROMIUM=%s", setting)
	}
}
