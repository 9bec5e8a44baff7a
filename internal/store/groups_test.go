package store

import (
	"net/http"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/duepost/duepost/internal/message"
)

func TestAnExportKeepsAGroupThatHasOnlyDefaults(t *testing.T) {
	t.Parallel()
	f, ctx, defaults := newFixture(t), t.Context(), http.Header{"Upstash-Retries": {"1"}}
	require.NoError(t, f.UpdateGroup(ctx, "g", func(g *message.Group) error { g.Defaults = defaults; return nil }))

	assert.Equal(t, defaults, must(f.copyOf(nil).Group(ctx, "g")).Defaults)
}
