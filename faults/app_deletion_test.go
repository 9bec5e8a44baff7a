package faults_test

import (
	"log/slog"
	"net/http"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/duepost/duepost/internal/admin"
	"github.com/duepost/duepost/internal/apps"
	"github.com/duepost/duepost/internal/auth"
	"github.com/duepost/duepost/internal/testkit"
	"github.com/duepost/duepost/internal/testkit/fixture"
	"github.com/duepost/duepost/internal/testkit/rig"
	"github.com/duepost/duepost/signing"
)

func TestADeletionSurvivesAKilledNodeAndAKilledStore(t *testing.T) {
	t.Parallel()
	const keys = 100_000
	ctx, redis, bystander := t.Context(), testkit.StartRedis(t), testkit.App(t)

	// This registry does not run, so only the nodes delete.
	store := fixture.Open(t, redis.URL(), bystander, signing.Keys{}).Store()
	registry, err := admin.Open(ctx, store, admin.Options{Log: slog.New(slog.DiscardHandler)})
	require.NoError(t, err)
	caller := &apps.Caller{Store: store, Token: &auth.Token{Name: "ADMIN_TOKEN", Scopes: auth.Admin}}
	_, err = admin.CreateApp(ctx, caller, "shop", admin.Quotas{})
	require.NoError(t, err)
	fill := `for i = 1, ARGV[1] do redis.call("SET", "duepost:{shop}:kv:" .. i, i) end return 1`
	require.NoError(t, redis.Client().Eval(ctx, fill, nil, keys).Err())
	left := func() int { return len(redis.Client().Keys(ctx, "*{shop}*").Val()) }

	node := serveNode(t, bystander, redis.URL(), nil)
	kept := operate(t, node).publish(rig.NewReceiver(t).URL, rig.Header{"Upstash-Delay": "1h"}, "")
	_, err = admin.DeleteApp(ctx, caller, "shop")
	require.NoError(t, err)
	rig.Await(t, "the deletion to begin", func() bool { return redis.Client().DBSize(ctx).Val() < keys })
	node.Kill()
	redis.Kill()
	redis.Start()
	require.Positive(t, left(), "the kill came after the deletion")
	rig.Await(t, "the store to be back", func() bool { return registry.Refresh(ctx) == nil })
	_, err = admin.CreateApp(ctx, caller, "shop", admin.Quotas{})
	require.ErrorContains(t, err, "still being deleted")

	serveNode(t, bystander, redis.URL(), nil)
	peer := serveNode(t, bystander, redis.URL(), nil)
	rig.Await(t, "the deletion to end", func() bool {
		require.NoError(t, registry.Refresh(ctx))
		_, found := registry.App("shop")
		return !found
	})
	assert.Zero(t, left())
	assert.Equal(t, http.StatusOK, rig.Connect(t, peer.URL, peer.Token).Get("/v2/messages/"+kept).Status)
}
