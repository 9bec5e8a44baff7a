package testkit

import (
	"fmt"
	"net"
	"strings"
	"syscall"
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
	return startPrivate(t, &process{dir: t.TempDir(), args: args}, &redis.Options{})
}

func startPrivate(t testing.TB, server *process, options *redis.Options) *Redis {
	t.Helper()
	require.NoError(t, server.start(), "start a private Redis")
	options.Addr, options.ReadTimeout = server.addr, startTimeout
	client := redis.NewClient(options)
	t.Cleanup(func() {
		_ = client.Close() // the test may have closed it
		server.kill()
		forgetDatabaseOf(server.addr)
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

// Freeze stops the server with its connections open, as a hung machine would.
func (r *Redis) Freeze() {
	r.t.Helper()
	require.NoError(r.t, r.process.child.Signal(syscall.SIGSTOP))
}

// Thaw lets a frozen server go on.
func (r *Redis) Thaw() {
	r.t.Helper()
	require.NoError(r.t, r.process.child.Signal(syscall.SIGCONT))
}

// StartReplica starts a replica of the server, and waits until it is in step.
func (r *Redis) StartReplica() *Redis {
	r.t.Helper()
	replica := StartRedis(r.t, "--replicaof", loopback, portOf(r.Addr()))
	storeDatabases.primary.Store(replica.Addr(), r.Addr())
	r.awaitReplica(replica)
	return replica
}

func (r *Redis) awaitReplica(replica *Redis) {
	r.t.Helper()
	require.NoError(r.t, await(func() error {
		info, err := r.client.Info(r.t.Context(), "replication").Result()
		if err == nil && !strings.Contains(info, "port="+portOf(replica.Addr())+",state=online") {
			return fmt.Errorf("%s is not online:\n%s", replica.Addr(), info)
		}
		return err
	}))
}

// FreeAddr returns a loopback host and port on which nothing listens just now.
func FreeAddr(t testing.TB) string {
	t.Helper()
	addr, err := freeAddr()
	require.NoError(t, err)
	return addr
}

// RefusingAddr returns a loopback host and port that refuses connections until the
// test ends. It is the near end of an open connection, so no server is given it.
func RefusingAddr(t testing.TB) string {
	t.Helper()
	listener, err := net.Listen("tcp", loopback+":0")
	require.NoError(t, err)
	t.Cleanup(func() { _ = listener.Close() })
	conn, err := net.Dial("tcp", listener.Addr().String())
	require.NoError(t, err)
	t.Cleanup(func() { _ = conn.Close() })
	return conn.LocalAddr().String()
}
