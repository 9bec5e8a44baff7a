package e2e_test

import (
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/duepost/duepost/internal/testkit/duepost"
)

func TestExamples(t *testing.T) {
	t.Parallel()
	for from, to := range map[string]string{"go": "node", "node": "go"} {
		t.Run(from+" publishes to "+to, func(t *testing.T) {
			t.Parallel()
			server := duepost.Dev(t, duepost.Options{})
			receiver, url := startExampleReceiver(t, to, server)

			first := runExamplePublisher(t, from, server, url)
			second := runExamplePublisher(t, from, server, url)

			receiver.AwaitLine(first["invoice"] + ` /invoices \{"invoice":42\}`)
			receiver.AwaitLine(first["reminder"] + ` /reminders \{"user":7\}`)
			receiver.AwaitLine(second["reminder"] + ` /reminders \{"user":7\}`)
			receiver.AwaitLine(`msg_\S+ /reports \{"report":"sales"\}`)

			assert.NotEqual(t, first["reminder"], second["reminder"])
			assert.Equal(t, first["invoice"], second["invoice"])
			assert.Equal(t, 1, strings.Count(receiver.Stdout(), "/invoices"))
			type schedule struct{ ScheduleID string }
			assert.Equal(t, []schedule{{"example-report"}}, call[[]schedule](t, server, http.MethodGet, "/v2/schedules", ""))
		})
	}
}

func TestExampleReceiversRefuseStrangers(t *testing.T) {
	t.Parallel()
	for _, language := range []string{"go", "node"} {
		t.Run(language, func(t *testing.T) {
			t.Parallel()
			server := duepost.Dev(t, duepost.Options{})
			receiver, url := startExampleReceiver(t, language, server)
			elsewhere := startDestination(t, server)
			publish(t, server, elsewhere.URL, "{}")

			for name, header := range map[string]http.Header{
				"unsigned":               {},
				"signed for another URL": {"Upstash-Signature": {elsewhere.next().signature}},
			} {
				status, _ := send(t, http.MethodPost, url+"/jobs", "{}", header)
				assert.Equal(t, http.StatusUnauthorized, status, name)
			}
			assert.NotContains(t, receiver.Stdout(), "/jobs")
		})
	}
}

func TestExampleWorker(t *testing.T) {
	t.Parallel()
	server := duepost.Dev(t, duepost.Options{})
	worker := startExample(t, "go", "worker", server.Env())

	type message struct{ MessageID string }
	pushed := call[[]message](t, server, http.MethodPost, "/v1/queues/emails/push",
		`[{"body":"","retries":0}, {"body":"ada@example.com"}]`)
	require.Len(t, pushed, 2)
	worker.AwaitLine(pushed[1].MessageID + ` emailed "ada@example.com"`)
	require.Zero(t, worker.Stop(), "the worker's exit code")

	type figures struct{ Depth, InFlight, Delayed int }
	assert.Zero(t, call[figures](t, server, http.MethodGet, "/v1/queues/emails", ""), "the worker settles its jobs before it stops")
	dead := call[struct{ Messages []message }](t, server, http.MethodGet, "/v2/dlq?pullQueue=emails", "")
	assert.Equal(t, pushed[:1], dead.Messages)
	assert.Contains(t, worker.Log(), pushed[0].MessageID+" failed: no address")
}

func TestExampleWorkflow(t *testing.T) {
	t.Parallel()
	server := duepost.Dev(t, duepost.Options{})
	workflow := startExample(t, "node", "workflow", server.Env().With(duepost.Env{"PORT": "0"}))
	url := workflow.AwaitLine(`listening on (\S+)`)[1] + "/orders"
	trigger := func(order string) string {
		return call[struct{ WorkflowRunID string }](t, server, http.MethodPost, "/v2/trigger/"+url, order).WorkflowRunID
	}

	paid, priceless := trigger(`{"cents":1999}`), trigger(`{}`)
	workflow.AwaitLine(paid + ` charged 1999 cents`)
	call[[]any](t, server, http.MethodPost, "/v2/notify/"+paid+"/shipped", "")
	workflow.AwaitLine(paid + ` asked for a review`)
	workflow.AwaitLine(priceless + ` failed: the order has no price`)
	assert.Equal(t, 1, strings.Count(workflow.Stdout(), "charged"))

	_, refusal := send(t, http.MethodPost, url, `{"cents":1}`, http.Header{})
	assert.Contains(t, refusal, "Upstash-Signature")
}

func TestExampleWebhooks(t *testing.T) {
	t.Parallel()
	server := duepost.Dev(t, duepost.Options{})
	env := duepost.Env{"PORT": "0"}
	for _, name := range []string{"SVIX_SERVER_URL", "SVIX_AUTH_TOKEN"} {
		env[name] = server.AwaitLine(name + `=(\S+)`)[1]
	}

	for range 2 {
		example := startExample(t, "node", "webhooks", env)
		example.AwaitLine(`received ` + example.AwaitLine(`sent (\S+)`)[1] + ` \{"invoice":42\}`)
		assert.Contains(t, example.AwaitLine(`portal (\S+)`)[1], server.URL+"/portal")
		status, _ := send(t, http.MethodPost, example.AwaitLine(`listening on (\S+)`)[1], "{}", http.Header{})
		assert.Equal(t, http.StatusUnauthorized, status)
		example.Stop()
	}
	assert.Len(t, call[struct{ Data []any }](t, server, http.MethodGet, "/api/v1/app/acme/endpoint", "").Data, 1)
}

// runExamplePublisher returns the ids that the publisher printed, by job.
func runExamplePublisher(t *testing.T, language string, server *duepost.Server, url string) map[string]string {
	t.Helper()
	ids := map[string]string{}
	for line := range strings.SplitSeq(outputOf(t, startExample(t, language, "publisher", server.Env(), url)), "\n") {
		job, id, _ := strings.Cut(line, " ")
		ids[job] = id
	}
	require.Len(t, ids, 3)
	return ids
}
