package apps_test

import (
	"log/slog"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/duepost/duepost/internal/apps"
	"github.com/duepost/duepost/internal/queue"
	"github.com/duepost/duepost/internal/redisx"
	"github.com/duepost/duepost/internal/subjects"
	"github.com/duepost/duepost/internal/testkit"
	"github.com/duepost/duepost/internal/testkit/fixture"
	"github.com/duepost/duepost/signing"
)

var seededKeys = signing.Keys{Current: "sig_seeded_current_key", Next: "sig_seeded_next_key"}

func TestSeededKeysApplyOnlyWhileTheStoreHasNone(t *testing.T) {
	t.Parallel()
	url, app := testkit.RedisURL(t), testkit.App(t)
	f := fixture.Open(t, url, app, seededKeys)
	assert.Equal(t, seededKeys, must(f.Keys(t.Context())).JWT)

	rotated := must(f.RotateKeys(t.Context())).JWT

	assert.Equal(t, rotated, must(fixture.Open(t, url, app, seededKeys).Keys(t.Context())).JWT)
	f.Add()
	assert.Equal(t, seededKeys.Next, f.ClaimOne().Keys.JWT.Current)
}

func TestWorkGoesOnAfterTheStoreLosesItsDataAndScripts(t *testing.T) {
	t.Parallel()
	server := testkit.StartRedis(t)
	f := fixture.Open(t, server.URL(), "app", seededKeys)
	require.NoError(t, server.Client().FlushAll(t.Context()).Err())
	require.NoError(t, server.Client().ScriptFlush(t.Context()).Err())

	f.Add()

	assert.Equal(t, seededKeys.Current, f.ClaimOne().Keys.JWT.Current)
}

func TestDataInANewerFormatIsRefused(t *testing.T) {
	t.Parallel()
	f := fixture.New(t)
	require.NoError(t, f.Redis().HSet(t.Context(), f.Key("meta"), "format", redisx.FormatWithDatabase+1).Err())

	_, err := queue.Publish(t.Context(), f.App, fixture.Draft())
	assert.ErrorContains(t, err, "NEWER")

	_, err = subjects.Open(t.Context(), apps.Options{URL: testkit.RedisURL(t), Database: apps.DatabaseOptions{URL: testkit.DatabaseOf(t, testkit.RedisURL(t))}, Apps: map[string]apps.Keys{f.Name(): {}}, Log: slog.Default()})
	assert.ErrorContains(t, err, "upgrade duepost")
}

func TestAPasswordStaysOutOfAURLError(t *testing.T) {
	t.Parallel()

	_, err := subjects.Open(t.Context(), apps.Options{URL: "redis://user:hunter2%zz@127.0.0.1:1", Log: slog.Default()})

	require.ErrorContains(t, err, "REDIS_URL")
	assert.NotContains(t, err.Error(), "hunter2")
}
