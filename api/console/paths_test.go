package console_test

import (
	"io/fs"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/duepost/duepost/internal/auth"
	"github.com/duepost/duepost/internal/testkit"
	"github.com/duepost/duepost/internal/testkit/rig"
)

// underPath is an app with a plain node, and another behind a proxy that strips a path.
type underPath struct {
	plain         *rig.Rig
	proxy, direct string
}

func startUnderPath(t *testing.T, prefix string) underPath {
	app, node := testkit.App(t), &url.URL{Scheme: "http", Host: testkit.FreeAddr(t)}
	tokens := app + ":" + auth.GenerateSecret(app)
	proxy := httptest.NewServer(http.StripPrefix(prefix, httputil.NewSingleHostReverseProxy(node)))
	t.Cleanup(proxy.Close)
	rig.New(t, rig.Settings{"HTTP_TOKENS": tokens, "LISTEN_ADDR": node.Host, "BASE_URL": proxy.URL + prefix})
	return underPath{rig.New(t, rig.Settings{"HTTP_TOKENS": tokens}), proxy.URL, node.String()}
}

func (u underPath) browse(t *testing.T, origin string) *browser {
	b := newBrowser(t, u.plain)
	b.url = origin
	return b
}

func TestEveryLinkKeepsThePathOfBaseURL(t *testing.T) {
	t.Parallel()
	const root = "/tools/duepost/console"
	u := startUnderPath(t, "/tools/duepost")
	f := furnish(t, u.plain)
	live, failed := liveRun(t, u.plain, "live"), failedRun(t, u.plain, "failed")
	b := u.browse(t, u.proxy)
	require.Contains(t, b.post(root+"/sign-in", form{"token": u.plain.Token}).html, "Sign out")

	seen := map[string]bool{}
	for next := []string{root, root + "/sign-in", root + "/messages?q=" + f.waiting}; len(next) > 0; next = next[1:] {
		// Filters combine without end, so a page is opened once for each set of names in its query.
		page, err := url.Parse(next[0])
		require.NoError(t, err)
		names := page.Query()
		for name := range names {
			names.Set(name, "")
		}
		kind := page.Path + "?" + names.Encode()
		if seen[kind] {
			continue
		}
		seen[kind] = true

		v := b.get(next[0])
		require.Equal(t, http.StatusOK, v.status, next[0])
		for _, target := range v.all(`(?:\b(?:href|src|action|formaction)|name="(?:back|next)" value)="([^"#][^"]*)"`) {
			require.True(t, strings.HasPrefix(target, root), "%s leads to %s", next[0], target)
		}
		next = append(next, v.all(`\b(?:href|src)="([^"#]+)`)...)
	}
	for _, page := range append(f.pages, live.page, failed.page, "/static/console.js", "/schedules/s/edit") {
		assert.True(t, seen[root+page+"?"] || strings.Contains(page, "?"), "the crawl missed %s", page)
	}
}

func TestNoTemplateOrScriptWritesTheConsolesPath(t *testing.T) {
	for _, folder := range []string{"templates", "static"} {
		require.NoError(t, fs.WalkDir(os.DirFS("."), folder, func(path string, entry fs.DirEntry, err error) error {
			if err != nil || entry.IsDir() {
				return err
			}
			text, err := os.ReadFile(path)
			for line := range strings.Lines(string(text)) {
				assert.NotRegexp(t, `\B/console\b|\.URL\.(Path|RequestURI)`, line, "%s: use {{root}}, .Path or .Here in a template, and ROOT in a script", path)
			}
			return err
		}))
	}
}

func TestRedirectsAndCookiesKeepThePathWithOrWithoutTheProxy(t *testing.T) {
	t.Parallel()
	for _, prefix := range []string{"/duepost", "/console"} {
		u, root := startUnderPath(t, prefix), prefix+"/console"
		for origin, start := range map[string]string{u.proxy: root, u.direct: "/console"} {
			b := u.browse(t, origin)
			b.CheckRedirect = stayPut
			assert.Equal(t, root+"/sign-in?next="+url.QueryEscape(root+"/queues"), b.get(start+"/queues").header.Get("Location"))

			v := b.post(root+"/sign-in", form{"token": u.plain.Token, "next": root + "/queues"})
			assert.Equal(t, root+"/queues", v.header.Get("Location"))
			assert.Contains(t, v.header.Get("Set-Cookie"), "Path="+root+";")
			assert.Contains(t, b.get(root+"/queues").html, "Sign out")
			assert.Equal(t, root, b.post(root+"/sign-in", form{"token": u.plain.Token, "next": "/v2"}).header.Get("Location"))
			assert.Equal(t, root+"/sign-in", b.post(root+"/sign-out", nil).header.Get("Location"))
		}
		assert.Equal(t, http.StatusNotFound, u.browse(t, u.proxy).get(prefix+root+"/sign-in").status, "the path twice")
	}
}

func TestAWrongAddressGivesABrowserAPageAndAProgramJSON(t *testing.T) {
	t.Parallel()
	b := newBrowser(t, rig.New(t))
	b.CheckRedirect = stayPut
	const page, json = "text/html", "application/json"
	for _, c := range []struct {
		path, accept string
		status       int
		want         string
	}{
		{"/console/mesages", "*/*", 404, page},
		{"/console/sign-out", page, 405, page},
		{"/consol", page, 404, page},
		{"/consol", "*/*", 404, json},
		{"/", "*/*", 404, json},
		{"/v2/mesages", page, 404, json},
		{"/v2/keys/rotate", page, 405, json},
	} {
		b.header.Set("Accept", c.accept)
		v := b.get(c.path)
		assert.Equal(t, c.status, v.status, c)
		assert.Contains(t, v.header.Get("Content-Type"), c.want, c)
	}
	assert.Equal(t, "/console", b.get("/").header.Get("Location"))
}
