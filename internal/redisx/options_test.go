package redisx_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/duepost/duepost/internal/redisx"
	"github.com/duepost/duepost/internal/testkit"
)

func TestMain(m *testing.M) { testkit.Main(m) }

func TestURLParametersAreObeyedOrRefusedByName(t *testing.T) {
	t.Parallel()
	for topology, start := range map[string]func(*testing.T) string{
		"one server": func(t *testing.T) string { return testkit.StartRedis(t).URL() + "?" },
		"Sentinel":   func(t *testing.T) string { return testkit.StartSentinelGroup(t, 0).URL() + "&" },
		"Cluster":    func(t *testing.T) string { return testkit.StartCluster(t).URL() + "?" },
	} {
		t.Run(topology, func(t *testing.T) {
			t.Parallel()
			url := start(t)
			inEffect := func(parameters string) []any {
				client, err := redisx.Dial(t.Context(), url+parameters)
				require.NoError(t, err)
				defer client.Close()
				primary, err := client.Primary(t.Context(), "key")
				require.NoError(t, err)
				o := redisx.Direct(primary).Options()
				return []any{o.DialTimeout, o.ReadTimeout, o.WriteTimeout, o.PoolSize, o.DialerRetries}
			}

			assert.Equal(t, []any{3 * time.Second, 3 * time.Second, 3 * time.Second, 32, 1}, inEffect(""))
			assert.Equal(t, []any{4 * time.Second, 5 * time.Second, 4500 * time.Millisecond, 7, 2},
				inEffect("dial_timeout=4s&read_timeout=5&write_timeout=4500ms&pool_size=7&dialer_retries=2"))

			for _, bad := range [][2]string{
				{"read_timeout", "30s"}, {"read_timeout", "0"}, {"read_timeout", "soon"}, {"write_timeout", "-1"}, {"dial_timeout", "1ms"},
				{"pool_size", "5000"}, {"pool_size", "-1"}, {"context_timeout_enabled", "false"}, {"pool_sise", "7"},
				{"read_only", "true"}, {"replica_only", "1"}, {"route_randomly", "true"}, {"route_by_latency", "true"},
			} {
				_, err := redisx.Dial(t.Context(), url+bad[0]+"="+bad[1])
				assert.ErrorIs(t, err, redisx.ErrBadURL, bad)
				assert.ErrorContains(t, err, bad[0])
			}
		})
	}
}
