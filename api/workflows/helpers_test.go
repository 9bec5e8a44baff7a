package workflows_test

import (
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"strconv"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/duepost/duepost/internal/testkit/rig"
)

const runIDHeader = "Upstash-Workflow-Runid"

// sdk makes by hand the calls that the Workflow SDK makes.
type sdk struct {
	*rig.Client
	t *testing.T
	// workflow holds its deliveries open, as one that is busy would.
	workflow *rig.Receiver
}

func newSDK(t *testing.T, settings ...rig.Settings) *sdk {
	t.Parallel()
	return &sdk{rig.New(t, settings...).Client, t, rig.NewReceiver(t, rig.Hold(nil))}
}

func (s *sdk) as(token string) *sdk {
	return &sdk{s.As(token), s.t, s.workflow}
}

func toJSON(value any) string {
	text, _ := json.Marshal(value)
	return string(text)
}

func merged(header rig.Header, more ...rig.Header) rig.Header {
	for _, other := range more {
		maps.Copy(header, other)
	}
	return header
}

func (s *sdk) trigger(url, id, payload string, options ...rig.Header) *rig.Reply {
	return s.Post("/v2/publish/"+url, merged(rig.Header{runIDHeader: id, "Upstash-Workflow-Init": "true"}, options...), payload)
}

// start starts a run, and returns the id of its first delivery.
func (s *sdk) start(id string, options ...rig.Header) string {
	return s.trigger(s.workflow.URL, id, "payload", options...).Object()["messageId"].(string)
}

func step(number int, kind, out string) rig.Object {
	return rig.Object{"stepId": number, "stepName": fmt.Sprint("step ", number), "stepType": kind, "concurrent": 1, "out": out}
}

func (s *sdk) submit(id string, step rig.Object, options ...rig.Header) *rig.Reply {
	return s.Post("/v2/publish/"+s.workflow.URL, merged(rig.Header{runIDHeader: id, "Upstash-Workflow-Init": "false"}, options...), toJSON(step))
}

func (s *sdk) call(id string, number int, url, body string, options ...rig.Header) *rig.Reply {
	header := rig.Header{runIDHeader: id, "Upstash-Workflow-Calltype": "toCallback", "Upstash-Callback-Forward-Upstash-Workflow-Stepid": strconv.Itoa(number)}
	return s.Post("/v2/publish/"+url, merged(header, options...), body)
}

func (s *sdk) wait(id string, number int, event, timeout string) *rig.Reply {
	return s.Post("/v2/wait/"+event, rig.Header{runIDHeader: id}, toJSON(rig.Object{"timeout": timeout, "step": step(number, "Wait", "")}))
}

func (s *sdk) invoke(id string, number int, child, payload string, options ...rig.Header) *rig.Reply {
	body := toJSON(rig.Object{"workflowRunId": id, "body": payload, "step": step(number, "Invoke", "")})
	return s.trigger(s.workflow.URL, child, body, merged(rig.Header{"Upstash-Workflow-Invoke": "true"}, options...))
}

// createWebhook returns the webhook's path.
func (s *sdk) createWebhook(app, id string, number int, event string) string {
	s.submit(id, step(number, "CreateWebhook", toJSON(rig.Object{"eventId": event}))).OK()
	return fmt.Sprintf("/v2/workflows/hooks/%s/%s/%s", app, id, event)
}

func (s *sdk) finish(id, result string) *rig.Reply {
	return s.Do(http.MethodDelete, "/v2/workflows/runs/"+id+"?cancel=false", nil, result)
}

// history returns a live run's entries, decoded.
func (s *sdk) history(id string) (bodies []string) {
	var entries []struct{ Body []byte }
	require.NoError(s.t, json.Unmarshal(s.Get("/v2/workflows/runs/"+id).OK().Body, &entries))
	for _, entry := range entries {
		bodies = append(bodies, string(entry.Body))
	}
	return bodies
}

func (s *sdk) runs(query string) []rig.Object {
	return s.Get("/v2/workflows/logs?" + query).Items("runs")
}

func (s *sdk) state(id string) any {
	return s.runs("workflowRunId=" + id)[0]["workflowState"]
}

// awaitFailure returns the run's dead letter.
func (s *sdk) awaitFailure(id string) rig.Object {
	var letters []rig.Object
	rig.Await(s.t, id+" to fail", func() bool {
		letters = s.Get("/v2/workflows/dlq?workflowRunId=" + id).Items("messages")
		return len(letters) > 0
	})
	return letters[0]
}

var noRetries = rig.Header{"Upstash-Retries": "0"}

// fail starts a run that fails at once, and returns its dead letter's id.
func (s *sdk) fail(id string, options ...rig.Header) string {
	s.trigger(rig.NewReceiver(s.t, rig.Status(500)).URL, id, "payload", append(options, noRetries)...).OK()
	return s.awaitFailure(id)["dlqId"].(string)
}
