package store

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/duepost/duepost/internal/testkit"
)

func TestAnAppKeepsARedactionKeyOfItsOwn(t *testing.T) {
	t.Parallel()
	ctx, url, app := t.Context(), testkit.RedisURL(t), testkit.App(t)
	f := openFixture(t, url, app, seededKeys)
	// As in a store that was written without one.
	require.NoError(t, f.redis().HDel(ctx, f.Key("meta"), "redaction_key").Err())
	key := must(openFixture(t, url, app, seededKeys).readRedactionKey(ctx))
	require.NotEmpty(t, key)

	for _, kind := range []KeyKind{JWTKeys, JWTKeys, WebhookKeys, WebhookKeys} {
		must(f.RotateKeys(ctx, kind))
	}

	assert.Equal(t, key, must(f.RedactionKey(ctx)))
	assert.Equal(t, key, must(openFixture(t, url, app, seededKeys).RedactionKey(ctx)))
	assert.NotEqual(t, key, must(openFixture(t, url, testkit.App(t), seededKeys).RedactionKey(ctx)))
}
