package testkit

import (
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"
	"github.com/stretchr/testify/require"
)

const (
	// FailureTimeout is how long a primary is silent before its Sentinels or its
	// Cluster replace it. Any shorter, and a busy machine would pass for a dead one.
	FailureTimeout = 3 * time.Second

	sentinelCount     = 3
	sentinelConfig    = "sentinel.conf"
	sentinelReadyLine = "+monitor master"
	masterName        = "duepost"
)

// SentinelGroup is a primary and its replicas, watched by three Sentinels.
type SentinelGroup struct {
	// Primary and Replicas are the roles that the servers began with.
	Primary   *Redis
	Replicas  []*Redis
	Sentinels []*Redis
}

// StartSentinelGroup starts a group, and waits until it is able to fail over.
func StartSentinelGroup(t testing.TB, replicas int) *SentinelGroup {
	t.Helper()
	g := &SentinelGroup{Primary: StartRedis(t)}
	for range replicas {
		g.Replicas = append(g.Replicas, g.Primary.StartReplica())
	}
	for range sentinelCount {
		g.Sentinels = append(g.Sentinels, startSentinel(t, g.Primary))
	}
	for _, watcher := range g.Sentinels {
		require.NoError(t, await(func() error {
			status := watcher.client.InfoMap(t.Context(), "sentinel").Item("Sentinel", "master0")
			want := fmt.Sprintf("name=%s,status=ok,address=%s,slaves=%d,sentinels=%d", masterName, g.Primary.Addr(), replicas, sentinelCount)
			if status != want {
				return fmt.Errorf("a Sentinel sees %q, not %q", status, want)
			}
			return nil
		}))
	}
	return g
}

func startSentinel(t testing.TB, primary *Redis) *Redis {
	t.Helper()
	config := fmt.Sprintf(`
sentinel monitor %[1]s %[2]s %[3]s 2
sentinel down-after-milliseconds %[1]s %[4]d
sentinel failover-timeout %[1]s %[4]d
`, masterName, loopback, portOf(primary.Addr()), FailureTimeout.Milliseconds())

	dir := t.TempDir()
	require.NoError(t, os.WriteFile(filepath.Join(dir, sentinelConfig), []byte(config), 0o600))
	return startPrivate(t, &process{dir: dir, role: sentinel}, &redis.Options{})
}

// URL names every Sentinel, and the primary they watch.
func (g *SentinelGroup) URL() string {
	query := url.Values{"master_name": {masterName}}
	for _, watcher := range g.Sentinels[1:] {
		query.Add("addr", watcher.Addr())
	}
	return g.Sentinels[0].URL() + "?" + query.Encode()
}
