package portal_test

import (
	"encoding/base64"
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/duepost/duepost/internal/apps"
	"github.com/duepost/duepost/internal/auth"
	"github.com/duepost/duepost/internal/testkit"
	"github.com/duepost/duepost/internal/testkit/rig"
	"github.com/duepost/duepost/internal/webhooks"
)

type customer struct {
	*rig.Client // the app's
	id          string
}

func newCustomer(app *rig.Client) customer {
	return customer{app, app.Post("/api/v1/app", nil, `{"name": "Customer"}`).Object()["id"].(string)}
}

func (c customer) askForLink(body string) *rig.Reply {
	return c.Post("/api/v1/auth/app-portal-access/"+c.id, nil, body)
}

func (c customer) open(body string) *rig.Client {
	return c.As(c.askForLink(body).Object()["token"].(string))
}

func (c customer) expire(body string) *rig.Reply {
	return c.Post("/api/v1/auth/app/"+c.id+"/expire-all", nil, body)
}

// statuses reads what needs no customer, so that only the token is judged.
func statuses(portals ...*rig.Client) (all []int) {
	for _, portal := range portals {
		all = append(all, portal.Get("/api/v1/event-type").Status)
	}
	return all
}

func TestAPortalTokenReachesOneCustomerAndNothingElse(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	c, other := newCustomer(r.Client), newCustomer(r.Client)
	link := c.askForLink(`{"readOnly": true}`).Object()
	portal := r.As(link["token"].(string))
	assert.Regexp(t, `^http://127\.0\.0\.1:\d+/portal/[\w-]+#`+portal.Token+`$`, link["url"])

	portal.Get("/api/v1/app/" + c.id + "/endpoint").OK()
	assert.Equal(t, 404, portal.Get("/api/v1/app/"+other.id+"/endpoint").Status)
	assert.Equal(t, 403, portal.Post("/api/v1/app/"+c.id+"/endpoint", nil, `{"url": "http://127.0.0.1:1"}`).Status)
	assert.Equal(t, 403, customer{portal, c.id}.askForLink(`{}`).Status)
	assert.Equal(t, 403, customer{portal, c.id}.expire(`{}`).Status)
	for _, path := range []string{"/v1/portal", "/v2/schedules", "/v1/admin/apps", "/redis/get/k", "/kafka/topics", "/metrics"} {
		assert.Equal(t, 401, portal.Get(path).Status, path)
	}

	claims, err := base64.RawURLEncoding.DecodeString(strings.TrimPrefix(portal.Token, "portal_"))
	require.NoError(t, err)
	for from, to := range map[string]string{c.id: other.id, `"ViewBase"`: `"ViewBase","ManageEndpoint"`, r.App.Name(): "another"} {
		altered := "portal_" + base64.RawURLEncoding.EncodeToString([]byte(strings.Replace(string(claims), from, to, 1)))
		assert.Equal(t, []int{401}, statuses(r.As(altered)), to)
	}

	for _, body := range []string{`{"expiry": 3599}`, `{"expiry": 604801}`, `{"capabilities": []}`, `{"capabilities": ["ManageEndpoint"]}`,
		`{"capabilities": ["ViewBase", "Root"]}`, `{"featureFlags": ["` + strings.Repeat("f", 5000) + `"]}`} {
		assert.Equal(t, 422, c.askForLink(body).Status, body)
	}
}

func TestPortalTokensEnd(t *testing.T) {
	t.Parallel()
	r := rig.New(t, rig.Settings{"REDIS_URL": testkit.StartRedis(t).URL()})
	r.Admin.Post("/v1/admin/apps", nil, `{"name": "shop"}`).OK()
	shop := r.As(r.Admin.Post("/v1/admin/apps/shop/tokens", nil, `{"name": "all"}`).Object()["secret"].(string))
	c, other := newCustomer(shop), newCustomer(shop)
	first, second, named, others := c.open(`{}`), c.open(`{"sessionId": "b"}`), c.open(`{"sessionId": "a"}`), other.open(`{"sessionId": "a"}`)

	leaked := r.Admin.Post("/v1/admin/apps/shop/tokens", nil, `{"name": "leaked"}`).Object()["secret"].(string)
	ofLeaked := customer{r.As(leaked), c.id}.open(`{}`)
	assert.Equal(t, []int{200}, statuses(ofLeaked))
	r.Admin.Delete("/v1/admin/apps/shop/tokens/" + auth.HashOf(leaked).ID()).OK()
	assert.Equal(t, []int{401, 200}, statuses(ofLeaked, first))

	assert.Equal(t, 403, shop.Post("/api/v1/auth/logout", nil, "").Status)
	first.Post("/api/v1/auth/logout", nil, "").OK()
	assert.Equal(t, []int{401, 200, 200, 200}, statuses(first, second, named, others))

	c.expire(`{"sessionIds": ["a"]}`).OK()
	c.expire(`{"expiry": 3600}`).OK()
	assert.Equal(t, []int{401, 200, 401, 200}, statuses(first, second, named, others))

	c.expire(`{"expiry": 1}`).OK()
	c.expire(`{"expiry": 3600}`).OK() // lengthens no life
	later := c.open(`{}`)
	rig.Await(t, "the token to expire", func() bool { return statuses(second)[0] == 401 })
	assert.Equal(t, []int{200, 200}, statuses(later, others))

	shop.Delete("/api/v1/app/" + c.id).OK()
	assert.Equal(t, []int{401, 200}, statuses(later, others))
	r.Admin.Delete("/v1/admin/apps/shop").OK()
	rig.Await(t, "the app's deletion", func() bool { return statuses(others)[0] == 401 })
}

func TestALinkForEveryPageViewEndsOnlyTheOldestAndFoldsNoEntryOfTheApps(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	c := newCustomer(r.Client)
	oldest, brief := c.open(`{}`), c.open(`{"expiry": 3600}`)
	app := webhooks.Caller{Caller: &apps.Caller{App: r.App, Token: &auth.Token{App: r.App.Name(), Scopes: auth.Webhooks}}}
	for range webhooks.MaxPortalTokens - 1 {
		_, err := webhooks.OpenPortal(t.Context(), app, c.id, webhooks.PortalAccess{})
		require.NoError(t, err)
	}
	assert.Equal(t, []int{401, 200}, statuses(oldest, brief))

	for _, key := range []string{"portal-tokens:", "portal-order:"} {
		count, err := r.App.Do(t.Context(), "ZCARD", r.App.Key(key+c.id)).Int()
		require.NoError(t, err)
		assert.EqualValues(t, webhooks.MaxPortalTokens, count)
		seconds, err := r.App.Do(t.Context(), "TTL", r.App.Key(key+c.id)).Int()
		require.NoError(t, err)
		assert.InDelta(t, webhooks.MaxPortalExpiry.Seconds(), seconds, time.Hour.Seconds())
	}

	for range apps.AuditFirsts + 2 {
		r.Do(http.MethodPut, "/v1/portal", nil, `{}`).OK()
	}
	assert.Len(t, r.Get("/v1/audit?action=portal.configure").Items("entries"), apps.AuditFirsts+2)
}

func TestACustomerSpendsOnlyItsOwnRate(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	c, other := newCustomer(r.Client), newCustomer(r.Client)
	change := func(portal *rig.Client, of customer) *rig.Reply {
		return portal.Delete(fmt.Sprintf("/api/v1/app/%s/endpoint/none", of.id))
	}

	// A new link each time, as that must not renew the allowance.
	reply, sent := change(c.open(`{}`), c), 1
	for ; reply.Status == 404 && sent < 500; sent++ {
		reply = change(c.open(`{}`), c)
	}

	assert.Equal(t, 429, reply.Status)
	assert.Greater(t, sent, 60)
	assert.Equal(t, "1", reply.Header.Get("Retry-After"))
	assert.Equal(t, []int{200}, statuses(c.open(`{}`)), "it may still read")
	assert.Equal(t, 404, change(other.open(`{}`), other).Status)
	assert.Equal(t, 404, change(r.Client, c).Status)
}
