package embedded

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestMissingServerSaysWhatToInstall(t *testing.T) {
	t.Setenv("PATH", t.TempDir())
	err := startError(t, t.TempDir())
	require.ErrorContains(t, err, "apt install")
	require.ErrorContains(t, err, "brew install")
}

func TestOldServerIsRefused(t *testing.T) {
	bin := t.TempDir()
	install(t, bin, "redis-server", "Redis server v=6.2.14 sha=00000000:0", "exit 1")
	t.Setenv("PATH", bin)
	require.ErrorContains(t, startError(t, t.TempDir()), "is Redis 6.2, and duepost needs 7.0 or later")
}

func TestDataStaysWithTheProductThatWroteIt(t *testing.T) {
	dir, bin := t.TempDir(), t.TempDir()
	install(t, bin, "redis-server", "Redis server v=8.2.1", `exec '`+realServer(t)+`' "$@"`)
	t.Setenv("PATH", bin)
	first := startStore(t, Options{Dir: dir})
	first.writeKey(t)
	require.NoError(t, first.Stop())

	install(t, bin, "valkey-server", "Valkey server v=9.1.0", "echo unknown file format; exit 1")
	require.ErrorContains(t, startError(t, t.TempDir()), "valkey-server", "new data goes to Valkey")
	second := startStore(t, Options{Dir: dir})
	second.requireKey(t)
	require.NoError(t, second.Stop())

	require.NoError(t, os.Remove(filepath.Join(bin, "redis-server")))
	err := startError(t, dir)
	require.ErrorContains(t, err, "unknown file format")
	require.ErrorContains(t, err, "install Redis 8.2 or later")
}
