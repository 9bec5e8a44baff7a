package admin_test

import (
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/duepost/duepost/internal/testkit"
	"github.com/duepost/duepost/internal/testkit/rig"
)

const appsPath = "/v1/admin/apps"

// onOwnRedis starts a node that shares its apps with no other test, and returns its admin's client too.
func onOwnRedis(t *testing.T) (*rig.Rig, *rig.Client) {
	r := rig.New(t, rig.Settings{"REDIS_URL": testkit.StartRedis(t).URL()})
	return r, r.Admin
}

// withShop is onOwnRedis with the app shop.
func withShop(t *testing.T) (*rig.Rig, *rig.Client) {
	r, admin := onOwnRedis(t)
	admin.Post(appsPath, nil, `{"name": "shop"}`).OK()
	return r, admin
}

// walk returns one field of every item of a list, read two at a time.
func walk(t *testing.T, c *rig.Client, path, list, field string) (values []any) {
	for query := "?count=2"; ; {
		page := c.Get(path + query)
		require.LessOrEqual(t, len(page.Items(list)), 2)
		values = append(values, rig.Column(page.Items(list), field)...)
		cursor, more := page.Object()["cursor"].(string)
		if !more {
			return values
		}
		query = "?count=2&cursor=" + url.QueryEscape(cursor)
	}
}

func TestAnAppIsCreatedOnceAndDeleted(t *testing.T) {
	t.Parallel()
	_, admin := onOwnRedis(t)

	created := admin.Post(appsPath, nil, `{"name": " shop ", "quotas": {"messagesPerSecond": 100, "storeBytes": "64MiB"}}`).Object()

	assert.Subset(t, created, rig.Object{"name": "shop", "state": "active", "fromEnvironment": false})
	assert.Equal(t, rig.Object{"messagesPerSecond": 100.0, "storeBytes": float64(64 << 20)}, created["quotas"])
	assert.Positive(t, created["createdAt"])
	admin.Post(appsPath, nil, `{"name": "shop"}`).Refused(409, "shop")
	assert.Equal(t, created["quotas"], admin.Get(appsPath + "/shop").Object()["quotas"])

	admin.Delete(appsPath + "/shop").OK()
	rig.Await(t, "the app to go", func() bool { return admin.Get(appsPath+"/shop").Status == 404 })
}

func TestAnAppIsListedWithWhatItHolds(t *testing.T) {
	t.Parallel()
	r, admin := withShop(t)
	shop := r.As(admin.Post(tokensPath, nil, `{"name": "ci"}`).Object()["secret"].(string))

	shop.Publish(rig.NewReceiver(t).URL, rig.Header{"Upstash-Delay": "1h"}, strings.Repeat("x", 5000))

	usage := map[any]rig.Object{}
	for _, app := range admin.Get(appsPath).Items("apps") {
		usage[app["name"]] = app["usage"].(rig.Object)
	}
	assert.EqualValues(t, 1, usage["shop"]["waiting"])
	assert.Greater(t, usage["shop"]["storeBytes"], 5000.0)
	assert.Zero(t, usage[r.App.Name()]["storeBytes"])
}

func TestAPatchChangesOnlyWhatItNames(t *testing.T) {
	t.Parallel()
	_, admin := withShop(t)

	for _, step := range []struct {
		body, state string
		quotas      rig.Object
	}{
		{`{"quotas": {"messagesPerSecond": 1e2}}`, "active", rig.Object{"messagesPerSecond": 100.0}},
		{`{"quotas": {"storeBytes": " 2 mb "}}`, "active", rig.Object{"messagesPerSecond": 100.0, "storeBytes": 2e6}},
		{`{"suspended": true}`, "suspended", rig.Object{"messagesPerSecond": 100.0, "storeBytes": 2e6}},
		{`{"quotas": {"messagesPerSecond": null}}`, "suspended", rig.Object{"storeBytes": 2e6}},
		{`{"quotas": {"messagesPerSecond": 5, "storeBytes": 0}, "suspended": false}`, "active", rig.Object{"messagesPerSecond": 5.0}},
		{`{"quotas": {"storeBytes": 3000000}}`, "active", rig.Object{"messagesPerSecond": 5.0, "storeBytes": 3e6}},
		{`{"quotas": null}`, "active", rig.Object{}},
	} {
		for _, app := range []rig.Object{admin.Do(http.MethodPatch, appsPath+"/shop", nil, step.body).Object(), admin.Get(appsPath + "/shop").Object()} {
			assert.Equal(t, step.state, app["state"], step.body)
			assert.Equal(t, step.quotas, app["quotas"], step.body)
		}
	}
}

func TestBadInputForAnAppNamesItsFieldAndChangesNothing(t *testing.T) {
	t.Parallel()
	r, admin := withShop(t)

	for _, body := range []string{`{}`, `{"name": ""}`, `{"name": 7}`, `{"name": "a b"}`, `{"name": "{a}"}`, `{"name": ".."}`} {
		admin.Post(appsPath, nil, body).Refused(400, "name")
	}
	for quotas, field := range map[string]string{
		`7`: "quotas", `[]`: "quotas", `{"bytes": 1}`: `"bytes"`,
		`{"messagesPerSecond": -1}`: "messagesPerSecond", `{"messagesPerSecond": 0.5}`: "messagesPerSecond",
		`{"messagesPerSecond": "many"}`: "messagesPerSecond", `{"messagesPerSecond": 1e30}`: "messagesPerSecond",
		`{"storeBytes": -1}`: "storeBytes", `{"storeBytes": "-1MiB"}`: "storeBytes", `{"storeBytes": ""}`: "storeBytes",
		`{"storeBytes": "0.5"}`: "storeBytes", `{"storeBytes": "lots"}`: "storeBytes", `{"storeBytes": true}`: "storeBytes",
	} {
		admin.Post(appsPath, nil, `{"name": "blog", "quotas": `+quotas+`}`).Refused(400, field)
		admin.Do(http.MethodPatch, appsPath+"/shop", nil, `{"suspended": true, "quotas": `+quotas+`}`).Refused(400, field)
	}
	admin.Do(http.MethodPatch, appsPath+"/shop", nil, `{"suspended": "yes"}`).Refused(400, "suspended")
	admin.Do(http.MethodPatch, appsPath+"/shop", nil, `{"name": "store"}`).Refused(400, `"name"`)
	admin.Get(appsPath+"?count=0").Refused(400, "count")
	admin.Get(appsPath+"?cursor=shop").Refused(400, "cursor")

	assert.ElementsMatch(t, []any{r.App.Name(), "shop"}, walk(t, admin, appsPath, "apps", "name"))
	assert.Equal(t, "active", admin.Get(appsPath + "/shop").Object()["state"])
}

func TestAnUnknownAppIsNotFound(t *testing.T) {
	t.Parallel()
	_, admin := withShop(t)
	const path = appsPath + "/blog"

	admin.Get(path).Refused(404, "blog")
	admin.Do(http.MethodPatch, path, nil, `{"suspended": true}`).Refused(404, "blog")
	admin.Delete(path).Refused(404, "blog")
	admin.Get(path+"/tokens").Refused(404, "blog")
	admin.Post(path+"/tokens", nil, `{"name": "ci"}`).Refused(404, "blog")
	admin.Delete(path+"/tokens/x").Refused(404, "not found")
}

func TestListsComeInPages(t *testing.T) {
	t.Parallel()
	r, admin := withShop(t)
	names, ids := []any{r.App.Name(), "shop"}, []any{}
	for i := range 5 {
		names = append(names, admin.Post(appsPath, nil, fmt.Sprintf(`{"name": "app-%d"}`, i)).Object()["name"])
		ids = append(ids, admin.Post(appsPath+"/shop/tokens", nil, fmt.Sprintf(`{"name": "token-%d"}`, i)).Object()["id"])
	}

	assert.ElementsMatch(t, names, walk(t, admin, appsPath, "apps", "name"))
	assert.ElementsMatch(t, ids, walk(t, admin, appsPath+"/shop/tokens", "tokens", "id"))
}

func TestWhatTheEnvironmentSetsIsMarkedAndStays(t *testing.T) {
	t.Parallel()
	r, admin := onOwnRedis(t)
	path := appsPath + "/" + r.App.Name()

	tokens := admin.Get(path + "/tokens").Items("tokens")

	require.Len(t, tokens, 1)
	assert.Equal(t, true, tokens[0]["fromEnvironment"])
	assert.Equal(t, true, admin.Get(path).Object()["fromEnvironment"])
	admin.Delete(path+"/tokens/"+tokens[0]["id"].(string)).Refused(409, "HTTP_TOKENS")
	admin.Delete(path).Refused(409, "HTTP_TOKENS")
	admin.Post(appsPath, nil, fmt.Sprintf(`{"name": %q}`, r.App.Name())).Refused(409, r.App.Name())
	r.Get("/v2/queues").OK()
}
