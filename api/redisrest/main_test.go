package redisrest_test

import (
	"encoding/json"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/duepost/duepost/internal/testkit"
	"github.com/duepost/duepost/internal/testkit/rig"
)

func TestMain(m *testing.M) {
	testkit.Main(m)
}

func withCache(t *testing.T) rig.Settings {
	cache := testkit.StartRedis(t, "--appendonly", "no", "--maxmemory", "128mb", "--maxmemory-policy", "allkeys-lru")
	return rig.Settings{"CACHE_REDIS_URL": cache.URL()}
}

// endpoint is /redis or /cache.
type endpoint struct {
	*rig.Client
	t    *testing.T
	base string
}

func newEndpoint(t *testing.T, settings ...rig.Settings) endpoint {
	return endpoint{rig.New(t, settings...).Client, t, "/redis"}
}

func onBothInstances(t *testing.T, test func(*testing.T, endpoint)) {
	t.Run("redis", func(t *testing.T) {
		t.Parallel()
		test(t, newEndpoint(t))
	})
	t.Run("cache", func(t *testing.T) {
		t.Parallel()
		test(t, endpoint{rig.New(t, withCache(t)).Client, t, "/cache"})
	})
}

func (e endpoint) send(path string, body any) *rig.Reply {
	e.t.Helper()
	text, err := json.Marshal(body)
	require.NoError(e.t, err)
	return e.Post(e.base+path, nil, string(text))
}

func (e endpoint) run(command ...any) *rig.Reply {
	e.t.Helper()
	return e.send("", command)
}

func (e endpoint) result(command ...any) any {
	e.t.Helper()
	return e.run(command...).Object()["result"]
}

func (e endpoint) pipeline(commands ...[]any) []rig.Object {
	e.t.Helper()
	return e.send("/pipeline", commands).List()
}

// answers compares the reply's own text, as decoding it would round large numbers.
func (e endpoint) answers(path string, header rig.Header, body, want string) {
	e.t.Helper()
	assert.Equal(e.t, want, string(e.Post(e.base+path, header, body).OK().Body), "%s %s", path, body)
}
