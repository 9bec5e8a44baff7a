package periodic

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/duepost/duepost/internal/admin"
	"github.com/duepost/duepost/internal/backup/location"
)

func TestANewStoreAddsToTheListOfRevokedTokens(t *testing.T) {
	t.Parallel()
	ctx, dir := t.Context(), t.TempDir()
	place := location.Folder(dir)
	require.NoError(t, location.WriteRevoked(ctx, place, []string{"bbbb"}))
	require.NoError(t, os.WriteFile(filepath.Join(dir, "duepost-revoked-tokens.txt.partial"), nil, 0o600)) // as a kill leaves it
	r := newRunner(openStore(t, false), place)
	require.NoError(t, admin.Of(r.Store).Reserve(ctx, []string{"aaaa"}))

	require.NoError(t, r.listRevoked(ctx))

	assert.Equal(t, []string{"aaaa", "bbbb"}, must(location.ReadRevoked(ctx, place)))
}
