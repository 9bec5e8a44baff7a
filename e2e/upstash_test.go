package e2e_test

import (
	"net/http"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/duepost/duepost/internal/testkit"
	"github.com/duepost/duepost/internal/testkit/duepost"
)

var evicting = []string{"--maxmemory", "64mb", "--maxmemory-policy", "allkeys-lru"}

// TestUpstash gives each *.test.js in upstash/ a `duepost dev` of its own, and
// nothing but what it printed. To run one: go test ./e2e -run Upstash/lock
func TestUpstash(t *testing.T) {
	t.Parallel()
	files, err := filepath.Glob("upstash/*.test.js")
	require.NoError(t, err)
	require.NotEmpty(t, files)

	for _, file := range files {
		t.Run(strings.TrimSuffix(filepath.Base(file), ".test.js"), func(t *testing.T) {
			t.Parallel()
			settings := duepost.Env{}
			if url := testkit.ChosenRedisURL(t); url != "" {
				settings = duepost.Env{"REDIS_URL": url, "CACHE_REDIS_URL": testkit.StartRedis(t, evicting...).URL()}
			}
			server := duepost.Dev(t, duepost.Options{Env: settings})

			runNodeTests(t, file, server.Env().With(printedRedisEnv(server)).With(printedVectorEnv(server)))

			assert.Zero(t, server.Stop(), "the server's exit code")
		})
	}
}

func TestUpstashLimitsHoldAcrossNodes(t *testing.T) {
	t.Parallel()
	options := onOwnRedis(t)
	first, second := duepost.Serve(t, options), duepost.Serve(t, options)

	runNodeTests(t, "upstash/two-nodes.js", duepost.Env{
		"UPSTASH_REDIS_REST_URL":   first.URL + "/redis",
		"UPSTASH_REDIS_REST_TOKEN": first.Token,
		"OTHER_NODE_URL":           second.URL + "/redis",
	})
}

func TestCacheStartsOnFirstUse(t *testing.T) {
	t.Parallel()
	server := duepost.Dev(t, duepost.Options{})
	instances := func() int { return strings.Count(server.Log(), "embedded store started") }

	requireDelivers(t, server)
	call[any](t, server, http.MethodPost, "/redis", `["SET","key","value"]`)
	assert.Equal(t, 1, instances())

	for range 2 {
		call[any](t, server, http.MethodPost, "/cache", `["SET","key","value"]`)
		assert.Equal(t, 2, instances())
	}
}

func TestCacheMustNotBeTheQueuesInstance(t *testing.T) {
	t.Parallel()
	for name, database := range map[string]string{"same URL": "", "another database": "/1"} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			options := onOwnRedis(t)
			options.Env["CACHE_REDIS_URL"] = options.Env["REDIS_URL"] + database

			complaint := complaintOf(t, duepost.Run(t, options, "serve"))

			assert.Contains(t, complaint, "CACHE_REDIS_URL is the instance that holds the messages")
		})
	}
}

func TestCacheMustEvict(t *testing.T) {
	t.Parallel()
	for name, args := range map[string][]string{
		"no eviction":        {"--maxmemory", "64mb", "--maxmemory-policy", "noeviction"},
		"only expiring keys": {"--maxmemory", "64mb", "--maxmemory-policy", "volatile-lru"},
		"no memory limit":    {"--maxmemory", "0", "--maxmemory-policy", "allkeys-lru"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			options := onOwnRedis(t)
			cache := testkit.StartRedis(t, args...)
			options.Env["CACHE_REDIS_URL"] = cache.URL()

			complaint := complaintOf(t, duepost.Run(t, options, "serve"))

			assert.Contains(t, complaint, "CACHE_REDIS_URL would not evict")
			assert.Contains(t, complaint, "maxmemory-policy allkeys-lru")

			require.NoError(t, cache.Client().ConfigSet(t.Context(), "maxmemory", "64mb").Err())
			require.NoError(t, cache.Client().ConfigSet(t.Context(), "maxmemory-policy", "allkeys-lru").Err())
			call[any](t, duepost.Serve(t, options), http.MethodPost, "/cache", `["SET","key","value"]`)
		})
	}
}

func TestCacheOverflowLosesNothingDurable(t *testing.T) {
	t.Parallel()
	size := strconv.Itoa(16 << 20)
	server := duepost.Dev(t, duepost.Options{Env: duepost.Env{"CACHE_MAX_MEMORY": size, "STORE_MAX_MEMORY": size}})
	destination := startDestination(t, server)
	call[any](t, server, http.MethodPost, "/v2/queues/", `{"queueName":"held","parallelism":1,"paused":true}`)
	var held []string
	for i := range 10 {
		reply := call[struct{ MessageID string }](t, server, http.MethodPost, "/v2/enqueue/held/"+destination.URL, strconv.Itoa(i))
		held = append(held, reply.MessageID)
	}

	runNodeTests(t, "upstash/full-cache.js", printedRedisEnv(server).With(duepost.Env{"CACHE_BYTES": size}))

	status, reply := send(t, http.MethodPost, server.URL+"/v2/queues/held/resume", "", bearer(server.Token))
	require.Equal(t, http.StatusOK, status, reply)
	for i, id := range held {
		attempt := destination.next()
		attempt.answer(http.StatusOK)
		assert.Equal(t, id, attempt.MessageID)
		assert.Equal(t, strconv.Itoa(i), attempt.Body)
	}
}

// printedRedisEnv returns what `duepost dev` printed about /redis and /cache.
func printedRedisEnv(server *duepost.Server) duepost.Env {
	return duepost.Env{
		"UPSTASH_REDIS_REST_URL":   server.AwaitLine(`UPSTASH_REDIS_REST_URL=(\S+)`)[1],
		"UPSTASH_REDIS_REST_TOKEN": server.AwaitLine(`UPSTASH_REDIS_REST_TOKEN=(\S+)`)[1],
		"CACHE_URL":                server.AwaitLine(`.* (\S+/cache)`)[1],
	}
}

func printedVectorEnv(server *duepost.Server) duepost.Env {
	return duepost.Env{
		"UPSTASH_VECTOR_REST_URL":   server.AwaitLine(`UPSTASH_VECTOR_REST_URL=(\S+)`)[1],
		"UPSTASH_VECTOR_REST_TOKEN": server.AwaitLine(`UPSTASH_VECTOR_REST_TOKEN=(\S+)`)[1],
	}
}
