package embedded

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"log/slog"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"
	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"
)

const (
	patience = time.Minute
	tick     = 10 * time.Millisecond

	// ownerDirVariable turns the test binary into a duepost that can be killed.
	ownerDirVariable = "EMBEDDED_TEST_OWNER_DIR"
)

func TestMain(m *testing.M) {
	if dir := os.Getenv(ownerDirVariable); dir != "" {
		if err := runOwner(dir); err != nil {
			fmt.Println(err)
		}
		return
	}
	goleak.VerifyTestMain(m)
}

// runOwner starts a store, writes a key, prints the server's process id and
// stays until its input closes.
func runOwner(dir string) error {
	server, err := Start(context.Background(), Options{Dir: dir, Log: slog.New(slog.DiscardHandler)})
	if err != nil {
		return err
	}
	client := redis.NewClient(&redis.Options{Network: "unix", Addr: server.dir.socket, ReadTimeout: patience})
	if err := client.Set(context.Background(), "key", "kept", 0).Err(); err != nil {
		return err
	}
	fmt.Println(serverPID(client))
	_, _ = io.Copy(io.Discard, os.Stdin)
	return server.Stop()
}

// startOwner runs runOwner in a process of its own.
func startOwner(t *testing.T, dir string, env ...string) (kill func(), serverPID int) {
	t.Helper()
	self, err := os.Executable()
	require.NoError(t, err)
	owner := exec.Command(self)
	owner.Env = append(append(os.Environ(), env...), ownerDirVariable+"="+dir)
	_, err = owner.StdinPipe()
	require.NoError(t, err)
	stdout, err := owner.StdoutPipe()
	require.NoError(t, err)
	require.NoError(t, owner.Start())
	kill = sync.OnceFunc(func() {
		require.NoError(t, owner.Process.Kill())
		require.Error(t, owner.Wait())
	})
	t.Cleanup(kill)

	line, err := bufio.NewReader(stdout).ReadString('\n')
	require.NoError(t, err)
	serverPID, err = strconv.Atoi(strings.TrimSpace(line))
	require.NoError(t, err)
	return kill, serverPID
}

// store is a started Server with a client and its log.
type store struct {
	*Server
	client *redis.Client
	logged *logBuffer
}

func startStore(t *testing.T, opts Options) store {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), patience)
	defer cancel() // the server must outlive the context of its start
	logged := &logBuffer{}
	opts.Log = logged.logger()
	server, err := Start(ctx, opts)
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, server.Stop()) })
	return store{server, dial(t, server.URL()), logged}
}

func dial(t *testing.T, url string) *redis.Client {
	t.Helper()
	options, err := redis.ParseURL(url)
	require.NoError(t, err)
	options.ReadTimeout = patience
	client := redis.NewClient(options)
	t.Cleanup(func() { require.NoError(t, client.Close()) })
	return client
}

func startError(t *testing.T, dir string) error {
	t.Helper()
	_, err := Start(t.Context(), Options{Dir: dir, Log: slog.New(slog.DiscardHandler)})
	require.Error(t, err)
	return err
}

func (s store) writeKey(t *testing.T) {
	t.Helper()
	require.NoError(t, s.client.Set(t.Context(), "key", "kept", 0).Err())
}

func (s store) requireKey(t *testing.T) {
	t.Helper()
	value, err := s.client.Get(t.Context(), "key").Result()
	require.NoError(t, err)
	require.Equal(t, "kept", value)
}

func (s store) awaitLog(t *testing.T, text string) {
	t.Helper()
	require.Eventually(t, func() bool { return strings.Contains(s.logged.String(), text) }, patience, tick, text)
}

// serverPID returns 0 if the server does not answer.
func serverPID(client *redis.Client) int {
	pid, _ := strconv.Atoi(client.InfoMap(context.Background(), "server").Item("Server", "process_id"))
	return pid
}

func killServer(t *testing.T, pid int) {
	t.Helper()
	require.Positive(t, pid)
	require.NoError(t, syscall.Kill(pid, syscall.SIGKILL))
}

// aofFile returns the one append-only file under dir that matches pattern.
func aofFile(t *testing.T, dir, pattern string) string {
	t.Helper()
	files, err := filepath.Glob(filepath.Join(dir, storeDirName, "appendonlydir", pattern))
	require.NoError(t, err)
	require.Len(t, files, 1)
	return files[0]
}

func realServer(t *testing.T) string {
	t.Helper()
	installed, err := findPrograms(t.Context())
	require.NoError(t, err)
	return installed[0].path
}

// install writes a server program that answers --version with banner and
// otherwise runs script. Tests that use it are not parallel, since a file being
// written cannot be executed if another test forks meanwhile.
func install(t *testing.T, dir, name, banner, script string) {
	t.Helper()
	text := fmt.Sprintf("#!/bin/sh\n[ \"$1\" = --version ] && echo '%s' && exit\n%s\n", banner, script)
	require.NoError(t, os.WriteFile(filepath.Join(dir, name), []byte(text), 0o700))
}

type logBuffer struct {
	mu   sync.Mutex
	text strings.Builder
}

func (b *logBuffer) logger() *slog.Logger { return slog.New(slog.NewTextHandler(b, nil)) }

func (b *logBuffer) Write(p []byte) (int, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.text.Write(p)
}

func (b *logBuffer) String() string {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.text.String()
}

// cancelOnLog returns a logger that calls cancel when anything is logged.
func cancelOnLog(cancel context.CancelFunc) *slog.Logger {
	return slog.New(slog.NewTextHandler(cancelWriter(cancel), nil))
}

type cancelWriter context.CancelFunc

func (cancel cancelWriter) Write(p []byte) (int, error) {
	cancel()
	return len(p), nil
}
