package embedded

import (
	"context"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/KimMachineGun/automemlimit/memlimit"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestServerIsDurableAndPrivate(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	require.NoError(t, os.Mkdir(filepath.Join(dir, storeDirName), 0o755))
	s := startStore(t, Options{Dir: dir, MaxMemory: 64 << 20})

	settings, err := s.client.ConfigGet(t.Context(), "*").Result()
	require.NoError(t, err)
	for name, want := range map[string]string{
		"port": "0", "appendonly": "yes", "appendfsync": "always", "save": "",
		"maxmemory": "67108864", "maxmemory-policy": "noeviction",
	} {
		assert.Equal(t, want, settings[name], name)
	}
	info, err := os.Stat(s.dir.path)
	require.NoError(t, err)
	assert.Equal(t, os.FileMode(0o700), info.Mode().Perm())

	group, err := syscall.Getpgid(serverPID(s.client))
	require.NoError(t, err)
	assert.NotEqual(t, syscall.Getpgrp(), group, "Ctrl-C must not reach the server")
}

func TestMemoryLimit(t *testing.T) {
	t.Parallel()
	total, err := memlimit.FromSystem()
	require.NoError(t, err)
	limit, err := memoryLimit(0)
	require.NoError(t, err)
	assert.Positive(t, limit)
	assert.LessOrEqual(t, uint64(limit), total/3)

	_, err = memoryLimit(-1)
	assert.ErrorContains(t, err, "STORE_MAX_MEMORY")
}

func TestDataSurvivesAStopInAnyDirectory(t *testing.T) {
	t.Parallel()
	for name, dir := range map[string]string{
		"odd":  `a "b' %41?#[`,
		"deep": strings.Repeat("a long way down/", 20),
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			// t.TempDir is too long to leave room for a directly dialled socket.
			root, err := os.MkdirTemp("", "")
			require.NoError(t, err)
			t.Cleanup(func() { require.NoError(t, os.RemoveAll(root)) })
			opts := Options{Dir: filepath.Join(root, dir)}

			first := startStore(t, opts)
			first.writeKey(t)
			pid := serverPID(first.client)
			require.NoError(t, first.Stop())
			require.NoError(t, first.Stop())
			require.ErrorIs(t, syscall.Kill(pid, 0), syscall.ESRCH)

			startStore(t, opts).requireKey(t)
		})
	}
}

func TestSocketIsReachableThroughALink(t *testing.T) {
	t.Parallel()
	s := startStore(t, Options{Dir: filepath.Join(t.TempDir(), strings.Repeat("deep/", 40))})

	socket, release, err := socketViaLink(s.dir.path)
	require.NoError(t, err)
	require.Eventually(t, func() bool { return serving(socket) }, patience, tick)
	require.NoError(t, release())
	require.NoDirExists(t, filepath.Dir(socket))
	s.writeKey(t)
}

func TestSecondOwnerIsRefused(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	first := startStore(t, Options{Dir: dir})
	pid := serverPID(first.client)

	require.ErrorContains(t, startError(t, dir), "in use by another duepost")
	require.Equal(t, pid, serverPID(first.client))
}

func TestUnusableDirectoryIsNamed(t *testing.T) {
	t.Parallel()
	file := filepath.Join(t.TempDir(), "file")
	require.NoError(t, os.WriteFile(file, nil, 0o600))
	require.ErrorContains(t, startError(t, file), "DATA_DIR "+file)
	require.ErrorContains(t, startError(t, ""), "DATA_DIR is empty")
}

func TestStartWaitsForLoadingUnlessCancelled(t *testing.T) {
	dir, bin := t.TempDir(), t.TempDir()
	first := startStore(t, Options{Dir: dir})
	// Servers answer between batches of 1,024 commands while they load.
	const fill = "for i = 1, 3000 do redis.call('SET', i, i) end return 1"
	require.NoError(t, first.client.Eval(t.Context(), fill, nil).Err())
	first.writeKey(t)
	require.NoError(t, first.Stop())

	slowServer := `echo slow start; exec '` + realServer(t) + `' "$@" --key-load-delay 100`
	t.Setenv("PATH", bin)

	// On another socket it is never found ready, so the cancellation cannot come too late.
	install(t, bin, "redis-server", "Redis server v=7.0.0", slowServer+" --unixsocket other.sock")
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	_, err := Start(ctx, Options{Dir: dir, Log: cancelOnLog(cancel)})
	require.ErrorIs(t, err, context.Canceled)

	install(t, bin, "redis-server", "Redis server v=7.0.0", slowServer)
	s := startStore(t, Options{Dir: dir})
	require.Equal(t, "0", s.client.InfoMap(t.Context(), "persistence").Item("Persistence", "loading"))
	s.requireKey(t)
}
