package e2e_test

import (
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/duepost/duepost/internal/testkit"
	"github.com/duepost/duepost/internal/testkit/duepost"
)

func TestMissingStoreSaysWhatToInstall(t *testing.T) {
	t.Parallel()
	options := duepost.Options{App: "shop", Env: duepost.Env{"PATH": t.TempDir()}}

	complaint := complaintOf(t, duepost.Run(t, options, "serve"))

	for _, advice := range []string{"install", "valkey-server", "redis-server", "REDIS_URL"} {
		assert.Contains(t, complaint, advice)
	}
}

func TestDeepDataDir(t *testing.T) {
	t.Parallel()
	// Far past the hundred or so bytes that a socket's path may have.
	dataDir := filepath.Join(t.TempDir(), strings.Repeat("a deep folder/", 20))

	requireDelivers(t, duepost.Dev(t, duepost.Options{Env: duepost.Env{"DATA_DIR": dataDir}}))

	assert.DirExists(t, dataDir)
}

func TestDataDirServesOneProcess(t *testing.T) {
	t.Parallel()
	first := duepost.Dev(t, duepost.Options{})

	complaint := complaintOf(t, duepost.Run(t, duepost.Options{Dir: first.Dir()}, "dev"))

	assert.Contains(t, complaint, "DATA_DIR")
	requireDelivers(t, first)
}

func TestOwnRedisNeedsNoServerOnPath(t *testing.T) {
	t.Parallel()
	options := onOwnRedis(t)
	options.Env["PATH"] = t.TempDir()

	requireDelivers(t, duepost.Serve(t, options))
}

func TestOwnRedisMustNotEvict(t *testing.T) {
	t.Parallel()
	options := onOwnRedis(t, "--maxmemory", "64mb", "--maxmemory-policy", "volatile-lru")
	options.Env["REDIS_ALLOW_NO_AOF"] = "true" // which excuses nothing else

	complaint := complaintOf(t, duepost.Run(t, options, "serve"))

	assert.Contains(t, complaint, "volatile-lru")
	assert.Contains(t, complaint, "maxmemory-policy noeviction")
}

func TestOwnRedisNeedsAnAOFUnlessExcused(t *testing.T) {
	t.Parallel()
	options := onOwnRedis(t, "--appendonly", "no")

	complaint := complaintOf(t, duepost.Run(t, options, "serve"))

	assert.Contains(t, complaint, "appendonly yes")
	assert.Contains(t, complaint, "REDIS_ALLOW_NO_AOF")

	options.Env["REDIS_ALLOW_NO_AOF"] = "true"
	requireDelivers(t, duepost.Serve(t, options))
}

// onOwnRedis starts a Redis with args, and returns the options that use it.
func onOwnRedis(t *testing.T, args ...string) duepost.Options {
	t.Helper()
	redis := testkit.StartRedis(t, args...)
	return duepost.Options{App: "shop", Env: allowLoopback.With(duepost.Env{"REDIS_URL": redis.URL()})}
}
