package console_test

import (
	"encoding/base64"
	"encoding/json"
	"fmt"
	"net/http"
	"net/url"
	"os"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/duepost/duepost/internal/auth"
	"github.com/duepost/duepost/internal/schedules"
	"github.com/duepost/duepost/internal/testkit"
	"github.com/duepost/duepost/internal/testkit/rig"
)

const (
	password = "hush-password"
	event    = "evt_hush-event"
)

func withPassword(url, password string) string {
	return strings.Replace(url, "://", "://ann:"+password+"@", 1)
}

func toJSON(value any) string {
	text, _ := json.Marshal(value)
	return string(text)
}

// unwrapped adds to text whatever it holds in base64, however deeply.
func unwrapped(text string) string {
	for _, word := range regexp.MustCompile(`[\w+/]{8,}=*`).FindAllString(text, -1) {
		if decoded, err := base64.StdEncoding.DecodeString(word); err == nil {
			text += "\n" + unwrapped(string(decoded))
		}
	}
	return text
}

// hideSecrets puts a password and a webhook everywhere that they can go, and returns the URL with the password.
func hideSecrets(t *testing.T, r *rig.Rig) string {
	hook := fmt.Sprintf("%s/v2/workflows/hooks/%s/run/%s", r.URL, r.App.Name(), event)
	failing, busy := rig.NewReceiver(t, rig.Answer(500, nil, "could not register "+hook)), rig.NewReceiver(t, rig.Hold(nil))
	to, workflow := withPassword(failing.URL, password), withPassword(busy.URL, password)

	r.Post("/v2/topics/g/endpoints", nil, `{"endpoints":[{"url":"`+to+`"}]}`).OK()
	r.Do(http.MethodPatch, "/v2/topics/g", nil, toJSON(rig.Object{"headers": rig.Header{"Upstash-Retries": "0", "Upstash-Failure-Callback": to}})).OK()
	assert.NotContains(t, string(r.Post("/v2/publish/g", nil, hook).OK().Body), password)
	r.Publish(to, rig.Header{"Upstash-Delay": "1h", "Upstash-Callback": to, "Upstash-Forward-Reply-To": hook}, "")
	r.Post("/v2/schedules/"+to, rig.Header{"Upstash-Cron": "0 0 29 2 *", "Upstash-Schedule-Id": "s", "Upstash-Callback": to}, "").OK()

	step := func(number int, kind, out string) rig.Object {
		return rig.Object{"stepId": number, "stepName": kind, "stepType": kind, "concurrent": 1, "out": out}
	}
	const runID = "Upstash-Workflow-Runid"
	r.Post("/v2/trigger/"+workflow, rig.Header{runID: "run"}, "").OK()
	r.Publish(workflow, rig.Header{runID: "run", "Upstash-Workflow-Init": "false"}, toJSON(step(1, "CreateWebhook", toJSON(rig.Object{"webhookUrl": hook, "eventId": event}))))
	r.Publish(workflow, rig.Header{runID: "run", "Upstash-Workflow-Init": "false"}, toJSON(step(2, "Run", event)))
	r.Publish(to+"/register?reply="+url.QueryEscape(hook), rig.Header{
		runID: "run", "Upstash-Workflow-Calltype": "toCallback", "Upstash-Callback-Forward-Upstash-Workflow-Stepid": "3", "Upstash-Forward-Event": event,
	}, event)
	r.Post("/v2/wait/"+event, rig.Header{runID: "run"}, toJSON(rig.Object{"step": step(4, "WaitForWebhook", "")})).OK()
	r.As("").Post(strings.TrimPrefix(hook, r.URL), nil, "paid").OK()
	r.Post("/v2/wait/approval", rig.Header{runID: "run"}, toJSON(rig.Object{"step": step(5, "Wait", "")})).OK()
	r.Publish(to, rig.Header{
		runID: "child", "Upstash-Workflow-Init": "true", "Upstash-Workflow-Invoke": "true", "Upstash-Retries": "0", "Upstash-Failure-Callback": workflow,
	}, toJSON(rig.Object{"workflowRunId": "run", "body": event, "step": step(6, "Invoke", "")}))
	rig.Await(t, "the message, its callback and the child to fail", func() bool {
		return len(r.Get("/v2/workflows/dlq").Items("messages")) == 1 && len(failing.All()) >= 4
	})

	for _, got := range failing.All() {
		assert.Equal(t, "Basic "+base64.StdEncoding.EncodeToString([]byte("ann:"+password)), got.Header.Get("Authorization"))
	}
	assert.Contains(t, unwrapped(string(r.Get("/v2/workflows/runs/run").OK().Body)), hook, "the run's own code has its webhook")
	return to
}

func TestAReadTokenLearnsNoSecret(t *testing.T) {
	t.Parallel()
	app := testkit.App(t)
	readToken := auth.GenerateSecret(app)
	r := rig.New(t, rig.Settings{"HTTP_TOKENS": fmt.Sprintf("%s:%s,%[1]s:%[3]s:read", app, auth.GenerateSecret(app), readToken)})
	to := hideSecrets(t, r)
	reader, b := r.As(readToken), signIn(t, r, readToken)
	b.header.Set("Authorization", "Bearer "+readToken)

	var masked []string
	visit := func(path string) view {
		v := b.get(path)
		assert.Less(t, v.status, 500, path)
		assert.Empty(t, regexp.MustCompile(`.{0,60}hush.{0,20}`).FindAllString(unwrapped(v.html), 1), path)
		if strings.Contains(v.html, "ann:REDACTED@") {
			masked = append(masked, path)
		}
		return v
	}

	t.Run("from any route", func(*testing.T) {
		ids := []string{"g", "s", "run", "approval"}
		for _, path := range []string{"/v2/logs", "/v2/dlq", "/v2/workflows/dlq"} {
			ids = append(ids, visit(path).all(`"(?:messageId|dlqId)":"([^"]+)"`)...)
		}
		spec, err := os.ReadFile("../openapi.yaml")
		require.NoError(t, err)
		paths := map[string]bool{}
		for _, route := range (view{html: string(spec)}).all(`(?m)^  "?(/[^\s"]*)"?:`) {
			for _, id := range ids {
				paths[regexp.MustCompile(`\{\w+\}`).ReplaceAllString(route, id)] = true
			}
		}
		for path := range paths {
			visit(path)
		}
		assert.Subset(t, masked, []string{"/v2/logs", "/v2/dlq", "/v2/schedules/s", "/v2/topics/g", "/v2/waiters/approval", "/v2/workflows/logs", "/v2/workflows/dlq"})
	})

	t.Run("from any page", func(*testing.T) {
		pages := []string{"/console"}
		for i := 0; i < len(pages); i++ {
			for _, link := range visit(pages[i]).all(`href="(/console/[^"?#]*)`) {
				if !slices.Contains(pages, link) && !strings.HasPrefix(link, "/console/static") {
					pages = append(pages, link)
				}
			}
		}
		assert.Subset(t, masked, []string{"/console/messages", "/console/dead-letters", "/console/schedules/s", "/console/groups", "/console/runs"})
	})

	t.Run("from a filter", func(*testing.T) {
		for _, path := range []string{"/v2/dlq?url=", "/v2/workflows/dlq?workflowUrl="} {
			right := rig.Column(reader.Get(path+url.QueryEscape(to)).Items("messages"), "url")
			assert.NotEmpty(t, right)
			for _, guess := range []string{"wrong", "REDACTED"} {
				assert.Subset(t, rig.Column(reader.Get(path+url.QueryEscape(strings.Replace(to, password, guess, 1))).Items("messages"), "url"), right)
			}
		}
		assert.NotEmpty(t, b.search("q=ann:REDACTED"))
		assert.Empty(t, b.search("q=hush"))
		assert.Empty(t, b.search("text=hush"))
		assert.Empty(t, b.runs("q=hush"))
		assert.NotContains(t, b.get("/console/schedules?q=hush").html, `href="/console/schedules/s"`)
	})
	assert.NotContains(t, r.Log(), "hush")
}

func TestAMaskedURLNamesWhatIsStoredButIsNoDestination(t *testing.T) {
	r, b := open(t)
	whole, other, masked := withPassword(nowhere, password), withPassword(nowhere, "other"), withPassword(nowhere, "REDACTED")
	endpoints := func(urls ...string) string {
		var list []rig.Object
		for i, url := range urls {
			list = append(list, rig.Object{"url": url, "name": strconv.Itoa(i)})
		}
		return toJSON(rig.Object{"endpoints": list})
	}

	r.Post("/v2/publish/"+masked, nil, "").Refused(400, "real URL")
	r.Post("/v2/trigger/"+masked, nil, "").Refused(400, "real URL")
	r.Post("/v2/publish/"+nowhere, rig.Header{"Upstash-Callback": masked}, "").Refused(400, "real URL")
	r.Post("/v2/schedules/"+masked, rig.Header{"Upstash-Cron": "@daily"}, "").Refused(400, "real URL")
	r.Post("/v2/topics/g/endpoints", nil, endpoints(masked)).Refused(400, "real URL")

	r.Post("/v2/topics/g/endpoints", nil, endpoints(whole, other)).OK()
	r.Do(http.MethodDelete, "/v2/topics/g/endpoints", nil, `{"endpoints":[{"url":"`+masked+`"}]}`).Refused(400, "2 endpoints")
	r.Do(http.MethodDelete, "/v2/topics/g/endpoints", nil, `{"endpoints":[{"url":"`+other+`"}]}`).OK()
	assert.Empty(t, b.post("/console/do/remove-endpoint", form{"id": "g " + masked}).problem())
	r.Get("/v2/topics/g").Refused(404, "not found")

	for _, to := range []string{whole, other} {
		r.Publish(to, rig.Header{"Upstash-Delay": "1h"}, "")
	}
	assert.EqualValues(t, 1, r.Delete("/v2/messages?url=" + url.QueryEscape(other)).Object()["cancelled"])
	assert.EqualValues(t, 1, r.Delete("/v2/messages?url=" + url.QueryEscape(masked)).Object()["cancelled"])

	r.Post("/v2/schedules/"+whole, rig.Header{"Upstash-Cron": "0 0 29 2 *", "Upstash-Schedule-Id": "s"}, "").OK()
	assert.NotContains(t, b.get("/console/schedules/s/edit").html, password)
	assert.Empty(t, b.edit(form{"cron": "0 0 2 2 *"}).problem())
	assert.Contains(t, b.edit(form{"destination": masked + "/mine"}).problem(), "real URL")
	stored, err := schedules.Get(t.Context(), r.App, "s")
	require.NoError(t, err)
	assert.Equal(t, whole, stored.Content.URL)
}
