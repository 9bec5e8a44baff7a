package e2e_test

import (
	"net/http"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/duepost/duepost/internal/testkit/duepost"
)

func TestCLIAudit(t *testing.T) {
	t.Parallel()
	c, _ := newCLI(t)
	c = c.with(duepost.Env{"ADMIN_TOKEN": ""})
	c.run("keys", "show")
	c.api(http.MethodDelete, "/v1/deduplication/%1B%5B2J", "")

	table := c.run("audit")
	assert.Regexp(t, `(?s)api +127.0.0.1 +deduplication.clear +\\x1b\[2J\n.*command +127.0.0.1 +keys.reveal`, table)
	assert.NotContains(t, table, "\x1b")
	entries := c.objects("audit", "--action", "keys", "--since", "1h")
	require.Len(t, entries, 2, "dev printed the keys too")
	assert.Equal(t, "keys.reveal", entries[0]["action"])
	c.refused("ADMIN_TOKEN is not set", "audit", "--app", "shop")
}
