package e2e_test

import (
	"log/slog"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"testing"

	"github.com/duepost/duepost/internal/testkit"
	"github.com/duepost/duepost/internal/testkit/duepost"
)

// TestConsoleBehindHTTPS puts two nodes behind proxies that end TLS and strip a path.
func TestConsoleBehindHTTPS(t *testing.T) {
	t.Parallel()
	const prefix = "/tools/duepost"
	first, second := httptest.NewUnstartedServer(nil), httptest.NewUnstartedServer(nil)
	options := duepost.Options{App: testkit.App(t), Env: duepost.Env{
		"REDIS_URL": testkit.StartRedis(t).URL(), "BASE_URL": "https://" + first.Listener.Addr().String() + prefix,
	}}
	dev := duepost.Dev(t, options)
	for proxy, node := range map[*httptest.Server]*duepost.Server{first: dev, second: duepost.Serve(t, options)} {
		proxy.Config.Handler = http.StripPrefix(prefix, httputil.NewSingleHostReverseProxy(&url.URL{Scheme: "http", Host: node.Addr()}))
		proxy.Config.ErrorLog = slog.NewLogLogger(slog.DiscardHandler, slog.LevelError) // Chromium refuses each certificate once
		proxy.StartTLS()
		t.Cleanup(proxy.Close)
	}

	runNodeTests(t, "console/proxied/https.test.js", dev.Env().With(duepost.Env{
		"CHROMIUM":     findChromium(t),
		"CONSOLE_LINK": dev.AwaitLine(`.* (\S+/console/enter\S+)`)[1],
		"SECOND_URL":   second.URL + prefix,
		"DIRECT_URL":   "http://" + dev.Addr(),
		"HOME":         t.TempDir(),
	}))
}
