package svix_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/duepost/duepost/internal/auth"
	"github.com/duepost/duepost/internal/testkit"
	"github.com/duepost/duepost/internal/testkit/rig"
)

func TestAKeyBelongsToItsTokenAndURLAndKeepsNothingInClear(t *testing.T) {
	t.Parallel()
	store, app := testkit.StartRedis(t), testkit.App(t)
	second := auth.GenerateSecret(app)
	r := rig.New(t, rig.Settings{"REDIS_URL": store.URL(), "HTTP_TOKENS": fmt.Sprintf("%s:%s,%[1]s:%[3]s", app, auth.GenerateSecret(app), second)})
	for _, uid := range []string{"a", "b"} {
		r.Post(v1+"/app", nil, fmt.Sprintf(`{"name": "A", "uid": %q}`, uid)).OK()
	}
	open := func(c *rig.Client, uid, key string) string {
		return c.Post(v1+"/auth/app-portal-access/"+uid, rig.Header{"Idempotency-Key": key}, "{}").Object()["token"].(string)
	}

	token := open(r.Client, "a", "k")

	assert.Equal(t, token, open(r.Client, "a/", "k"))
	others := []string{open(r.Client, "b", "k"), open(r.As(second), "a", "k"), open(r.Client, "a", "auto_k")}
	assert.NotContains(t, others, token)
	var lifetimes []time.Duration
	keys, err := store.Client().Keys(t.Context(), "*once:*").Result()
	require.NoError(t, err)
	for _, key := range keys {
		assert.NotContains(t, fmt.Sprint(key, store.Client().HGetAll(t.Context(), key).Val()), "portal_")
		lifetimes = append(lifetimes, store.Client().TTL(t.Context(), key).Val().Round(10*time.Minute))
	}
	assert.ElementsMatch(t, []time.Duration{12 * time.Hour, 12 * time.Hour, 12 * time.Hour, 10 * time.Minute}, lifetimes)
}
