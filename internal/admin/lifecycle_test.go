package admin_test

import (
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/duepost/duepost/internal/admin"
	"github.com/duepost/duepost/internal/apps"
	"github.com/duepost/duepost/internal/testkit"
	"github.com/duepost/duepost/internal/testkit/rig"
)

// shopOnTwoNodes is the app "shop", with a client of each node.
type shopOnTwoNodes struct {
	t            *testing.T
	nodes        [2]*rig.Rig
	clients      [2]*rig.Client
	store, cache *testkit.Redis
}

func newShopOnTwoNodes(t *testing.T, quotas admin.Quotas) *shopOnTwoNodes {
	s := &shopOnTwoNodes{t: t, store: testkit.StartRedis(t), cache: testkit.StartRedis(t, "--maxmemory", "64mb", "--maxmemory-policy", "allkeys-lru")}
	for i := range s.nodes {
		s.nodes[i] = rig.New(t, rig.Settings{"REDIS_URL": s.store.URL(), "CACHE_REDIS_URL": s.cache.URL()})
	}
	require.NoError(t, s.create(quotas))
	return s
}

func (s *shopOnTwoNodes) create(quotas admin.Quotas) error {
	ctx, caller := s.t.Context(), s.nodes[0].AdminCaller()
	if _, err := admin.CreateApp(ctx, caller, "shop", quotas); err != nil {
		return err
	}
	_, secret, err := admin.CreateToken(ctx, caller, "shop", admin.NewToken{Name: "all"})
	s.clients = [2]*rig.Client{s.nodes[0].As(secret), s.nodes[1].As(secret)}
	return err
}

func (s *shopOnTwoNodes) update(changes admin.AppChanges) {
	_, err := admin.UpdateApp(s.t.Context(), s.nodes[0].AdminCaller(), "shop", changes)
	require.NoError(s.t, err)
	require.NoError(s.t, admin.Of(s.nodes[1].Store).Refresh(s.t.Context()))
}

func TestASuspendedAppKeepsItsWorkUntilItIsResumed(t *testing.T) {
	t.Parallel()
	s, release := newShopOnTwoNodes(t, admin.Quotas{}), make(chan struct{})
	held, later, other := rig.NewReceiver(t, rig.Hold(release)), rig.NewReceiver(t), rig.NewReceiver(t)
	s.clients[1].Publish(held.URL, rig.Header{"Upstash-Callback": later.URL}, "open")
	held.Next()

	s.update(admin.AppChanges{Suspended: new(true)})
	for _, client := range s.clients {
		client.Post("/v2/publish/"+later.URL, nil, "").Refused(http.StatusForbidden, "suspended")
	}
	close(release)
	rig.Await(t, "the open attempt to be recorded", func() bool {
		return s.store.Client().HGet(t.Context(), "duepost:{shop}:tally", "delivered").Val() == "1"
	})
	s.nodes[0].Publish(other.URL, rig.Header{"Upstash-Delay": "2s"}, "two sweeps later")
	other.Next()
	assert.Empty(t, later.All())

	s.update(admin.AppChanges{Suspended: new(false)})
	later.Next()
	assert.Len(t, held.All(), 1)
}

func TestADeletedAppLeavesNothingAndItsNameIsTakenUntilThen(t *testing.T) {
	t.Parallel()
	s, open := newShopOnTwoNodes(t, admin.Quotas{}), rig.NewReceiver(t, rig.Hold(nil))
	s.clients[1].Publish(open.URL, nil, strings.Repeat("blob", 5000))
	s.clients[0].Publish(open.URL, rig.Header{"Upstash-Delay": "1h"}, "")
	open.Next()
	require.NoError(t, s.cache.Client().Set(t.Context(), s.nodes[0].Store.App("shop").CacheKey("kv:k"), "v", 0).Err())
	kept := s.nodes[0].Publish(open.URL, rig.Header{"Upstash-Delay": "1h"}, "another app's")

	s.cache.Freeze()
	_, err := admin.DeleteApp(t.Context(), s.nodes[0].AdminCaller(), "shop")
	require.NoError(t, err)
	var refusal *apps.Error
	require.ErrorAs(t, s.create(admin.Quotas{}), &refusal)
	assert.Equal(t, apps.Conflict, refusal.Kind)
	s.cache.Thaw()

	rig.Await(t, "the deletion", func() bool { _, found := admin.Of(s.nodes[1].Store).App("shop"); return !found })
	for _, redis := range []*testkit.Redis{s.store, s.cache} {
		assert.Empty(t, redis.Client().Keys(t.Context(), "*{shop}*").Val())
	}
	s.nodes[0].Get("/v2/messages/" + kept).OK()

	require.NoError(t, s.create(admin.Quotas{}))
	assert.Empty(t, s.clients[1].Get("/v2/logs").Items("logs"))
	receiver := rig.NewReceiver(t)
	s.clients[1].Publish(receiver.URL, nil, "anew")
	receiver.Next()
}

func TestQuotasRefuseOnlyTheirAppAndSayWhy(t *testing.T) {
	t.Parallel()
	s, receiver := newShopOnTwoNodes(t, admin.Quotas{MessagesPerSecond: 2}), rig.NewReceiver(t)
	publish := func(node int) *rig.Reply {
		return s.clients[node].Post("/v2/publish/"+receiver.URL, rig.Header{"Upstash-Delay": "1h"}, strings.Repeat("x", 10_000))
	}
	untilRefused := func() (reply *rig.Reply) {
		turn := 0
		rig.Await(t, "a refusal", func() bool { turn++; reply = publish(turn % 2); return reply.Status >= 400 })
		return reply
	}

	item := `{"destination":"` + receiver.URL + `"}`
	s.clients[0].Post("/v2/batch", nil, "["+item+","+item+","+item+"]").Refused(http.StatusTooManyRequests, "can never fit")
	reply := untilRefused()
	reply.Refused(http.StatusTooManyRequests, "messagesPerSecond, which is 2")
	assert.Equal(t, "1", reply.Header.Get("Retry-After"))

	s.update(admin.AppChanges{MessagesPerSecond: new(int64(1000)), StoreBytes: new(int64(100_000))})
	untilRefused().Refused(http.StatusServiceUnavailable, "storeBytes, which is 100000")
	s.nodes[0].Publish(receiver.URL, nil, strings.Repeat("x", 200_000))
	assert.Len(t, receiver.Next().Body, 200_000)
	metrics := string(s.clients[0].Get("/metrics").OK().Body)
	assert.Contains(t, metrics, `duepost_app_quota{app="shop",quota="store_bytes"} 100000`)
	assert.Regexp(t, `duepost_app_quota_refusals_total{app="shop",quota="messages_per_second"} [12]`, metrics)

	s.update(admin.AppChanges{StoreBytes: new(int64(0))})
	publish(1).OK()
}
