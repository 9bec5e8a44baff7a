package console_test

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/duepost/duepost/internal/auth"
	"github.com/duepost/duepost/internal/testkit"
	"github.com/duepost/duepost/internal/testkit/rig"
)

// addCustomer makes a customer whose one endpoint has the uid "e".
func addCustomer(r *rig.Rig, uid, url string) {
	r.Post("/api/v1/app", nil, toJSON(rig.Object{"name": strings.ToUpper(uid), "uid": uid})).OK()
	r.Post("/api/v1/app/"+uid+"/endpoint", nil, toJSON(rig.Object{"url": url, "uid": "e"})).OK()
}

func sendWebhook(r *rig.Rig, customer string) string {
	return r.Post("/api/v1/app/"+customer+"/msg", nil, `{"eventType":"invoice.paid","payload":{}}`).Object()["id"].(string)
}

// customers returns the names on every page of a list.
func (b *browser) customers(query string) (names []string) {
	for next := []string{"/console/customers?" + query}; len(next) > 0; {
		v := b.get(next[0])
		require.Equal(b.t, http.StatusOK, v.status, v.problem())
		names, next = append(names, v.all(`href="/console/customers/app_\w+">([^<]*)<`)...), v.all(`href="([^"]*cursor=[^"]*)"`)
	}
	return names
}

func (b *browser) awaitText(path, text string) (v view) {
	rig.Await(b.t, text, func() bool {
		v = b.get(path)
		return strings.Contains(v.html, text)
	})
	return v
}

func TestCustomersAreFoundByNameAndByHealth(t *testing.T) {
	r, b := open(t)
	assert.Contains(t, b.get("/console/customers").html, "No customers")
	assert.NotContains(t, b.get("/console").html, "health=failing")
	for i := range 55 {
		addCustomer(r, fmt.Sprint("idle-", i), nowhere)
	}
	for uid, status := range map[string]int{"well": 200, "ill": 500, "gone": 410} {
		addCustomer(r, uid, rig.NewReceiver(t, rig.Status(status)).URL)
		sendWebhook(r, uid)
	}
	b.awaitText("/console/customers?q=well", "Healthy")
	b.awaitText("/console/customers?q=ill", "1 failing")
	b.awaitText("/console/customers?q=gone", "1 disabled")

	assert.Len(t, b.customers(""), 58)
	assert.Len(t, b.customers("q=+Idle"), 55)
	assert.Equal(t, []string{"ILL"}, b.customers("health=failing"))
	assert.Equal(t, []string{"GONE"}, b.customers("health=disabled"))
	assert.Empty(t, b.customers("health=disabled&q=idle"))
	assert.Contains(t, b.get("/console").all(`href="/console/customers/app_\w+">([^<]*)<`), "GONE")
}

func TestADisabledEndpointIsRecoveredFromItsCustomersPage(t *testing.T) {
	r, b := open(t)
	receiver := rig.NewReceiver(t, rig.Status(410), rig.Status(200))
	addCustomer(r, "acme", receiver.URL)
	id := sendWebhook(r, "acme")
	receiver.Next()

	v := b.awaitText("/console/customers/acme", "it answered 410 Gone")
	endpoint := form{"id": v.all(`name="id" value="(app_\w+ ep_\w+)"`)[0]}
	require.Empty(t, b.post("/console/do/enable-endpoint", endpoint).problem())
	assert.Contains(t, b.post("/console/do/recover-endpoint", form{"id": endpoint["id"], "since": "2001-01-01T00:00"}).problem(), "Since")
	require.Empty(t, b.post("/console/do/recover-endpoint", endpoint).problem())

	assert.Equal(t, id, receiver.Next().Header.Get("Webhook-Id"))
	v = b.awaitText("/console/customers/acme?webhook="+id, "sent again")
	assert.Equal(t, []string{"200", "410"}, v.all(`class="badge \w+">(\d+)<`))
	assert.Equal(t, []string{"200", "410"}, b.get("/console/customers/acme").all(`class="badge \w+">(\d+)<`))
}

func TestAPortalLinkIsShownOnceAndNotToAReader(t *testing.T) {
	t.Parallel()
	app := testkit.App(t)
	reader := auth.GenerateSecret(app)
	r := rig.New(t, rig.Settings{"HTTP_TOKENS": app + ":" + auth.GenerateSecret(app) + "," + app + ":" + reader + ":read"})
	addCustomer(r, "acme", "http://user:"+secret+"@127.0.0.1:1/")
	const path = "/console/customers/acme/portal"

	b := signIn(t, r, r.Token)
	tokens := b.post(path, nil).all(`href="[^"]*/portal/[^"#]*#([^"]+)"`)
	require.Len(t, tokens, 1)
	r.As(tokens[0]).Get("/api/v1/app/acme/endpoint/e").OK()
	assert.NotContains(t, b.get(path).html, tokens[0])
	assert.NotContains(t, b.get("/console/customers/acme").html, secret)
	assert.Equal(t, 401, newBrowser(t, r).post("/console/sign-in", form{"token": tokens[0]}).status)

	b = signIn(t, r, reader)
	assert.NotContains(t, b.get("/console/customers/acme").html, `method="post" action="/console/`+"do")
	assert.Equal(t, 403, b.post(path, nil).status)
}
