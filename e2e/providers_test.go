package e2e_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/duepost/duepost/internal/testkit"
	"github.com/duepost/duepost/internal/testkit/duepost"
)

// TestProviders sends sources the events and handshakes of every provider,
// signed by the provider's own library where there is one.
func TestProviders(t *testing.T) {
	t.Parallel()
	server := duepost.Dev(t, duepost.Options{Env: duepost.Env{"REDIS_URL": testkit.ChosenRedisURL(t)}})

	runNodeTests(t, "providers/providers.test.js", server.Env())

	assert.Zero(t, server.Stop(), "the server's exit code")
}
