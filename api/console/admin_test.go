package console_test

import (
	"fmt"
	"net/http"
	"regexp"
	"strings"
	"testing"

	"github.com/gin-gonic/gin"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/duepost/duepost/api/console"
	"github.com/duepost/duepost/internal/auth"
	"github.com/duepost/duepost/internal/testkit"
	"github.com/duepost/duepost/internal/testkit/rig"
)

const (
	appsPage = "/console/admin/apps"
	shopPage = appsPage + "/shop"
)

// openAdmin signs in as the admin of a server that has a store to itself, and the app shop.
func openAdmin(t *testing.T) (*rig.Rig, *browser, rig.Settings) {
	t.Parallel()
	settings := rig.Settings{"REDIS_URL": testkit.StartRedis(t).URL(), "ADMIN_TOKEN": auth.GenerateSecret("admin")}
	r := rig.New(t, settings)
	b := signIn(t, r, " ADMIN_TOKEN="+settings["ADMIN_TOKEN"]+"\n")
	require.Empty(t, b.post("/console/do/create-app", form{"name": "shop"}).problem())
	return r, b, settings
}

// press sends the form of an action that a page offers, with the hidden fields that it has there.
func (b *browser) press(v view, action string, fields form) view {
	found := regexp.MustCompile(`(?s)action="/console/do/` + action + `".*?name="id" value="(.*?)".*?name="back" value="(.*?)"`).FindStringSubmatch(v.html)
	require.NotNil(b.t, found, "the page does not offer %s", action)
	all := form{"id": found[1], "back": found[2]}
	for name, value := range fields {
		all[name] = value
	}
	return b.post("/console/do/"+action, all)
}

func (v view) secret() string { return strings.Join(v.all(`<pre>(.*)</pre>`), "") }

// sendTokenForm leaves the form's hidden id in fields, which can then be sent again.
func (b *browser) sendTokenForm(fields form) view {
	fields["id"] = b.get(shopPage + "/new-token").all(`name="id" value="(.*?)"`)[0]
	return b.post(shopPage+"/new-token", fields)
}

func (b *browser) newToken(fields form) string {
	v := b.sendTokenForm(fields)
	require.NotEmpty(b.t, v.secret(), v.problem())
	return v.secret()
}

func (b *browser) deleteShop() {
	require.Empty(b.t, b.press(b.get(shopPage), "delete-app", form{"confirmation": "shop"}).problem())
	rig.Await(b.t, "the app to go", func() bool { return b.get(shopPage).status == http.StatusNotFound })
}

func TestTheAdminsPagesAndAnAppsAreClosedToEachOther(t *testing.T) {
	r, admin, _ := openAdmin(t)
	owner := signIn(t, r, r.Token)
	engine := gin.New()
	console.Mount(engine, console.Options{})
	forAnyone := regexp.MustCompile(`^/console(/static/.*|/sign-in|/sign-out|/enter|/do/:action|)$`)

	refused := map[*browser]int{}
	for _, route := range engine.Routes() {
		if forAnyone.MatchString(route.Path) {
			continue
		}
		outsider := admin
		if strings.HasPrefix(route.Path, "/console/admin/") {
			outsider = owner
		}
		v := outsider.do(route.Method, regexp.MustCompile(`:\w+`).ReplaceAllString(route.Path, "shop"), "once=1")
		assert.Equal(t, 403, v.status, "%s %s", route.Method, route.Path)
		refused[outsider]++
	}
	for name := range console.Actions {
		outsider := admin
		if _, isAdmins := console.AdminActions[name]; isAdmins {
			outsider = owner
		}
		assert.Equal(t, 403, outsider.post("/console/do/"+name, form{"id": "shop", "name": "other"}).status, name)
	}

	assert.Greater(t, refused[admin], 20)
	assert.Greater(t, refused[owner], 4)
	assert.Equal(t, []string{"Apps", "Audit log"}, admin.get("/console").all(`</svg>([^<]+)</a>`))
	assert.NotContains(t, owner.get("/console").html, "/console/admin")
}

func TestAppsAreFoundAndPaged(t *testing.T) {
	r, b, _ := openAdmin(t)
	for i := range 51 {
		require.Empty(t, b.post("/console/do/create-app", form{"name": fmt.Sprintf("team-%02d", i)}).problem())
	}
	const names = `href="/console/admin/apps/([^"]+)"`

	first := b.get(appsPage + "?q=TEAM")

	assert.Len(t, first.all(names), 50)
	assert.Equal(t, []string{"team-50"}, b.get(first.all(`href="([^"]*cursor=[^"]*)"`)[0]).all(names))
	assert.NotContains(t, first.html, "HTTP_TOKENS")
	assert.Contains(t, b.get(appsPage+"?q="+r.App.Name()).html, "HTTP_TOKENS")
	assert.NotRegexp(t, `delete-app|revoke-token`, b.get(appsPage+"/"+r.App.Name()).html)
	assert.Equal(t, 409, b.post("/console/do/create-app", form{"name": "shop"}).status)
}

func TestQuotasAreReadAsPeopleTypeThem(t *testing.T) {
	r, b, settings := openAdmin(t)
	set := func(rate, size string) view {
		return b.press(b.get(shopPage), "set-quotas", form{"quotas.messagesPerSecond": rate, "quotas.storeBytes": size})
	}
	quotas := func() any { return r.As(settings["ADMIN_TOKEN"]).Get("/v1/admin/apps/shop").Object()["quotas"] }
	want := map[string]any{"messagesPerSecond": 1500.0, "storeBytes": 1.5e9}

	shown := set(" 1,500 ", "1.5 gb")
	assert.EqualValues(t, want, quotas())

	set(shown.all(`name="quotas.messagesPerSecond" value="(.*?)"`)[0], shown.all(`name="quotas.storeBytes" value="(.*?)"`)[0])
	assert.EqualValues(t, want, quotas(), "saving the form as it reads has changed a quota")

	for _, bad := range []string{"lots", "-1", "1,5", "0.4"} {
		assert.Contains(t, set(bad, "").problem(), "Messages a second: ", bad)
	}
	for _, bad := range []string{"lots", "-1", "1,5 GB", "0.4", "15 EiB"} {
		assert.Contains(t, set("", bad).problem(), "Size in the store: ", bad)
	}
	assert.EqualValues(t, want, quotas())
	assert.Equal(t, []string{"", "", ""}, set("", "").all(`name="quotas.\w+" value="(.*?)"`))

	b.press(b.get(shopPage), "set-quotas", form{"quotas.vectorBytes": "4 GiB"})
	assert.EqualValues(t, map[string]any{"vectorBytes": float64(4 << 30)}, quotas())
}

func TestATokensSecretSurvivesADoubleClickButNotAReload(t *testing.T) {
	r, b, _ := openAdmin(t)
	fields := form{"once": "1", "name": "deploys", "read": "yes", "expires": "30d"}

	secret := b.newToken(fields)

	assert.Equal(t, secret, b.newToken(fields))
	app := b.get(shopPage)
	ids := app.all(`name="id" value="shop ([0-9a-f]{12})"`)
	require.Len(t, ids, 1)
	assert.NotContains(t, app.html, secret)
	assert.Regexp(t, `in (29|30) d`, app.html)
	assert.Contains(t, b.get(shopPage+"/tokens/"+ids[0]).html, "The secret is not shown again")
	r.As(secret).Get("/v2/schedules").OK()
	r.As(secret).Get("/v2/keys").Refused(403, "manage")
	assert.Contains(t, b.get("/console/admin/audit").html, "token.create")
}

func TestARefusedTokenFormComesBack(t *testing.T) {
	r, b, _ := openAdmin(t)
	for cause, fields := range map[string]form{
		"Scopes: tick":    {"name": "n"},
		"Scopes: a hook":  {"name": "n", "read": "yes", "hook": "g"},
		"Hook group: ":    {"name": "n", "hook": "g+manage"},
		"Key prefix: ":    {"name": "n", "prefix": "a+commands=del"},
		"FLUSHALL":        {"name": "n", "commands": "get, flushall"},
		"be combined":     {"name": "n", "read": "yes", "prefix": "cart:"},
		"Expires after: ": {"name": "n", "read": "yes", "expires": "soon"},
		"Name: ":          {"read": "yes"},
	} {
		v := b.sendTokenForm(fields)
		assert.Equal(t, 400, v.status, cause)
		assert.Contains(t, v.problem(), cause)
		assert.Equal(t, []string{fields["name"]}, v.all(`name="name" value="(.*?)"`), cause)
		assert.Equal(t, fields["read"] != "", strings.Contains(v.html, `name="read" value="yes" checked`), cause)
	}
	assert.Contains(t, b.get(shopPage).html, "No tokens")

	r.As(b.newToken(form{"name": "n", "hook": " orders "})).Post("/v2/publish/other", nil, "").Refused(403, "only to the URL group orders")

	narrowed := r.As(b.newToken(form{"name": "carts", "kv": "yes", "commands": "set, Get", "prefix": " cart: "}))
	narrowed.Get("/redis/set/cart:1/tea").OK()
	narrowed.Get("/redis/get/user:1").Refused(400, "NOPERM")
	narrowed.Get("/redis/del/cart:1").Refused(400, "NOPERM")
}

func TestASessionFollowsItsTokenAndItsApp(t *testing.T) {
	r, b, _ := openAdmin(t)
	user := signIn(t, r, b.newToken(form{"name": "support desk", "read": "yes"}))
	assert.Contains(t, user.get("/console").html, "support desk")

	b.press(b.get(shopPage), "suspend-app", nil)
	refused := user.get("/console")
	assert.Contains(t, refused.problem(), "suspended")
	assert.Contains(t, refused.html, "Sign out")

	b.press(b.get(shopPage), "resume-app", nil)
	assert.Equal(t, 200, user.get("/console").status)

	b.press(b.get(shopPage), "revoke-token", nil)
	assert.False(t, admits(t, r, user.sessionCookie()))

	fields := form{"name": "brief", "read": "yes", "publish": "yes", "expires": "4s"}
	cookie := signIn(t, r, b.newToken(fields)).sessionCookie()
	rig.Await(t, "the session to end", func() bool { return !admits(t, r, cookie) })
}

func TestNothingReachesALaterAppOfTheSameName(t *testing.T) {
	r, b, _ := openAdmin(t)
	fields := form{"once": "1", "name": "n", "read": "yes"}
	secret := b.newToken(fields)
	cookie, old := signIn(t, r, secret).sessionCookie(), b.get(shopPage)
	assert.Contains(t, b.press(old, "delete-app", form{"confirmation": "shoq"}).problem(), "nothing was deleted")

	b.deleteShop()
	require.Empty(t, b.post("/console/do/create-app", form{"name": "shop"}).problem())

	assert.False(t, admits(t, r, cookie))
	assert.NotContains(t, b.post(shopPage+"/new-token", fields).html, secret)
	fields["once"] = "2"
	assert.Contains(t, b.post(shopPage+"/new-token", fields).problem(), "another of the same name")
	for _, action := range []string{"delete-app", "suspend-app", "set-quotas"} {
		assert.Contains(t, b.press(old, action, form{"confirmation": "shop"}).problem(), "another of the same name", action)
	}
	assert.Contains(t, b.get(shopPage).html, "Active")
}

func TestNothingReachesALaterAdminToken(t *testing.T) {
	_, b, settings := openAdmin(t)
	fields := form{"once": "1", "name": "n", "read": "yes"}
	secret := b.newToken(fields)
	later := auth.GenerateSecret("admin")
	r := rig.New(t, settings, rig.Settings{"ADMIN_TOKEN": later})

	assert.False(t, admits(t, r, b.sessionCookie()))
	assert.NotEqual(t, secret, signIn(t, r, later).newToken(fields))
}

func TestAStaleDialogSavesOnlyTheQuotaThatWasEdited(t *testing.T) {
	r, b, settings := openAdmin(t)
	const rate, size = "quotas.messagesPerSecond", "quotas.storeBytes"
	save := func(dialog view, typed string) view {
		fields := form{}
		for _, name := range []string{rate, size, "original." + rate, "original." + size} {
			fields[name] = dialog.all(`name="` + name + `" value="(.*?)"`)[0]
		}
		fields[rate] = typed
		return b.press(dialog, "set-quotas", fields)
	}
	stale := b.press(b.get(shopPage), "set-quotas", form{rate: "5", size: "1 MB"})
	b.press(stale, "set-quotas", form{rate: "5", size: "2 MB"})

	refused := save(stale, "lots")
	require.NotEmpty(t, refused.problem())
	require.Empty(t, save(refused, "7").problem())
	require.Empty(t, save(stale, "5").problem())

	assert.EqualValues(t, map[string]any{"messagesPerSecond": 7.0, "storeBytes": 2e6}, r.As(settings["ADMIN_TOKEN"]).Get("/v1/admin/apps/shop").Object()["quotas"])
}
