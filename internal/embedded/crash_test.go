package embedded

import (
	"log/slog"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestKilledServerIsRestarted(t *testing.T) {
	t.Parallel()
	s := startStore(t, Options{Dir: t.TempDir()})
	s.writeKey(t)

	killServer(t, serverPID(s.client))

	s.awaitLog(t, "embedded store restarted")
	require.Contains(t, s.logged.String(), "signal: killed")
	s.requireKey(t)
}

func TestServerKilledMidRewriteLeavesNothingBehind(t *testing.T) {
	t.Parallel()
	s := startStore(t, Options{Dir: t.TempDir()})
	s.writeKey(t)
	require.NoError(t, s.client.ConfigSet(t.Context(), "rdb-key-save-delay", "120000000").Err())
	require.NoError(t, s.client.BgRewriteAOF(t.Context()).Err())
	unfinished := func() bool {
		files, err := filepath.Glob(s.dir.file("temp-*"))
		return err == nil && len(files) > 0
	}
	require.Eventually(t, unfinished, patience, tick)

	killServer(t, serverPID(s.client))

	s.awaitLog(t, "embedded store restarted")
	require.False(t, unfinished())
	s.requireKey(t)
}

func TestRestartsGoOnUntilTheCauseIsFixed(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	s := startStore(t, Options{Dir: dir})
	s.writeKey(t)
	base := aofFile(t, dir, "*.base.*")
	require.NoError(t, os.Rename(base, base+".away"))

	killServer(t, serverPID(s.client))
	s.awaitLog(t, "failures=4")
	require.NotContains(t, s.logged.String(), "failures=3")

	require.NoError(t, os.Rename(base+".away", base))
	require.Eventually(t, func() bool { return serving(s.dir.socket) }, patience, tick)
	s.requireKey(t)
}

func TestStopEndsAFailingRestart(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	s := startStore(t, Options{Dir: dir})
	require.NoError(t, os.Remove(aofFile(t, dir, "*.base.*")))
	killServer(t, serverPID(s.client))
	s.awaitLog(t, "failures=2")

	require.NoError(t, s.Stop())
}

func TestRecoversFromAKilledOwner(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	killOwner, _ := startOwner(t, dir)
	killOwner()

	startStore(t, Options{Dir: dir}).requireKey(t)
}

func TestRecoversFromAKilledOwnerAndServer(t *testing.T) {
	dir := t.TempDir()
	killOwner, pid := startOwner(t, dir, orphaningPath(t))
	killOwner()
	killServer(t, pid)

	startStore(t, Options{Dir: dir}).requireKey(t)
}

func TestOrphanIsShutDownFirst(t *testing.T) {
	dir := filepath.Join(t.TempDir(), strings.Repeat("deep/", 40))
	killOwner, orphan := startOwner(t, dir, orphaningPath(t))
	killOwner()

	s := startStore(t, Options{Dir: dir})
	require.Contains(t, s.logged.String(), "earlier duepost")
	require.NotEqual(t, orphan, serverPID(s.client))
	s.requireKey(t)
}

func TestAnOrphanIsNotBorrowed(t *testing.T) {
	dir := t.TempDir()
	killOwner, orphan := startOwner(t, dir, orphaningPath(t))
	borrowedPID := func() int {
		loan, err := Borrow(t.Context(), Options{Dir: dir, Log: slog.New(slog.DiscardHandler)})
		require.NoError(t, err)
		defer func() { require.NoError(t, loan.Return()) }()
		client := dial(t, loan.URL)
		require.Equal(t, "kept", client.Get(t.Context(), "key").Val())
		return serverPID(client)
	}
	require.Equal(t, orphan, borrowedPID(), "while its owner lives")

	killOwner()

	require.NotEqual(t, orphan, borrowedPID())
}

// orphaningPath returns a PATH whose server outlives its owner on any system:
// it runs under a shell, which takes the parent-death signal in its place.
func orphaningPath(t *testing.T) string {
	t.Helper()
	bin := t.TempDir()
	install(t, bin, "redis-server", "Redis server v=7.0.0", `'`+realServer(t)+`' "$@"; exit`)
	return "PATH=" + bin
}

func TestHalfWrittenCommandIsDroppedWithAWarning(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	first := startStore(t, Options{Dir: dir})
	first.writeKey(t)
	require.NoError(t, first.Stop())
	aof := aofFile(t, dir, "*.incr.aof")
	commands, err := os.ReadFile(aof)
	require.NoError(t, err)
	require.NoError(t, os.WriteFile(aof, append(commands, "*3\r\n$3\r\nSE"...), 0o600))

	s := startStore(t, Options{Dir: dir})
	s.requireKey(t)
	s.awaitLog(t, "a write that a crash cut short")
}

func TestCorruptDataReportsTheServersOutput(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	require.NoError(t, startStore(t, Options{Dir: dir}).Stop())
	require.NoError(t, os.WriteFile(aofFile(t, dir, "*.incr.aof"), []byte("*2\r\n$3\r\nSEU\r\n$1\r\nk\r\n"), 0o600))

	require.ErrorContains(t, startError(t, dir), "Unknown command")
	require.ErrorContains(t, startError(t, dir), "duepost salvage", "a failed start must unlock the directory")
}
