package console_test

import (
	"fmt"
	"io"
	"maps"
	"os"
	"regexp"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/duepost/duepost/api/console"
	"github.com/duepost/duepost/internal/admin"
	"github.com/duepost/duepost/internal/testkit"
	"github.com/duepost/duepost/internal/testkit/rig"
)

// unaudited are the buttons and forms that write no entry, each with its reason.
var unaudited = map[string]string{
	"push": "publishing", "produce": "publishing", "/send": "publishing",
	"/sign-in": "it changes no data", "/sign-out": "it changes no data", "/do/:action": "each action is walked",
}

// formsAndActions returns all that can be posted.
func formsAndActions(t *testing.T) map[string]bool {
	source, err := os.ReadFile("console.go")
	require.NoError(t, err)
	all := map[string]bool{}
	for _, match := range regexp.MustCompile(`(?i)post\("([^"]*)"`).FindAllSubmatch(source, -1) {
		all[string(match[1])] = true
	}
	for name := range console.Actions {
		all[name] = true
	}
	return all
}

func TestEveryActionAndFormIsAudited(t *testing.T) {
	t.Parallel()
	r := rig.New(t, rig.Settings{"REDIS_URL": testkit.StartRedis(t).URL()})
	f, b, left := furnish(t, r), signIn(t, r, r.Token), formsAndActions(t)
	for name := range unaudited {
		require.Contains(t, left, name)
		delete(left, name)
	}
	entries := func() []rig.Object { return r.Admin.Get("/v1/admin/audit?count=1000").Items("entries") }
	submit := func(name, path string, fields form) {
		before := len(entries())
		v := b.post("/console"+path, fields)
		if after := entries(); assert.Len(t, after, before+1, "%s: %s", name, v.problem()) {
			assert.Equal(t, "console", after[0]["via"], name)
			delete(left, name)
		}
	}
	press := func(name, id string, more ...form) {
		fields := form{"id": id}
		maps.Copy(fields, append(more, nil)[0])
		submit(name, "/do/"+name, fields)
	}

	press("reschedule", f.waiting, form{"delay": "2h"})
	press("cancel-message", f.waiting)
	press("resend", f.waiting)
	press("run-now", r.Publish(nowhere, rig.Header{"Upstash-Delay": "1h"}, ""))
	press("erase", r.Publish(nowhere, rig.Header{"Upstash-Delay": "1h"}, ""))
	press("erase-label", "gone")
	press("replay", f.letter)
	press("delete-dead-letter", failedRun(t, r, "deleted").letter)
	submit("/dead-letters/bulk", "/dead-letters/bulk?do=delete&id="+failedRun(t, r, "one").letter+"&id="+failedRun(t, r, "two").letter, nil)
	press("resume-run", failedRun(t, r, "resumed").letter)
	press("restart-run", failedRun(t, r, "restarted").letter)
	press("cancel-run", liveRun(t, r, "live").key)

	submit("/new-schedule", "/new-schedule", b.get("/console/new-schedule").filled(form{"id": "new", "cron": "0 0 29 2 *", "destination": nowhere}))
	submit("/schedules/:id/edit", "/schedules/s/edit", b.get(editPath).filled(form{"retries": "6"}))
	press("create-queue", "", form{"name": "new"})
	press("set-parallelism", "q", form{"parallelism": "7"})
	press("pin-flow", "k", form{"rate": "9"})
	press("create-group", "", form{"group": "new", "url": nowhere})
	press("add-endpoint", "g", form{"url": nowhere + "/second"})
	submit("/new-source", "/new-source", form{"name": "new", "provider": "none"})
	submit("/sources/:name/edit", "/sources/in/edit", b.get("/console/sources/in/edit").filled(form{"provider": "stripe", "secrets": secret}))
	submit("/new-credential", "/new-credential", form{"name": "new", "origin": "http://127.0.0.1:3", "headers": "X-Key: " + secret})
	submit("/credentials/:name/edit", "/credentials/out/edit", b.get("/console/credentials/out/edit").filled(nil))
	submit("/new-alert", "/new-alert", form{"name": "new", "to": nowhere + "/" + secret, "token-expiring": "yes"})
	submit("/alerts/:name/edit", "/alerts/ops/edit", b.get("/console/alerts/ops/edit").filled(nil))
	submit("/keys", "/keys", nil)
	submit("/customers/:id/portal", "/customers/acme/portal", nil)
	press("create-customer", "", form{"name": "New"})
	press("create-event-type", "", form{"name": "new"})
	addCustomer(r, "leaving", nowhere)
	for id, names := range map[string][]string{
		"s": {"pause-schedule", "resume-schedule", "run-schedule", "delete-schedule"}, "q": {"pause-queue", "resume-queue", "delete-queue"},
		"k": {"pause-flow", "resume-flow", "reset-rate", "unpin-flow"}, "g": {"delete-group"}, "new " + nowhere: {"remove-endpoint"},
		"jobs": {"purge", "delete-pull-queue"}, "readers/one": {"remove-consumer"}, "": {"rotate-keys", "configure-portal"},
		"acme e": {"disable-endpoint", "enable-endpoint", "recover-endpoint", "delete-endpoint"}, "leaving": {"delete-customer"},
		"invoice.paid": {"archive-event-type", "restore-event-type"}, "in": {"replace-source-url", "delete-source"}, "out": {"delete-credential"},
		"ops": {"test-alert", "delete-alert"},
	} {
		for _, name := range names {
			press(name, id)
		}
	}

	if r.Store.Database() == nil {
		delete(left, "delete-vector-index")
	} else {
		press("delete-vector-index", "films")
	}

	b = signIn(t, r, r.Admin.Token)
	press("create-app", "", form{"name": "shop"})
	app, err := admin.GetApp(t.Context(), r.AdminCaller(), "shop")
	require.NoError(t, err)
	shop := app.Name + " " + app.Incarnation
	press("set-quotas", shop)
	press("suspend-app", shop)
	press("resume-app", shop)
	submit("/admin/apps/:app/new-token", "/admin/apps/shop/new-token", form{"id": shop, "name": "ci", "read": "on"})
	press("revoke-token", fmt.Sprint("shop ", r.Admin.Post("/v1/admin/apps/shop/tokens", nil, `{"name": "old"}`).Object()["id"]))
	press("delete-app", shop, form{"confirmation": "shop"})

	assert.Empty(t, left, "use each in this test and have its operation write an entry, or give its reason in unaudited")
	assert.NotContains(t, fmt.Sprint(entries()), secret)
	assert.Contains(t, b.get("/console/admin/audit?app=shop").html, "app.delete")
	assert.NotContains(t, b.get("/console/admin/audit?app=shop").html, "keys.rotate")
}

func TestTheAuditPageIsFilteredAndKeepsTargetsAsText(t *testing.T) {
	r, b := open(t)
	r.Delete("/v1/deduplication/%3Cb%3Ebold").OK()
	r.Get("/v2/keys").OK()
	actions := func(query string) []string { return b.get("/console/audit?" + query).all(`action=[a-z.]+">([^<]+)<`) }

	assert.Equal(t, []string{"keys.reveal", "deduplication.clear"}, actions(""))
	assert.Equal(t, []string{"keys.reveal"}, actions("action=Keys"))
	assert.Empty(t, actions("to=2020-01-01"))
	assert.Contains(t, b.get("/console/audit?action=no+such").problem(), "schedule.delete")

	response, err := b.Get(r.URL + "/console/audit")
	require.NoError(t, err)
	defer response.Body.Close()
	page, err := io.ReadAll(response.Body)
	require.NoError(t, err)
	assert.Contains(t, string(page), "&lt;b&gt;bold")
	assert.NotContains(t, string(page), "<b>bold")
}
