package e2e_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/duepost/duepost/internal/testkit"
	"github.com/duepost/duepost/internal/testkit/duepost"
)

// TestSvix runs the files in svix/ against one `duepost dev`, with three versions of the SDK.
func TestSvix(t *testing.T) {
	t.Parallel()
	server := duepost.Dev(t, duepost.Options{Env: duepost.Env{"REDIS_URL": testkit.ChosenRedisURL(t), "ALLOW_ENDPOINTS": "127.0.0.0/8"}})

	runNodeTests(t, "svix/all.js", duepost.Env{
		"SVIX_SERVER_URL": server.AwaitLine(`SVIX_SERVER_URL=(\S+)`)[1], "SVIX_AUTH_TOKEN": server.AwaitLine(`SVIX_AUTH_TOKEN=(\S+)`)[1],
	})

	assert.Zero(t, server.Stop(), "the server's exit code")
}
