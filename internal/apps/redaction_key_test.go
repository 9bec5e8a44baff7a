package apps_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/duepost/duepost/internal/testkit"
	"github.com/duepost/duepost/internal/testkit/fixture"
)

func TestAnAppKeepsARedactionKeyOfItsOwn(t *testing.T) {
	t.Parallel()
	ctx, url, app := t.Context(), testkit.RedisURL(t), testkit.App(t)
	f := fixture.Open(t, url, app, seededKeys)
	// As in a store that was written without one.
	require.NoError(t, f.Redis().HDel(ctx, f.Key("meta"), "redaction_key").Err())
	key := must(fixture.Open(t, url, app, seededKeys).StoredRedactionKey(ctx))
	require.NotEmpty(t, key)

	for range 2 {
		must(f.RotateKeys(ctx))
	}

	assert.Equal(t, key, must(f.RedactionKey(ctx)))
	assert.Equal(t, key, must(fixture.Open(t, url, app, seededKeys).RedactionKey(ctx)))
	assert.NotEqual(t, key, must(fixture.Open(t, url, testkit.App(t), seededKeys).RedactionKey(ctx)))
}
