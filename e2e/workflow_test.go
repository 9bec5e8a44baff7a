package e2e_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/duepost/duepost/internal/auth"
	"github.com/duepost/duepost/internal/testkit/duepost"
)

// TestWorkflow drives the Workflow SDK through every file in workflow/. The
// server is not `dev`, which would leave no loopback address for the guard to refuse.
func TestWorkflow(t *testing.T) {
	t.Parallel()
	options := onOwnRedis(t)
	// The SDK makes a webhook's URL from what a generated token holds.
	options.Env["HTTP_TOKENS"] = options.App + ":" + auth.GenerateSecret(options.App)
	server := duepost.Serve(t, options)

	runNodeTests(t, "workflow/all.js", server.Env())

	assert.Zero(t, server.Stop(), "the server's exit code")
}
