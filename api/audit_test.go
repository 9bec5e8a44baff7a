package api_test

import (
	"fmt"
	"maps"
	"net/url"
	"regexp"
	"strings"
	"testing"

	"github.com/getkin/kin-openapi/openapi3"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/duepost/duepost/api"
	"github.com/duepost/duepost/internal/testkit"
	"github.com/duepost/duepost/internal/testkit/rig"
)

// unaudited are the operations that write no entry, by the reason. Nor does a GET
// that a read token may make, as that token is shown no secret.
var unaudited = map[string]string{
	"publishing":                         `^POST /v2/(publish|enqueue|batch|trigger)|^POST /v1/queues/\{queue\}/push$|^POST /kafka/produce$`,
	"consuming":                          `^POST /v1/queues/\{queue\}/(receive|ack|extend|hand-back)$|^POST /kafka/(fetch|offsets|consume|commit|committed)(/|$)`,
	"a workflow's own traffic":           `^POST /v2/(wait|notify)/|^GET /v2/workflows/runs/|^\w+ /v2/workflows/hooks/`,
	"keys, limits and locks, one by one": `^\w+ /(redis|cache)(/|$)|^POST /v1/(limit|lock/(acquire|extend|release)|cache/(get|set|delete)|batch)$`,
	"it shows no secret":                 `^GET /v1/(audit|admin/audit|admin/apps(/\{app\}(/tokens)?)?)$|^\w+ /(healthz|api/v1/health|openapi.yaml)$`,
	"a provider's own traffic":           `^\w+ /in/`,
	"a source's secrets are never shown": `^GET /v1/sources`,
	"a dump masks secrets":               `^GET /v1/apply$`,
	"sending webhooks":                   `^POST /api/v1/.*/(msg|precheck/active|send-example)$`,
	"with no destination it is refused":  `^POST /v2/schedules$`,
}

// auditWalk makes calls, and ticks off the operations that wrote their entry.
type auditWalk struct {
	*rig.Rig
	t    *testing.T
	left map[string]bool
	all  []string
}

var pathParameter = regexp.MustCompile(`\{\w+\}`)

func newAuditWalk(t *testing.T) *auditWalk {
	spec, err := openapi3.NewLoader().LoadFromData(api.OpenAPI)
	require.NoError(t, err)
	w := &auditWalk{Rig: rig.New(t, rig.Settings{"REDIS_URL": testkit.StartRedis(t).URL()}), t: t, left: map[string]bool{}}
	for path, item := range spec.Paths.Map() {
		for method, described := range item.Operations() {
			operation := method + " " + path
			isExempt := method == "GET" && strings.Contains(fmt.Sprint(described.Extensions["x-scope"]), "read")
			for _, pattern := range unaudited {
				isExempt = isExempt || regexp.MustCompile(pattern).MatchString(operation)
			}
			if w.all = append(w.all, operation); !isExempt {
				w.left[operation] = true
			}
		}
	}
	return w
}

// operationOf returns the most specific operation that a call falls under.
func (w *auditWalk) operationOf(call string) (found string) {
	call, _, _ = strings.Cut(call, "?")
	fixed := func(operation string) int { return len(pathParameter.ReplaceAllString(operation, "")) }
	for _, operation := range w.all {
		if fixed(operation) > fixed(found) && regexp.MustCompile("^"+pathParameter.ReplaceAllString(operation, ".+")+"$").MatchString(call) {
			found = operation
		}
	}
	return found
}

func (w *auditWalk) entries() []rig.Object {
	return w.Admin.Get("/v1/admin/audit?count=1000").Items("entries")
}

// expect requires that a call succeeds, and writes one entry: its action, its target and any count.
func (w *auditWalk) expect(want, call, body string, header ...rig.Header) *rig.Reply {
	w.t.Helper()
	method, path, _ := strings.Cut(call, " ")
	client, before := w.Client, len(w.entries())
	if strings.HasPrefix(path, "/v1/admin/") {
		client = w.Admin
	}
	reply := client.Do(method, path, append(header, nil)[0], body).OK()
	if entries := w.entries(); assert.Len(w.t, entries, before+1, call) {
		got := fmt.Sprint(entries[0]["action"], " ", entries[0]["target"])
		if count, isBulk := entries[0]["count"]; isBulk {
			got += fmt.Sprintf(" (%v)", count)
		}
		assert.Regexp(w.t, "^"+strings.ReplaceAll(regexp.QuoteMeta(want), "…", ".*")+"$", got, call)
		delete(w.left, w.operationOf(call))
	}
	return reply
}

const (
	bareURL   = "http://127.0.0.1:1/hook"
	secretURL = "http://user:hunter2@127.0.0.1:1/hook?key=hunter2"
)

// It walks the OpenAPI file, which another test holds to the server's routes.
func TestEveryRouteThatChangesOrRevealsIsAudited(t *testing.T) {
	t.Parallel()
	w := newAuditWalk(t)

	w.messages()
	w.settings()
	w.deadLetters()
	w.runs()
	w.customers()
	w.vectors()
	w.administration()

	assert.Empty(t, w.left, "call each in this test and have its operation write an entry, or give its reason in unaudited")
	log := fmt.Sprint(w.entries())
	for _, secret := range []string{"hunter2", w.Token, w.Admin.Token} {
		assert.NotContains(t, log, secret)
	}
}

func (w *auditWalk) messages() {
	later := func() string { return w.Publish(secretURL, rig.Header{"Upstash-Delay": "1h"}, "hunter2") }
	id := later()
	w.expect("message.reschedule "+id, "POST /v1/messages/"+id+"/reschedule", `{"delay": "2h"}`)
	w.expect("message.cancel "+id, "DELETE /v2/messages/"+id, "")
	later()
	later()
	w.expect("message.cancel url="+bareURL+" (2)", "DELETE /v2/messages?url="+url.QueryEscape(secretURL), "")
	id = later()
	w.expect("message.cancel ids="+id+" (1)", "DELETE /v2/messages?messageIds="+id, "")
	receiver := rig.NewReceiver(w.t)
	id = w.Publish(receiver.URL, rig.Header{"Upstash-Delay": "1h"}, "")
	w.expect("message.reschedule "+id, "POST /v2/messages/"+id+"/retry", "")
	rig.Await(w.t, "its delivery", func() bool { return len(w.Get("/v2/logs?state=DELIVERED&messageId="+id).Items("logs")) > 0 })
	w.expect("message.resend "+id, "POST /v1/messages/"+id+"/resend", "")
	w.expect("message.erase label=gone (0)", "POST /v1/erase", `{"label": "gone"}`)
	w.expect("credential.put c http://127.0.0.1:1", "PUT /v1/credentials/c", `{"origin": "http://127.0.0.1:1/", "headers": {"X-Key": "hunter2"}}`)
	w.expect("queue.put applied", "POST /v1/apply", `{"file": {"queues": [{"name": "applied"}]}}`)
	w.expect("credential.delete c", "DELETE /v1/credentials/c", "")
	w.expect("alert.put a", "PUT /v1/alerts/a", `{"to": "http://127.0.0.1:1/hunter2"}`)
	w.expect("alert.test a", "POST /v1/alerts/a/test", "")
	w.expect("alert.delete a", "DELETE /v1/alerts/a", "")
	w.expect("portal.configure https://app.example.com", "PUT /v1/portal", `{"frameOrigins": ["https://app.example.com"]}`)
	w.expect("deduplication.clear d", "DELETE /v1/deduplication/d", "")
	w.expect("deduplication.clear (withheld…", "DELETE /v1/deduplication/"+w.Token, "")

	w.Post("/v1/queues/jobs/push", nil, `[{"body": "a"}, {"body": "b"}]`).OK()
	w.expect("pull-queue.purge jobs (2)", "POST /v1/queues/jobs/purge", "")
	w.expect("pull-queue.delete jobs", "DELETE /v1/queues/jobs", "")
	w.Post("/kafka/produce", nil, `{"topic": "events", "value": "v"}`).OK()
	w.Post("/kafka/consume/g/i", nil, `{"topic": "events", "timeout": 0}`).OK()
	w.expect("consumer.remove g/i", "POST /kafka/delete-consumer/g/i", "")
}

func (w *auditWalk) settings() {
	yearly := rig.Header{"Upstash-Cron": "0 0 29 2 *", "Upstash-Schedule-Id": "s", "Upstash-Forward-Key": "hunter2"}
	w.expect("schedule.put s", "POST /v2/schedules/"+secretURL, "hunter2", yearly)
	w.expect("schedule.put s", "POST /v2/Schedules/"+secretURL, "hunter2", yearly)
	for _, verb := range []string{"pause", "resume"} {
		w.expect("schedule."+verb+" s", "POST /v2/schedules/s/"+verb, "")
		w.expect("schedule."+verb+" s", "PATCH /v2/schedules/s/"+verb, "")
		w.expect("schedule."+verb+" s", "POST /v2/Schedules/s/"+verb, "")
		w.expect("queue."+verb+" q", "POST /v2/queues/q/"+verb, "")
		w.expect("flow-control."+verb+" k", "POST /v2/flowControl/k/"+verb, "")
	}
	w.expect("schedule.run s", "POST /v1/schedules/s/run", "")
	w.expect("schedule.delete s", "DELETE /v2/schedules/s", "")
	w.expect("queue.put q", "POST /v2/queues", `{"queueName": "q", "parallelism": 2}`)
	w.expect("queue.delete q", "DELETE /v2/queues/q", "")
	w.expect("flow-control.pin k", "POST /v2/flowControl/k/pin?rate=1", "")
	w.expect("flow-control.unpin k", "POST /v2/flowControl/k/unpin?rate=true", "")
	w.expect("flow-control.reset k", "POST /v2/flowControl/k/reset", "")
	w.expect("flow-control.reset k", "POST /v2/flowControl/k/resetRate", "")

	endpoints := `{"endpoints": [{"url": "` + secretURL + `"}]}`
	w.expect("group.add-endpoints g endpoints="+bareURL, "POST /v2/topics/g/endpoints", endpoints)
	w.expect("group.set-defaults g", "PATCH /v2/topics/g", `{"headers": {"Upstash-Forward-Key": "hunter2"}}`)
	w.expect("group.remove-endpoints g endpoints="+bareURL, "DELETE /v2/topics/g/endpoints", endpoints)
	w.expect("group.delete g", "DELETE /v2/topics/g", "")

	w.expect("source.put s", "PUT /v1/sources/s", `{"provider": "github", "secrets": ["hunter2"], "routes": [{"destination": "`+secretURL+`"}]}`)
	w.expect("source.replace-url s", "POST /v1/sources/s/replace-url", "")
	w.expect("source.delete s", "DELETE /v1/sources/s", "")

	w.expect("keys.reveal jwt", "GET /v2/keys", "")
	w.expect("keys.rotate jwt", "POST /v2/keys/rotate", "")
	w.expect("keys.rotate jwt", "POST /v2/rotate", "")
	w.expect("webhook-secret.reveal "+bareURL, "GET /v1/old-secret?url="+url.QueryEscape(secretURL), "")
}

// failed has count messages or runs fail, and returns the id of one's dead letter.
// Whatever is sent to their receiver afterwards is held open.
func (w *auditWalk) failed(route, label string, count int, header rig.Header) string {
	header["Upstash-Retries"], header["Upstash-Label"] = "0", label
	for range count {
		w.Post(route+rig.NewReceiver(w.t, rig.Status(500), rig.Hold(nil)).URL, header, "").OK()
	}
	var letters []rig.Object
	rig.Await(w.t, "dead letters", func() bool {
		letters = w.Get("/v2/dlq?label=" + label).Items("messages")
		return len(letters) == count
	})
	return letters[0]["dlqId"].(string)
}

func (w *auditWalk) deadLetters() {
	id := w.failed("/v2/publish/", "a", 3, rig.Header{})
	w.expect("dead-letter.replay "+id+" (1)", "POST /v2/dlq/retry/"+id, "")
	w.expect("dead-letter.replay label=a (2)", "POST /v2/dlq/retry?label=a", "")
	id = w.failed("/v2/publish/", "b", 3, rig.Header{})
	w.expect("dead-letter.delete "+id, "DELETE /v2/dlq/"+id, "")
	w.expect("dead-letter.delete label=b (2)", "DELETE /v2/dlq?label=b", "")
}

func (w *auditWalk) runs() {
	for _, verb := range []string{"resume", "restart"} {
		id := w.failed("/v2/trigger/", verb, 3, rig.Header{})
		w.expect("run.retry "+id, "POST /v2/workflows/dlq/"+verb+"/"+id, "")
		w.expect("run.retry label="+verb+" (2)", "POST /v2/workflows/dlq/"+verb+"?label="+verb, "")
	}
	w.expect("run.cancel label=resume (3)", "DELETE /v2/workflows/runs?label=resume", "")
	w.failed("/v2/trigger/", "c", 2, rig.Header{})
	w.expect("dead-letter.replay label=c (2)", "POST /v2/dlq/retry?label=c", "")
	w.Post("/v2/trigger/"+bareURL, rig.Header{"Upstash-Workflow-RunId": "r", "Upstash-Delay": "1h"}, "").OK()
	w.expect("run.cancel r", "DELETE /v2/workflows/runs/r", "")

	id := w.failed("/v2/trigger/", "d", 3, rig.Header{"Upstash-Failure-Callback": rig.NewReceiver(w.t, rig.Hold(nil)).URL})
	w.expect("run.cancel-callback …", "DELETE /v2/workflows/dlq/callback/"+id, "")
	rig.Await(w.t, "the callback's end", func() bool {
		return len(w.Get("/v2/workflows/dlq?failureFunctionState=CALLBACK_CANCELED").Items("messages")) == 1
	})
	w.expect("run.resend-callback "+id, "POST /v2/workflows/dlq/callback/"+id, "")
	w.expect("dead-letter.delete "+id+" (1)", "DELETE /v2/workflows/dlq/"+id, "")
	w.expect("dead-letter.delete label=d workflow=true (2)", "DELETE /v2/workflows/dlq?label=d", "")
}

func (w *auditWalk) vectors() {
	if w.Store.Database() == nil {
		maps.DeleteFunc(w.left, func(operation string, _ bool) bool { return strings.Contains(operation, "/vector") })
		return
	}
	w.expect("vector-index.create i", "PUT /v1/vector-indexes/i", `{"dimension": 1}`)
	w.Post("/vector/i/upsert/n", nil, `[{"id": "a1", "vector": [1]}, {"id": "b", "vector": [1], "metadata": {"key": "hunter2"}}]`).OK()
	w.expect("vector-index.delete-vectors i namespace=n prefix=a (1)", "POST /vector/i/delete/n", `{"prefix": "a"}`)
	w.expect("vector-index.delete-vectors i namespace=n by=filter (1)", "DELETE /vector/i/delete/n", `{"filter": "key = 'hunter2'"}`)
	w.expect("vector-index.reset i namespace=n", "POST /vector/i/reset/n", "")
	w.expect("vector-index.reset i all", "POST /vector/i/reset?all", "")
	w.expect("vector-index.rename-namespace i namespace=n to=m", "POST /vector/i/rename-namespace", `{"namespace": "n", "newNamespace": "m"}`)
	w.expect("vector-index.delete-namespace i namespace=m", "POST /vector/i/delete-namespace/m", "")
	w.expect("vector-index.delete i", "DELETE /v1/vector-indexes/i", "")
}

func (w *auditWalk) administration() {
	w.expect("app.create shop …", "POST /v1/admin/apps", `{"name": "shop"}`)
	w.expect("app.update shop messagesPerSecond=5", "PATCH /v1/admin/apps/SHOP", `{"quotas": {"messagesPerSecond": 5}}`)
	token := w.expect("token.create … name=ci scopes=manage", "POST /v1/admin/apps/shop/tokens", `{"name": "ci", "scopes": ["manage"]}`).Object()
	shop := w.As(token["secret"].(string))
	shop.Get("/v2/keys").OK()
	entries := shop.Get("/v1/audit").Items("entries")
	require.Equal(w.t, []any{"keys.reveal", "token.create", "app.update", "app.create"}, rig.Column(entries, "action"))
	assert.Subset(w.t, entries[0], rig.Object{"app": "shop", "token": "ci", "tokenId": token["id"], "ip": "127.0.0.1", "via": "api"})
	assert.NotContains(w.t, fmt.Sprint(entries), shop.Token)
	w.expect(fmt.Sprint("token.revoke ", token["id"], " …"), fmt.Sprint("DELETE /v1/admin/apps/shop/tokens/", token["id"]), "")
	w.expect("app.delete shop", "DELETE /v1/admin/apps/shop", "")
}

func TestOrdinaryTrafficAndRefusalsAreNotAudited(t *testing.T) {
	t.Parallel()
	r := rig.New(t)

	r.Publish(bareURL, rig.Header{"Upstash-Delay": "1h"}, "")
	r.Post("/v1/queues/jobs/push", nil, `{"body": "a"}`).OK()
	r.Post("/v1/queues/jobs/receive", nil, "").OK()
	r.Post("/redis/pipeline", nil, `[["SET", "k", "v"], ["DEL", "k"]]`).OK()
	r.Delete("/v2/messages/none").Refused(404, "not found")
	// If either is ever allowed, it needs an entry.
	r.Post("/redis", nil, `["FLUSHDB"]`).Refused(400, "allow-list")
	r.Post("/redis", nil, `["FLUSHALL"]`).Refused(400, "allow-list")

	assert.Empty(t, r.Get("/v1/audit").Items("entries"))
}

func TestAMistakeInAnAuditQueryIsNamed(t *testing.T) {
	t.Parallel()
	r := rig.New(t)

	for _, query := range []string{"count=0", "count=1001", "count=x", "cursor=x", "cursor=0-0", "action=", "action=a+b", "fromDate=today", "toDate=-1", "app=other"} {
		name, _, _ := strings.Cut(query, "=")
		r.Get("/v1/audit?"+query).Refused(400, name)
	}
	r.Admin.Get("/v1/admin/audit?app=a+b").Refused(400, "app")
}
