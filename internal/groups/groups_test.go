package groups_test

import (
	"net/http"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/duepost/duepost/internal/groups"
	"github.com/duepost/duepost/internal/testkit/fixture"
)

func TestAnExportKeepsAGroupThatHasOnlyDefaults(t *testing.T) {
	t.Parallel()
	f, ctx, defaults := fixture.New(t), t.Context(), http.Header{"Upstash-Retries": {"1"}}
	require.NoError(t, groups.Update(ctx, f.App, "g", func(g *groups.Group) error { g.Defaults = defaults; return nil }))

	assert.Equal(t, defaults, must(groups.Get(ctx, f.CopyOf(nil).App, "g")).Defaults)
}
