package console_test

import (
	"net/http"
	"net/url"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/duepost/duepost/internal/apps"
	"github.com/duepost/duepost/internal/auth"
	"github.com/duepost/duepost/internal/testkit"
	"github.com/duepost/duepost/internal/testkit/rig"
)

func (b *browser) sessionCookie() string {
	address, err := url.Parse(b.url + "/console")
	require.NoError(b.t, err)
	for _, cookie := range b.Jar.Cookies(address) {
		if cookie.Name == "duepost-session" {
			return cookie.Value
		}
	}
	return ""
}

// admits reports whether a node takes a cookie for a session.
func admits(t *testing.T, r *rig.Rig, cookie string) bool {
	b := newBrowser(t, r)
	b.header.Set("Cookie", "duepost-session="+cookie)
	v := b.get("/console/send") // which reads nothing else from the store
	require.Equal(t, http.StatusOK, v.status)
	return strings.Contains(v.html, "Sign out")
}

func TestSigningOutEndsThatSessionOnEveryNode(t *testing.T) {
	t.Parallel()
	app := testkit.App(t)
	settings := rig.Settings{"HTTP_TOKENS": app + ":" + auth.GenerateSecret(app)}
	first, second := rig.New(t, settings), rig.New(t, settings)
	b, colleague := signIn(t, first, first.Token), signIn(t, first, first.Token)
	replaced := b.sessionCookie()
	b.post("/console/sign-in", form{"token": first.Token})
	copied := b.sessionCookie()
	require.True(t, admits(t, first, copied))
	require.True(t, admits(t, second, copied))

	b.url = second.URL
	b.post("/console/sign-out", nil)

	for _, node := range []*rig.Rig{first, second} {
		assert.False(t, admits(t, node, copied))
		assert.False(t, admits(t, node, replaced))
		assert.True(t, admits(t, node, colleague.sessionCookie()))
	}
}

func TestASessionBelongsToItsTokenAndExpires(t *testing.T) {
	t.Parallel()
	app := testkit.App(t)
	full, reading := auth.GenerateSecret(app), auth.GenerateSecret(app)
	r := rig.New(t, rig.Settings{"HTTP_TOKENS": app + ":" + full + "," + app + ":" + reading + ":read"})
	cookie := signIn(t, r, full).sessionCookie()
	id, secret, _ := strings.Cut(cookie, ".")
	_, readerSecret, _ := strings.Cut(signIn(t, r, reading).sessionCookie(), ".")
	for _, wrong := range []string{id, id + ".", id + "." + readerSecret, secret} {
		assert.False(t, admits(t, r, wrong), wrong)
	}

	key := r.App.Key("sessions:" + id)
	left, err := r.App.Do(t.Context(), "TTL", key).Int()
	require.NoError(t, err)
	assert.InDelta(t, (7 * 24 * time.Hour).Seconds(), left, 600)
	stored, err := r.App.Do(t.Context(), "ZRANGE", key, 0, -1).Strings()
	require.NoError(t, err)
	require.Len(t, stored, 1)
	assert.False(t, admits(t, r, id+"."+stored[0]), "what the store holds signs in")

	require.True(t, admits(t, r, cookie))
	require.NoError(t, r.App.Do(t.Context(), "ZADD", key, time.Now().Add(-time.Hour).UnixMilli(), stored[0]).Err())
	assert.False(t, admits(t, r, cookie))
}

func TestATokenHasALimitedNumberOfSessions(t *testing.T) {
	r, b := open(t)
	id, _, _ := strings.Cut(b.sessionCookie(), ".")
	start := func() string {
		secret, err := r.App.Sessions(id).Start(t.Context())
		require.NoError(t, err)
		return id + "." + secret
	}
	for range apps.MaxSessions - 1 {
		start()
	}
	require.True(t, admits(t, r, b.sessionCookie()))

	assert.True(t, admits(t, r, start()))
	assert.False(t, admits(t, r, b.sessionCookie()))
}

func TestSigningInAndOutWorkWhenTheStoreIsFull(t *testing.T) {
	t.Parallel()
	store := testkit.StartRedis(t)
	r := rig.New(t, rig.Settings{"REDIS_URL": store.URL()})
	require.NoError(t, store.Client().ConfigSet(t.Context(), "maxmemory", "1").Err())
	require.ErrorContains(t, store.Client().Set(t.Context(), "k", "v", 0).Err(), "OOM")

	b := signIn(t, r, r.Token)
	copied := b.sessionCookie()
	require.True(t, admits(t, r, copied))
	b.post("/console/sign-out", nil)

	assert.False(t, admits(t, r, copied))
}

func TestSigningOutSaysSoIfTheStoreIsDown(t *testing.T) {
	t.Parallel()
	store := testkit.StartRedis(t)
	r := rig.New(t, rig.Settings{"REDIS_URL": store.URL()})
	b := signIn(t, r, r.Token)
	store.Kill()
	defer store.Start()

	v := b.post("/console/sign-out", nil)

	assert.Equal(t, http.StatusServiceUnavailable, v.status)
	assert.Equal(t, "You may still be signed in: the store is unavailable. Try again.", v.problem())
	assert.NotEmpty(t, b.sessionCookie())
}
