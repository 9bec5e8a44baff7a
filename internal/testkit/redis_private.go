package testkit

import (
	"testing"

	"github.com/redis/go-redis/v9"
	"github.com/stretchr/testify/require"
)

// Redis is a server that belongs to one test.
type Redis struct {
	t       testing.TB
	process *process
	client  *redis.Client
}

// StartRedis starts a private server as a local process, and stops it when the
// test ends. It has the shared server's settings unless args override them, as
// in StartRedis(t, "--appendonly", "no").
func StartRedis(t testing.TB, args ...string) *Redis {
	t.Helper()
	server := &process{dir: t.TempDir(), args: args}
	require.NoError(t, server.start(), "start a private Redis")
	client := redis.NewClient(&redis.Options{Addr: server.addr, ReadTimeout: startTimeout})
	t.Cleanup(func() {
		_ = client.Close() // the test may have closed it
		server.kill()
	})
	return &Redis{t: t, process: server, client: client}
}

// URL returns the server's redis:// URL.
func (r *Redis) URL() string { return "redis://" + r.Addr() }

// Addr returns the server's host and port.
func (r *Redis) Addr() string { return r.process.addr }

// Dir returns the directory that holds the server's data and its server.log.
func (r *Redis) Dir() string { return r.process.dir }

// Client returns a client that outlives restarts and is closed when the test ends.
func (r *Redis) Client() *redis.Client { return r.client }

// Kill sends the server SIGKILL and waits until it is gone.
func (r *Redis) Kill() { r.process.kill() }

// Start runs the server again on the same port and directory, and waits until
// it has loaded its data. A server still running is killed first.
func (r *Redis) Start() {
	r.t.Helper()
	r.Kill()
	require.NoError(r.t, r.process.start(), "restart a private Redis")
}

// FreeAddr returns a loopback host and port on which nothing listens just now.
func FreeAddr(t testing.TB) string {
	t.Helper()
	addr, err := freeAddr()
	require.NoError(t, err)
	return addr
}
