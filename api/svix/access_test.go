package svix_test

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/getkin/kin-openapi/openapi3"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/duepost/duepost/api"
	"github.com/duepost/duepost/internal/auth"
	"github.com/duepost/duepost/internal/testkit"
	"github.com/duepost/duepost/internal/testkit/rig"
)

// operation is one in the OpenAPI file, which another test holds to the server's routes.
type operation struct {
	method, path, scope string
}

func (o operation) String() string { return o.method + " " + o.path }

func (o operation) matches(pattern string) bool {
	return regexp.MustCompile(pattern).MatchString(o.String())
}

var loadSpec = sync.OnceValues(func() (*openapi3.T, error) { return openapi3.NewLoader().LoadFromData(api.OpenAPI) })

// operations returns those that take a token, in or outside Svix's API. What deletes comes last, inner things first.
func operations(t *testing.T, areSvix bool) (all []operation) {
	spec, err := loadSpec()
	require.NoError(t, err)
	for path, item := range spec.Paths.Map() {
		for method, described := range item.Operations() {
			if scope, isGated := described.Extensions["x-scope"].(string); isGated && strings.HasPrefix(path, v1+"/") == areSvix {
				all = append(all, operation{method, path, scope})
			}
		}
	}
	rank := func(o operation) int {
		if o.method == "DELETE" {
			return 1000 - len(o.path)
		}
		return 0
	}
	slices.SortFunc(all, func(a, b operation) int { return rank(a) - rank(b) })
	require.Greater(t, len(all), 50)
	return slices.DeleteFunc(all, func(o operation) bool { return o.path == v1+"/auth/logout" })
}

// belongings are one of each thing that a path can name.
type belongings struct {
	customer, endpoint, operational, webhook, attempt, task string
}

func newBelongings(t *testing.T, c *rig.Client) (b belongings) {
	url := fmt.Sprintf(`{"url": %q}`, rig.NewReceiver(t).URL)
	c.Do("PUT", v1+"/event-type/paid", nil, `{"description": "Paid"}`).OK()
	b.customer = idOf(c.Post(v1+"/app", nil, `{"name": "Acme"}`))
	app := v1 + "/app/" + b.customer
	b.endpoint = idOf(c.Post(app+"/endpoint", nil, url))
	b.operational = idOf(c.Post(v1+"/operational-webhook/endpoint", nil, url))
	b.webhook = idOf(c.Post(app+"/msg", nil, `{"eventType": "paid", "payload": {}}`))
	b.attempt = awaitAttempt(t, c, app, b.webhook)["id"].(string)
	b.task = idOf(c.Post(app+"/endpoint/"+b.endpoint+"/recover", nil, sinceAnHourAgo))
	return b
}

var sinceAnHourAgo = fmt.Sprintf(`{"since": %q}`, time.Now().Add(-time.Hour).Format(time.RFC3339))

// validBodies are by the first pattern that an operation matches.
var validBodies = [][2]string{
	{`^(GET|DELETE) `, ``},
	{`/app(/\{app\})?$`, `{"name": "Changed"}`},
	{`/endpoint(/\{endpoint\})?$`, `{"url": "http://127.0.0.1:1/changed"}`},
	{`/headers$`, `{"headers": {"x-changed": "yes"}}`},
	{`/(recover|replay-missing|bulk-replay)$`, sinceAnHourAgo},
	{`/(send-example|active)$`, `{"eventType": "svix.ping"}`},
	{`/event-type$`, `{"name": "new", "description": "New"}`},
	{`/event-type/`, `{"description": "Changed"}`},
	{`/msg$`, `{"eventType": "paid", "payload": {}}`},
	{`/bulk-expunge$`, `{"ids": ["none"]}`},
	{``, `{}`},
}

// call makes a request that is valid for whoever owns b.
func (b belongings) call(c *rig.Client, o operation) *rig.Reply {
	endpoint := b.endpoint
	if o.matches("operational") {
		endpoint = b.operational
	}
	path := strings.NewReplacer("{app}", b.customer, "{endpoint}", endpoint, "{msg}", b.webhook, "{attempt}", b.attempt, "{task}", b.task, "{name}", "paid").Replace(o.path)
	body := validBodies[slices.IndexFunc(validBodies, func(pair [2]string) bool { return o.matches(pair[0]) })][1]
	return c.Do(o.method, path, nil, body)
}

// state is what every read of b gives its owner, but for lists that are not b's own.
func (b belongings) state(t *testing.T, owner *rig.Client) map[string]string {
	state := map[string]string{}
	for _, o := range operations(t, true) {
		if o.matches(`^GET .*\{(app|endpoint|name)\}`) {
			state[o.String()] = string(b.call(owner, o).OK().Body)
		}
	}
	return state
}

func portalOf(c *rig.Client, customer, access string) *rig.Client {
	return c.As(c.Post(v1+"/auth/app-portal-access/"+customer, nil, access).Object()["token"].(string))
}

// portalCapabilities says which one each operation needs. A portal token may do nothing else.
var portalCapabilities = [][2]string{
	{`^GET /api/v1/app/.*/secret$`, "ViewEndpointSecret"},
	{`^POST /api/v1/app/.*/secret/rotate$`, "ManageEndpointSecret"},
	{`^GET /api/v1/(app/|event-type|background-task/)`, "ViewBase"},
	{`/(recover|replay-missing|bulk-replay|send-example|resend)$`, "CreateAttempts"},
	{` /api/v1/app/\{app\}/endpoint`, "ManageEndpoint"},
	{``, ""},
}

func capabilityFor(o operation) string {
	return portalCapabilities[slices.IndexFunc(portalCapabilities, func(pair [2]string) bool { return o.matches(pair[0]) })][1]
}

func TestAPortalTokenDoesWhatItsCapabilitiesSayAndNoMore(t *testing.T) {
	t.Parallel()
	r := rig.New(t)

	for _, capability := range []string{"ViewBase", "ViewEndpointSecret", "ManageEndpointSecret", "CreateAttempts", "ManageEndpoint"} {
		b := newBelongings(t, r.Client)
		portal := portalOf(r.Client, b.customer, fmt.Sprintf(`{"capabilities": ["ViewBase", %q]}`, capability))
		for _, o := range operations(t, true) {
			if reply, needed := b.call(portal, o), capabilityFor(o); needed == "ViewBase" || needed == capability {
				assert.Equal(t, 2, reply.Status/100, "%s with %s: %s", o, capability, reply.Body)
			} else {
				assert.Equal(t, 403, reply.Status, "%s with %s: %s", o, capability, reply.Body)
			}
		}
	}
}

func TestAPortalTokenReachesNoOtherCustomerAndNoOtherAPI(t *testing.T) {
	t.Parallel()
	r := rig.New(t, rig.Settings{"TRUSTED_PROXIES": "127.0.0.1"})
	own, other := newBelongings(t, r.Client), newBelongings(t, r.Client)
	before := other.state(t, r.Client)
	portal := portalOf(r.Client, own.customer, `{}`)
	underOwnPath := other
	underOwnPath.customer = own.customer

	for _, o := range operations(t, true) {
		if capabilityFor(o) == "" {
			assert.Equal(t, 403, other.call(portal, o).Status, o)
		} else if o.matches(`\{(app|task)\}`) {
			assert.Equal(t, 404, other.call(portal, o).Status, o)
		}
		if capabilityFor(o) != "" && o.matches(`\{(endpoint|msg)\}`) && !o.matches(`^PUT .*\}$`) { // which would create one
			assert.Equal(t, 404, underOwnPath.call(portal, o).Status, o)
		}
	}
	for i, o := range operations(t, false) {
		path := regexp.MustCompile(`\{\w+\}`).ReplaceAllString(o.path, "x")
		// Each comes from an address of its own, as wrong tokens from one are slowed.
		assert.Equal(t, 401, portal.Do(o.method, path, rig.Header{"X-Forwarded-For": fmt.Sprintf("127.1.%d.%d", i/256, i%256)}, "").Status, o)
	}
	assert.Equal(t, before, other.state(t, r.Client))
}

func TestEveryRouteNeedsItsScopeAndStaysInItsApp(t *testing.T) {
	t.Parallel()
	app, otherApp := testkit.App(t), testkit.App(t)
	writer, reader, rest, stranger := auth.GenerateSecret(app), auth.GenerateSecret(app), auth.GenerateSecret(app), auth.GenerateSecret(otherApp)
	r := rig.New(t, rig.Settings{"HTTP_TOKENS": strings.Join([]string{
		app + ":" + writer + ":webhooks", app + ":" + reader + ":read", app + ":" + rest + ":publish+manage+kv+queues+metrics", otherApp + ":" + stranger,
	}, ",")})
	b := newBelongings(t, r.Client)
	before := b.state(t, r.Client)

	for _, o := range operations(t, true) {
		b.call(r.As(""), o).Refused(401, "no token")
		b.call(r.As(rest), o).Refused(403, "webhooks")
		b.call(r.Admin, o).Refused(403, "webhooks")
		if reply := b.call(r.As(reader), o); strings.Contains(o.scope, "read") {
			assert.Equal(t, 200, reply.Status, o)
			assert.NotContains(t, string(reply.Body), "whsec_", o)
		} else {
			reply.Refused(403, "webhooks")
		}

		switch reply := b.call(r.As(stranger), o); {
		case o.matches(`^PUT .*\}$`) && reply.Status != 404: // it makes the stranger's own, or refuses an id as a uid
			assert.Contains(t, []int{201, 422}, reply.Status, o)
			r.As(stranger).Delete(v1 + "/event-type/paid?expunge=true")
		case o.matches(`\{`):
			assert.Equal(t, 404, reply.Status, o)
		default:
			assert.NotRegexp(t, b.customer+"|"+b.operational+"|"+b.task+"|paid", string(reply.OK().Body), o)
		}
	}
	assert.Equal(t, before, b.state(t, r.Client))

	for _, o := range operations(t, true) {
		if !o.matches("expunge-all") { // it would race with the resends
			assert.Equal(t, 2, b.call(r.Client, o).Status/100, o)
		}
	}
}
