package e2e_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/duepost/duepost/internal/testkit/rig"
)

func TestCLIErase(t *testing.T) {
	t.Parallel()
	c, _ := newCLI(t)
	publish := func() string {
		return c.run("publish", rig.NewReceiver(t).URL, "--delay", "1h", "--label", "user-42", "-d", "hello")
	}
	id, _, _ := publish(), publish(), publish()
	c.refused("add --yes", "erase", id)
	c.refused("either", "erase", id, "--label", "user-42", "--yes")

	assert.Equal(t, "Erased 1 message and 0 workflow runs.", c.run("erase", id, "--yes"))
	assert.Equal(t, "Erased 2 messages and 0 workflow runs.", c.run("erase", "--label", "user-42", "--yes"))
	c.refused("its content was erased", "resend", id)
}
