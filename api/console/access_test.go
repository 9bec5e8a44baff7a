package console_test

import (
	"net/http"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/duepost/duepost/api/console"
	"github.com/duepost/duepost/internal/auth"
	"github.com/duepost/duepost/internal/testkit"
	"github.com/duepost/duepost/internal/testkit/rig"
)

func stayPut(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }

func TestTheSessionCookieIsGuardedAndIsNoToken(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	b := newBrowser(t, r)
	b.CheckRedirect = stayPut
	assert.Equal(t, 401, b.post("/console/sign-in", form{"token": "wrong"}).status)

	cookie, err := http.ParseSetCookie(b.post("/console/sign-in", form{"token": " QSTASH_TOKEN=" + r.Token + "\n"}).header.Get("Set-Cookie"))

	require.NoError(t, err)
	assert.Equal(t, []any{true, http.SameSiteLaxMode, "/console"}, []any{cookie.HttpOnly, cookie.SameSite, cookie.Path})
	assert.NotContains(t, cookie.Value, r.Token)
	r.As(cookie.Value).Get("/v2/schedules").Refused(401, "invalid token")
	r.As("").Do("GET", "/v2/schedules", rig.Header{"Cookie": cookie.Name + "=" + cookie.Value}, "").Refused(401, "no token")
	assert.Contains(t, b.get("/console").header.Get("Content-Security-Policy"), "default-src 'none'")

	b.header.Set("Sec-Fetch-Site", "cross-site")
	assert.Equal(t, 403, b.post("/console/do/rotate-keys", nil).status)
	b.header.Del("Sec-Fetch-Site")
	b.post("/console/sign-out", nil)
	assert.Equal(t, "/console/sign-in", b.get("/console").header.Get("Location"))
}

func TestASessionHoldsOnEveryNodeThatHasItsToken(t *testing.T) {
	t.Parallel()
	app := testkit.App(t)
	kept, removed := auth.GenerateSecret(app), auth.GenerateSecret(app)
	before := rig.New(t, rig.Settings{"HTTP_TOKENS": app + ":" + kept + "," + app + ":" + removed})
	after := rig.New(t, rig.Settings{"HTTP_TOKENS": app + ":" + kept})

	for token, want := range map[string]string{kept: "Sign out", removed: `name="token"`} {
		b := signIn(t, before, token)
		b.url = after.URL // cookies ignore the port
		assert.Contains(t, b.get("/console").html, want)
	}
}

func TestSigningInLeadsOnlyIntoTheConsole(t *testing.T) {
	r, b := open(t)
	b.CheckRedirect = stayPut
	after := func(next string) string {
		return b.post("/console/sign-in", form{"token": r.Token, "next": next}).header.Get("Location")
	}

	assert.Equal(t, "/console/messages?q=/..", after("/console/messages?q=/.."))
	for _, next := range []string{
		"", "https://a.test/console", "//a.test/console", "/consoles", "/console/../v2", "/console/%2e%2E/v2", "/console/.\t./v2", `/console/..\v2`,
	} {
		assert.Equal(t, "/console", after(next), next)
	}
}

func TestATokenSeesAndDoesOnlyWhatItMay(t *testing.T) {
	t.Parallel()
	app, other := testkit.App(t), testkit.App(t)
	full, reading, foreign := auth.GenerateSecret(app), auth.GenerateSecret(app), auth.GenerateSecret(other)
	r := rig.New(t, rig.Settings{"HTTP_TOKENS": app + ":" + full + "," + app + ":" + reading + ":read," + other + ":" + foreign})
	f := furnish(t, r)
	live, failed := liveRun(t, r, "live"), failedRun(t, r, "failed")
	owner, reader, stranger := signIn(t, r, full), signIn(t, r, reading), signIn(t, r, foreign)

	for _, page := range append(f.pages, "/runs", live.page, failed.page) {
		v := reader.get("/console" + page)
		assert.Equal(t, 200, v.status, page)
		assert.NotRegexp(t, `/console/(do/|send|keys|sources|new-)|/edit"|/bulk\?|name="do"`, v.html, page)
		assert.NotContains(t, owner.get("/console"+page).html, secret, page)
	}
	assert.NotContains(t, owner.get("/console/schedules/s/edit").html, secret)
	assert.Contains(t, owner.get("/console/messages/"+f.waiting).html, "<dt>X-Key</dt><dd>REDACTED:")
	assert.Empty(t, owner.search("text="+secret))

	posts := []string{"send", "keys", "new-schedule", "schedules/s/edit", "dead-letters/bulk?do=delete&id=" + f.letter}
	posts = append(posts, "new-source", "sources/in/edit", "new-credential", "credentials/out/edit", "new-alert", "alerts/ops/edit")
	for name := range console.Actions {
		posts = append(posts, "do/"+name)
	}
	for _, path := range posts {
		assert.Equal(t, 403, reader.post("/console/"+path, form{"id": f.waiting}).status, path)
	}

	assert.Equal(t, 403, reader.get("/console/sources/in").status, "its URL is a secret")

	assert.Empty(t, stranger.search(""))
	assert.Empty(t, stranger.runs(""))
	assert.Empty(t, stranger.runs("q="+live.id))
	assert.Equal(t, 404, stranger.get("/console"+live.page).status)
	assert.Contains(t, stranger.post("/console/do/cancel-run", form{"id": live.id}).problem(), "not found")
	for _, page := range []string{"messages/" + f.waiting, "messages/" + f.waiting + "/body", "schedules/s", "sources/in", "credentials/out/edit", "alerts/ops/edit"} {
		assert.Equal(t, 404, stranger.get("/console/"+page).status, page)
	}
}

func TestKeysAreHiddenUntilAskedFor(t *testing.T) {
	r, b := open(t)
	key := r.Get("/v2/keys").Object()["current"].(string)

	assert.NotContains(t, b.get("/console/keys").html, key)
	assert.Contains(t, b.post("/console/keys", nil).html, key)
}
