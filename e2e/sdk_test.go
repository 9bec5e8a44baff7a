package e2e_test

import (
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/duepost/duepost/internal/testkit"
	"github.com/duepost/duepost/internal/testkit/duepost"
)

// sdkSettings holds the settings of the files that need other than the defaults.
var sdkSettings = map[string]duepost.Env{
	"rate-limit": {"API_RATE_LIMIT": "5"},
}

// sdkMethodsLeftOut says why the suite does not call a method of the SDK.
var sdkMethodsLeftOut = map[string]string{
	"Client.chat": "makes a client for LLM providers, which is no part of message delivery",
}

// TestSDK gives each file in sdk/ a `duepost dev` of its own, and nothing but
// the four lines it printed. To run one: go test ./e2e -run SDK/schedules
//
// A run of all the files also fails if they leave a method of the SDK uncalled.
func TestSDK(t *testing.T) {
	t.Parallel()
	files, err := filepath.Glob("sdk/*.test.js")
	require.NoError(t, err)
	require.NotEmpty(t, files)

	usage := sdkUsage{calls: map[string]int{}}
	t.Cleanup(func() {
		if usage.files < len(files) {
			t.Logf("%d of %d files finished, so the SDK's methods were not counted", usage.files, len(files))
			return
		}
		usage.assertComplete(t)
	})

	for _, file := range files {
		name := strings.TrimSuffix(filepath.Base(file), ".test.js")
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			settings := sdkSettings[name].With(duepost.Env{"REDIS_URL": testkit.ChosenRedisURL(t)})
			server := duepost.Dev(t, duepost.Options{Env: settings})
			callsFile := filepath.Join(t.TempDir(), "calls.json")

			runNodeTests(t, file, server.Env().With(duepost.Env{"SDK_CALLS_FILE": callsFile}), "--import=./e2e/sdk/support/count-calls.js")

			assert.Zero(t, server.Stop(), "the server's exit code")
			usage.add(t, callsFile)
		})
	}
}

// sdkUsage adds up what sdk/support/count-calls.js saw in each file.
type sdkUsage struct {
	mu    sync.Mutex
	files int
	calls map[string]int
}

func (u *sdkUsage) add(t *testing.T, callsFile string) {
	t.Helper()
	content, err := os.ReadFile(callsFile)
	require.NoError(t, err)
	var calls map[string]int
	require.NoError(t, json.Unmarshal(content, &calls))

	u.mu.Lock()
	defer u.mu.Unlock()
	u.files++
	for method, count := range calls {
		u.calls[method] += count
	}
}

func (u *sdkUsage) assertComplete(t *testing.T) {
	t.Helper()
	uncalled := map[string]string{}
	for method, count := range u.calls {
		if count == 0 {
			uncalled[method] = sdkMethodsLeftOut[method]
		}
	}
	assert.Equal(t, sdkMethodsLeftOut, uncalled, "call each method of the SDK in a test, or say why not in sdkMethodsLeftOut")
}
