package e2e_test

import (
	"io/fs"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/duepost/duepost/internal/testkit/duepost"
)

func TestVersion(t *testing.T) {
	t.Parallel()
	assert.Regexp(t, `^duepost \S+`, outputOf(t, duepost.Run(t, duepost.Options{}, "version")))
}

func TestInitThenServe(t *testing.T) {
	t.Parallel()
	options := duepost.Options{Dir: t.TempDir(), Env: allowLoopback}

	require.Zero(t, duepost.Run(t, options, "init").Wait(), "exit code")

	file, err := os.Stat(filepath.Join(options.Dir, ".env"))
	require.NoError(t, err)
	assert.Equal(t, fs.FileMode(0o600), file.Mode())
	requireDelivers(t, duepost.Serve(t, options))
}

func TestInitNeverOverwrites(t *testing.T) {
	t.Parallel()
	const mine = "# my settings\n"
	dir := t.TempDir()
	path := filepath.Join(dir, ".env")
	require.NoError(t, os.WriteFile(path, []byte(mine), 0o600))

	complaint := complaintOf(t, duepost.Run(t, duepost.Options{Dir: dir}, "init"))

	assert.Contains(t, complaint, ".env")
	content, err := os.ReadFile(path)
	require.NoError(t, err)
	assert.Equal(t, mine, string(content))
}

func TestServeNeedsTokens(t *testing.T) {
	t.Parallel()
	assert.Contains(t, complaintOf(t, duepost.Run(t, duepost.Options{}, "serve")), "HTTP_TOKENS")
}

func TestServeNamesABadSetting(t *testing.T) {
	t.Parallel()
	for name, value := range map[string]string{
		"ALLOW_DESTINATIONS": "127.0.0.1/99",
		"HTTP_TOKENS":        "shop:short",
		"LISTEN_ADDR":        "127.0.0.1",
		"LOG_FORMAT":         "scroll",
		"MAX_REQUEST_BYTES":  "plenty",
		"REDIS_URL":          "postgres://127.0.0.1",
		"SHUTDOWN_GRACE":     "soon",
		"SIGNING_KEYS":       "shop",
		"STORE_MAX_MEMORY":   "plenty",
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			options := duepost.Options{App: "shop", Env: duepost.Env{name: value}}
			assert.Contains(t, complaintOf(t, duepost.Run(t, options, "serve")), name)
		})
	}
}

func TestServeRefusesLoopbackDestinationsByDefault(t *testing.T) {
	t.Parallel()
	server := duepost.Serve(t, duepost.Options{App: "shop"})
	destination := startDestination(t, server)

	status, reply := send(t, http.MethodPost, server.URL+"/v2/publish/"+destination.URL, "", bearer(server.Token))

	assert.Equal(t, http.StatusBadRequest, status)
	assert.Contains(t, reply, "ALLOW_DESTINATIONS")
}

func TestDevPrintsItsLinesInOrder(t *testing.T) {
	t.Parallel()
	server := duepost.Dev(t, duepost.Options{})

	var printed []string
	for line := range strings.Lines(server.Stdout()) {
		if name, _, _ := strings.Cut(line, "="); server.Env()[name] != "" {
			printed = append(printed, name)
		}
	}

	assert.Equal(t, []string{"QSTASH_URL", "QSTASH_TOKEN", "QSTASH_CURRENT_SIGNING_KEY", "QSTASH_NEXT_SIGNING_KEY"}, printed)
	assert.Equal(t, "http://"+server.Addr(), server.URL)
}
