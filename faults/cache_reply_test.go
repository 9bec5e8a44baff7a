package faults_test

import (
	"bytes"
	"net/http"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/duepost/duepost/internal/testkit"
	"github.com/duepost/duepost/internal/testkit/duepost"
)

func TestACacheWriteWhoseReplyIsDroppedIsNotRepeated(t *testing.T) {
	t.Parallel()
	cache := testkit.StartRedis(t, "--appendonly", "no", "--maxmemory", "64mb", "--maxmemory-policy", "allkeys-lru")
	proxy := startReplyDropper(t, cache.Addr(), func(request, _ []byte) bool { return bytes.Contains(request, []byte("kv:visits")) })
	options := optionsFor(t, testkit.StartRedis(t).URL())
	options.Env["CACHE_REDIS_URL"] = "redis://" + proxy.addr
	api := operate(t, duepost.Serve(t, options))

	api.Do(http.MethodPost, "/cache", nil, `["INCR","visits"]`).Refused(http.StatusServiceUnavailable, "does not answer")

	assert.Equal(t, "1", api.Get("/cache/get/visits").Object()["result"])
}
