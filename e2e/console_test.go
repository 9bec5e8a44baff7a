package e2e_test

import (
	"cmp"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/duepost/duepost/internal/auth"
	"github.com/duepost/duepost/internal/testkit"
	"github.com/duepost/duepost/internal/testkit/duepost"
)

// TestConsole runs each *.test.js in console/ against one `duepost dev`, in one
// headless Chromium: the one that CHROMIUM names, or else the one on PATH.
func TestConsole(t *testing.T) {
	t.Parallel()
	files, err := filepath.Glob("console/*.test.js")
	require.NoError(t, err)
	require.NotEmpty(t, files)
	adminToken := auth.GenerateSecret("admin")
	server := duepost.Dev(t, duepost.Options{Env: duepost.Env{"REDIS_URL": testkit.ChosenRedisURL(t), "ADMIN_TOKEN": adminToken}})

	node := startNode(t, server.Env().With(duepost.Env{
		"ADMIN_TOKEN":  adminToken,
		"CHROMIUM":     findChromium(t),
		"CONSOLE_LINK": server.AwaitLine(`.* (\S+/console/enter\S+)`)[1],
		"HOME":         t.TempDir(),
	}), "--test-reporter=spec", "e2e/console/all.js")

	// Each file's suite must report, and is given the whole of our patience to do so.
	for _, file := range files {
		node.AwaitLine(`[✔✖] ` + strings.TrimSuffix(filepath.Base(file), ".test.js") + ` \(.*`)
	}
	report := outputOf(t, node)
	assert.Regexp(t, `(?m)^ℹ skipped 0\nℹ todo 0$`, report, "a test was left out")
	assert.Zero(t, server.Stop(), "the server's exit code")
	t.Log("\n" + report)
}

func findChromium(t *testing.T) string {
	t.Helper()
	// Fedora calls it chromium-browser.
	for _, name := range []string{"chromium", "chromium-browser"} {
		if path, err := exec.LookPath(cmp.Or(os.Getenv("CHROMIUM"), name)); err == nil {
			return path
		}
	}
	require.FailNow(t, "these tests need Chromium: run `make test`, which installs it, or set CHROMIUM to its path")
	return ""
}
