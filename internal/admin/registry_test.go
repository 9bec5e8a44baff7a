package admin_test

import (
	"fmt"
	"net/http"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/duepost/duepost/internal/admin"
	"github.com/duepost/duepost/internal/apps"
	"github.com/duepost/duepost/internal/auth"
	"github.com/duepost/duepost/internal/redisx"
	"github.com/duepost/duepost/internal/testkit"
	"github.com/duepost/duepost/internal/testkit/rig"
)

func TestMain(m *testing.M) {
	testkit.Main(m)
}

// node is one of the nodes on a Redis that its test has to itself.
type node struct {
	*rig.Rig
	t *testing.T
}

func startNode(t *testing.T, url, httpTokens string) node {
	return node{rig.New(t, rig.Settings{"REDIS_URL": url, "HTTP_TOKENS": httpTokens}), t}
}

func startTwoNodes(t *testing.T) (server *testkit.Redis, one, other node) {
	server = testkit.StartRedis(t)
	return server, startNode(t, server.URL(), ""), startNode(t, server.URL(), "")
}

func (n node) createApp(name string) admin.App {
	app, err := admin.CreateApp(n.t.Context(), n.AdminCaller(), name, admin.Quotas{})
	require.NoError(n.t, err)
	return app
}

func (n node) createToken(app, expiresIn string, scopes ...string) (id, secret string) {
	token, secret, err := admin.CreateToken(n.t.Context(), n.AdminCaller(), app, admin.NewToken{Name: "test", Scopes: scopes, ExpiresIn: expiresIn})
	require.NoError(n.t, err)
	return token.ID, secret
}

func (n node) revoke(app, id string) {
	require.NoError(n.t, admin.RevokeToken(n.t.Context(), n.AdminCaller(), app, id))
}

func (n node) accepts(secret string) bool {
	return n.As(secret).Get("/v2/schedules").Status == http.StatusOK
}

func (n node) awaitRefusal(secret string) {
	rig.Await(n.t, "the token to stop", func() bool { return n.As(secret).Get("/v2/schedules").Status == http.StatusUnauthorized })
}

func TestANewTokenWorksAtOnceOnEveryNodeUntilItIsRevoked(t *testing.T) {
	t.Parallel()
	server, one, other := startTwoNodes(t)
	other.Get("/healthz").OK()
	require.NoError(t, server.Client().Do(t.Context(), "ACL", "SETUSER", "default", "-publish").Err()) // so that every notice is lost

	one.createApp("shop")
	id, secret := one.createToken("shop", "")
	receiver := rig.NewReceiver(t)
	other.As(secret).Publish(receiver.URL, nil, "hello")
	receiver.Next()
	late := startNode(t, server.URL(), "")
	assert.NotNil(t, late.Store.App("shop"))
	assert.True(t, late.accepts(secret))
	assert.NotContains(t, fmt.Sprint(server.Client().HGetAll(t.Context(), one.Store.Server().Key("registry")).Val()), secret)

	one.revoke("shop", id)

	assert.False(t, one.accepts(secret))
	other.awaitRefusal(secret)
	late.awaitRefusal(secret)
}

func TestATokenIsNeverSentToADestination(t *testing.T) {
	t.Parallel()
	n := startNode(t, testkit.StartRedis(t).URL(), "")
	for _, app := range []string{"a", "ab", "abc"} { // each has another padding
		n.createApp(app)
		_, secret := n.createToken(app, "")
		callback := rig.Header{"Upstash-Callback": "http://127.0.0.1:1/?t=" + strings.TrimRight(secret, "=") + "x"}
		n.As(secret).Post("/v2/publish/http://127.0.0.1:1/", callback, "").Refused(400, "own token")
	}
}

func TestTheEndOfATokenEndsItsWaitsAndTakesNothing(t *testing.T) {
	t.Parallel()
	_, one, other := startTwoNodes(t)
	one.createApp("shop")
	_, kept := one.createToken("shop", "")
	id, secret := one.createToken("shop", "")
	keeper := other.As(kept)
	keeper.Post("/v1/lock/acquire", nil, `{"key":"k","ttl":"10m"}`).OK()

	var waits sync.WaitGroup
	for path, body := range map[string]string{
		"/v1/queues/jobs/receive": `{"wait":"20s"}`,
		"/v1/lock/acquire":        `{"key":"k","wait":"20s"}`,
		"/kafka/consume/g/i":      `{"topic":"news","timeout":20000}`,
	} {
		waits.Go(func() { assert.Equal(t, http.StatusUnauthorized, other.As(secret).Post(path, nil, body).Status, path) })
	}
	shop := other.Store.App("shop")
	rig.Await(t, "the polls to wait", func() bool { return shop.Polls("pull:jobs") == 1 && shop.Polls("topic:news") == 1 })
	one.revoke("shop", id)
	waits.Wait()

	keeper.Post("/v1/queues/jobs/push", nil, `{"body":"a"}`).OK()
	assert.Equal(t, []any{0.0}, rig.Column(keeper.Post("/v1/queues/jobs/receive", nil, `{}`).Items("messages"), "retried"))

	_, brief := one.createToken("shop", "1s")
	other.As(brief).Post("/v1/queues/jobs/receive", nil, `{"wait":"20s"}`).Refused(401, "expired")
	other.As(brief).Get("/v2/schedules").Refused(401, "expired")
}

func TestNodesFollowAStoreThatIsFlushedOrRestored(t *testing.T) {
	t.Parallel()
	ctx, server, fixed := t.Context(), testkit.StartRedis(t), auth.GenerateSecret("fixed")
	one, other := startNode(t, server.URL(), "fixed:"+fixed), startNode(t, server.URL(), "fixed:"+fixed)
	one.createApp("shop")
	earlyID, early := one.createToken("shop", "")
	restore := server.Client().TxPipeline()
	for _, name := range []string{"registry", "registry-changes"} {
		key := one.Store.Server().Key(name)
		restore.RestoreReplace(ctx, key, 0, server.Client().Dump(ctx, key).Val())
	}
	one.revoke("shop", earlyID)
	_, late := one.createToken("shop", "")
	require.True(t, other.accepts(late))

	_, err := restore.Exec(ctx)
	require.NoError(t, err)
	other.awaitRefusal(late)
	assert.True(t, other.accepts(early))

	require.NoError(t, server.Client().FlushAll(ctx).Err())
	other.awaitRefusal(early)
	rig.Await(t, "the app to go", func() bool { return other.Store.App("shop") == nil })
	assert.True(t, other.accepts(fixed))
	one.createApp("shop")
	_, again := one.createToken("shop", "")
	assert.True(t, other.accepts(again))
}

func TestKnownTokensWorkWhileTheRegistrysPrimaryIsDown(t *testing.T) {
	t.Parallel()
	cluster := testkit.StartCluster(t)
	n := startNode(t, cluster.URL(), "")
	var home, elsewhere *testkit.Redis
	for _, primary := range cluster.Primaries {
		if primary.Client().Exists(t.Context(), n.Store.Server().Key("meta")).Val() == 1 {
			home = primary
		} else {
			elsewhere = primary
		}
	}
	app := cluster.AppOn(elsewhere)
	n.createApp(app)
	id, secret := n.createToken(app, "")

	home.Freeze()
	receiver := rig.NewReceiver(t)
	n.As(secret).Publish(receiver.URL, nil, "hello")
	receiver.Next()
	home.Thaw()

	n.revoke(app, id)
	assert.False(t, n.accepts(secret))
}

func TestNodesThatChangeTheRegistryAtOnceAgree(t *testing.T) {
	t.Parallel()
	_, one, other := startTwoNodes(t)
	var calls sync.WaitGroup
	created := make(chan string, 20)
	for i := range cap(created) {
		calls.Go(func() {
			app, err := admin.CreateApp(t.Context(), []node{one, other}[i%2].AdminCaller(), fmt.Sprint("app-", i/2), admin.Quotas{})
			if err == nil {
				created <- app.Name
			} else {
				assert.ErrorContains(t, err, "exists already")
			}
		})
	}
	calls.Wait()

	assert.Len(t, created, 10)
	for _, n := range []node{one, other} {
		listed, err := admin.ListApps(t.Context(), n.AdminCaller())
		require.NoError(t, err)
		assert.Len(t, listed, 10)
	}
}

func TestAnAppFromTheEnvironmentOutlivesItOnceItHasATokenOfItsOwn(t *testing.T) {
	t.Parallel()
	ctx, url := t.Context(), testkit.StartRedis(t).URL()
	n := startNode(t, url, "shop:"+auth.GenerateSecret("shop")+",blog:"+auth.GenerateSecret("blog"))
	_, secret := n.createToken("shop", "")
	_, err := admin.UpdateApp(ctx, n.AdminCaller(), "blog", admin.AppChanges{StoreBytes: new(int64(1 << 30))})
	require.NoError(t, err)

	var tokens []admin.Token
	require.True(t, n.accepts(n.Token))
	rig.Await(t, "its use to be recorded", func() bool {
		tokens, err = admin.ListTokens(ctx, n.AdminCaller(), "shop")
		return err == nil && !tokens[0].LastUsedAt.IsZero()
	})
	assert.True(t, tokens[0].FromEnvironment)
	assert.Zero(t, tokens[1].LastUsedAt)
	assert.ErrorContains(t, admin.RevokeToken(ctx, n.AdminCaller(), "shop", tokens[0].ID), "HTTP_TOKENS")
	_, err = admin.DeleteApp(ctx, n.AdminCaller(), "shop")
	assert.ErrorContains(t, err, "HTTP_TOKENS")

	later := startNode(t, url, "")
	assert.True(t, later.accepts(secret))
	assert.False(t, later.accepts(n.Token))
	assert.Nil(t, later.Store.App("blog"))
}

func TestNamesAndScopesAreReadAsPeopleTypeThem(t *testing.T) {
	t.Parallel()
	ctx, n := t.Context(), startNode(t, testkit.StartRedis(t).URL(), "")
	assert.Equal(t, "Shop", n.createApp(" Shop\n").Name)
	_, err := admin.CreateApp(ctx, n.AdminCaller(), "shop", admin.Quotas{})
	assert.ErrorContains(t, err, "the app Shop exists")

	for typed, want := range map[string][]string{
		"Read":                 {"read"},
		" read, PUBLISH + kv ": {"publish", "read", "kv"},
		"read publish read":    {"publish", "read"},
		"Hook = Orders":        {"hook=Orders"},
		"Prefix = Cart:":       {"prefix=Cart:"},
		"kv,commands=set,Get":  {"commands=GET+SET"},

		"prefix=a:b commands = get del get": {"commands=DEL+GET", "prefix=a:b"},
	} {
		token, _, err := admin.CreateToken(ctx, n.AdminCaller(), "shop ", admin.NewToken{Name: " CI  job ", Scopes: []string{typed}, ExpiresIn: " 30D "})
		require.NoError(t, err)
		assert.Equal(t, []any{"Shop", "CI job", want, 30 * 24 * time.Hour}, []any{token.App, token.Name, token.Scopes, token.ExpiresAt.Sub(token.CreatedAt)})
	}

	fieldOf := func(err error) string {
		var refusal *apps.Error
		require.ErrorAs(t, err, &refusal)
		return refusal.Field
	}
	for field, all := range map[string][]admin.NewToken{
		"name":      {{}, {Name: strings.Repeat("x", 101)}, {Name: "a\x1b"}},
		"scopes":    {{Name: "a", Scopes: []string{"admin"}}, {Name: "a", Scopes: []string{" "}}, {Name: "a", Scopes: []string{"hook=g", "read"}}},
		"expiresIn": {{Name: "a", ExpiresIn: "0"}, {Name: "a", ExpiresIn: "soon"}, {Name: "a", ExpiresIn: "3651d"}},
	} {
		for _, wanted := range all {
			_, _, err := admin.CreateToken(ctx, n.AdminCaller(), "Shop", wanted)
			assert.Equal(t, field, fieldOf(err))
		}
	}
	for _, name := range []string{"", "..", "@server", "a}b", strings.Repeat("x", 65)} {
		_, err := admin.CreateApp(ctx, n.AdminCaller(), name, admin.Quotas{})
		assert.Equal(t, "name", fieldOf(err))
	}
}

func TestAnAppHasOnlySoManyTokensAndLosesAllWhenItIsDeleted(t *testing.T) {
	t.Parallel()
	ctx, url := t.Context(), testkit.StartRedis(t).URL()
	one, other := startNode(t, url, ""), startNode(t, url, "")
	one.createApp("shop")
	_, secret := one.createToken("shop", "")
	require.NoError(t, admin.Of(one.Store).AddTokens(ctx, "shop", admin.MaxTokensPerApp-1))

	_, _, err := admin.CreateToken(ctx, other.AdminCaller(), "shop", admin.NewToken{Name: "one too many"})
	assert.ErrorIs(t, err, redisx.ErrLimit)

	_, err = admin.DeleteApp(ctx, one.AdminCaller(), "shop")
	require.NoError(t, err)
	other.awaitRefusal(secret)
	assert.Empty(t, admin.Of(other.Store).Tokens("shop"))
}

func TestWrongTokensAreSlowedAndGoodOnesFromTheSameAddressWork(t *testing.T) {
	t.Parallel()
	n := rig.New(t)
	rig.Await(t, "a refusal to be slow", func() bool {
		start := time.Now()
		n.As(auth.GenerateSecret("guess")).Get("/v2/schedules").Refused(401, "invalid token")
		return time.Since(start) > 300*time.Millisecond
	})
	n.Get("/v2/schedules").OK()
	n.Admin.Get("/v2/schedules").Refused(403, "read")
}
