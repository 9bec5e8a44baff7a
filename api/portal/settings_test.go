package portal_test

import (
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/duepost/duepost/internal/testkit/rig"
	"github.com/duepost/duepost/internal/webhooks"
)

func TestOnlyTheAppsOwnOriginsMayFrameItsPortal(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	put := func(body string) *rig.Reply { return r.Do(http.MethodPut, "/v1/portal", nil, body) }
	framers := func(app string) string {
		page, err := http.Get(webhooks.PortalLink{App: app}.URL(r.URL))
		require.NoError(t, err)
		defer page.Body.Close()
		require.Equal(t, 200, page.StatusCode)
		_, origins, _ := strings.Cut(page.Header.Get("Content-Security-Policy"), "frame-ancestors ")
		return origins
	}
	assert.Equal(t, rig.Object{"displayName": "", "frameOrigins": []any{}}, r.Get("/v1/portal").Object())
	assert.Equal(t, "'none'", framers(r.App.Name()))

	put(`{"displayName": " Acme ", "frameOrigins": [" HTTPS://App.Example.com/ ", "https://app.example.com", "http://*.example.org:8080"]}`).OK()
	for _, origin := range []string{"", "*", "https:", "https://*", "example.com", "https://a.com/path", "https://a.com https://b.com", "https://a.com;script-src", "https://a.com,", "'self'"} {
		put(`{"frameOrigins": ["`+origin+`"]}`).Refused(400, "frameOrigins")
	}
	put(`{"frameOrigins": [`+strings.Repeat(`"https://a.com",`, webhooks.MaxFrameOrigins)+`"https://a.com"]}`).Refused(400, "at most")
	put(`{"displayName": "two\nlines"}`).Refused(400, "displayName")

	assert.Equal(t, rig.Object{"displayName": "Acme", "frameOrigins": []any{"https://app.example.com", "http://*.example.org:8080"}}, r.Get("/v1/portal").Object())
	assert.Equal(t, "https://app.example.com http://*.example.org:8080", framers(r.App.Name()))
	assert.Equal(t, "'none'", framers("another"))

	put(`{}`).OK()
	assert.Equal(t, "'none'", framers(r.App.Name()))
}
