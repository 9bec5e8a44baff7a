package testkit

import (
	"net"
	"testing"

	"github.com/redis/go-redis/v9"
	"github.com/stretchr/testify/require"
)

func TestMain(m *testing.M) { Main(m) }

func TestSharedServerIsDurable(t *testing.T) {
	t.Parallel()
	options, err := redis.ParseURL(RedisURL(t))
	require.NoError(t, err)
	client := redis.NewClient(options)
	defer client.Close()

	info, err := client.Info(t.Context()).Result()
	require.NoError(t, err)
	require.Contains(t, info, "aof_enabled:1")
	if wantsCluster(t) {
		require.Len(t, client.ClusterSlots(t.Context()).Val(), clusterPrimaries) //nolint:staticcheck // its successor reports shards that hold no slots too
	}
	require.Contains(t, info, "maxmemory_policy:noeviction")
}

func TestAppNamesAreValidAndDistinct(t *testing.T) {
	t.Parallel()
	first, second := App(t), App(t)
	require.Regexp(t, `^[A-Za-z0-9._-]{1,32}$`, first)
	require.NotEqual(t, first, second)
}

func TestPrivateServerKeepsItsDataAcrossAKill(t *testing.T) {
	t.Parallel()
	server := StartRedis(t, "--appendfsync", "always")
	client := server.Client()
	require.Equal(t, "always", client.ConfigGet(t.Context(), "appendfsync").Val()["appendfsync"])
	require.NoError(t, client.Set(t.Context(), "key", "kept", 0).Err())
	before := client.InfoMap(t.Context(), "server").Item("Server", "run_id")

	server.Kill()
	server.Start()

	require.NotEqual(t, before, client.InfoMap(t.Context(), "server").Item("Server", "run_id"))
	require.Equal(t, "kept", client.Get(t.Context(), "key").Val())
}

func TestLaunchRecognizesATakenPort(t *testing.T) {
	t.Parallel()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	defer listener.Close()

	server := &process{dir: t.TempDir(), addr: listener.Addr().String()}
	require.ErrorIs(t, server.launch(), errPortTaken)
}

func TestFailedStartShowsTheServersOutput(t *testing.T) {
	t.Parallel()
	server := &process{dir: t.TempDir(), args: []string{"--no-such-setting", "1"}}
	require.ErrorContains(t, server.start(), "no-such-setting")
}
