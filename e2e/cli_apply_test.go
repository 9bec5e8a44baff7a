package e2e_test

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/duepost/duepost/internal/testkit/duepost"
)

func TestCLIApply(t *testing.T) {
	t.Parallel()
	c, _ := newCLI(t)
	file := filepath.Join(t.TempDir(), "duepost.yaml")
	require.NoError(t, os.WriteFile(file, []byte(`name: shop
schedules:
  - {id: 007, cron: 0 0 29 2 *, destination: "http://127.0.0.1:1/", body: "${REPORT_KEY}"}
queues: [{name: mail}]
`), 0o600))
	c.refused("duepost.yaml:3: body: the environment variable REPORT_KEY is unset", "apply", file)

	c = c.with(duepost.Env{"REPORT_KEY": "hunter2"})
	const plan = "create queue mail\ncreate schedule 007"
	assert.Equal(t, plan, c.run("apply", file, "--dry-run"))
	assert.Equal(t, plan, c.run("apply", file))
	assert.Empty(t, c.run("apply", file, "--prune"))
	assert.Contains(t, c.run("apply", "--dump"), "body: REDACTED")
	assert.Empty(t, outputOf(t, c.shell("duepost apply --dump | duepost apply -")))
}
