package e2e_test

import (
	"testing"

	"github.com/duepost/duepost/internal/testkit"
	"github.com/duepost/duepost/internal/testkit/duepost"
)

// TestPortal uses the portal as a customer does, in Chromium, with links from Svix's SDK.
func TestPortal(t *testing.T) {
	t.Parallel()
	server := duepost.Dev(t, duepost.Options{Env: duepost.Env{"REDIS_URL": testkit.ChosenRedisURL(t)}})
	runNodeTests(t, "portal/portal.test.js", server.Env().With(duepost.Env{"CHROMIUM": findChromium(t), "HOME": t.TempDir()}))
}
