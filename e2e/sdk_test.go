package e2e_test

import (
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/duepost/duepost/internal/testkit/duepost"
)

// TestSDK gives each file in sdk/ a `duepost dev` of its own, and nothing but
// the four lines it printed. To run one: go test ./e2e -run SDK/schedules
func TestSDK(t *testing.T) {
	t.Parallel()
	files, err := filepath.Glob("sdk/*.test.js")
	require.NoError(t, err)
	require.NotEmpty(t, files)

	for _, file := range files {
		t.Run(strings.TrimSuffix(filepath.Base(file), ".test.js"), func(t *testing.T) {
			t.Parallel()
			server := duepost.Dev(t, duepost.Options{})

			// Not `node --test`, which counts a file without tests as one that passed.
			report := outputOf(t, startNode(t, server.Env(), "--test-reporter=spec", filepath.Join("e2e", file)))

			assert.Regexp(t, `(?m)^ℹ pass [1-9]`, report, "no test ran")
			assert.Regexp(t, `(?m)^ℹ skipped 0\nℹ todo 0$`, report, "a test was left out")
			assert.Zero(t, server.Stop(), "the server's exit code")
			t.Log("\n" + report)
		})
	}
}
