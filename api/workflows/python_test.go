package workflows_test

import (
	"encoding/json"
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/duepost/duepost/internal/testkit/rig"
)

// These tests send what upstash/workflow-py sends, and expect what its parser needs.

func pythonHeader(url string, more ...rig.Header) rig.Header {
	return merged(rig.Header{
		"Upstash-Workflow-Url":                         url,
		"Upstash-Feature-Set":                          "LazyFetch,InitialBody,WF_DetectTrigger",
		"Upstash-Forward-Upstash-Workflow-Sdk-Version": "1",
	}, more...)
}

func pythonFailureURL(url string) rig.Header {
	return rig.Header{"Upstash-Failure-Callback": url, "Upstash-Failure-Callback-Workflow-Url": url, "Upstash-Failure-Callback-Retries": "0"}
}

// pythonRun starts a run whose first delivery stays open, and whose later ones get the answers.
func (s *sdk) pythonRun(options rig.Header, answers ...http.HandlerFunc) *rig.Receiver {
	workflow := rig.NewReceiver(s.t, append([]http.HandlerFunc{rig.Hold(nil)}, answers...)...)
	s.trigger(workflow.URL, "run", "payload", pythonHeader(workflow.URL, options)).OK()
	workflow.Next()
	return workflow
}

func entriesOf(t *testing.T, d rig.Delivery) (entries []struct{ Body []byte }) {
	require.NoError(t, json.Unmarshal(d.Body, &entries))
	return entries
}

func TestPythonsFailureFunctionHearsOfAFirstStep(t *testing.T) {
	s := newSDK(t)
	workflow := rig.NewReceiver(t, rig.Answer(502, nil, "<h1>Bad gateway</h1>"), rig.Status(200))

	s.trigger(workflow.URL, "run", "payload", pythonHeader(workflow.URL, noRetries, rig.Header{"Upstash-Forward-Tenant": "acme"})).OK()

	callback := workflow.Await(2)[1]
	assert.Empty(t, callback.Header.Get("Upstash-Workflow-Sdk-Version"))
	assert.Equal(t, "true", callback.Header.Get("Upstash-Workflow-Is-Failure"))
	assert.Equal(t, "acme", callback.Header.Get("Tenant"))
	var report struct{ Body, SourceBody []byte }
	require.NoError(t, json.Unmarshal(callback.Body, &report))
	assert.JSONEq(t, `{"error": "Error", "message": "<h1>Bad gateway</h1>"}`, string(report.Body))
	assert.Equal(t, "payload", string(report.SourceBody))
}

func TestPythonsStepsBringRetriesAndTheFailureURL(t *testing.T) {
	s, onFailure := newSDK(t), rig.NewReceiver(t)
	workflow := s.pythonRun(rig.Header{"Upstash-Forward-Tenant": "acme"}, rig.Status(500))

	s.submit("run", step(1, "Run", "1"), pythonHeader(workflow.URL, noRetries, pythonFailureURL(onFailure.URL))).OK()

	assert.Equal(t, "acme", onFailure.Next().Header.Get("Tenant"))
	assert.Len(t, workflow.All(), 2)
}

func TestPythonWithoutAFailureFunctionGetsNoCallback(t *testing.T) {
	s := newSDK(t)
	workflow := s.pythonRun(noRetries, rig.Status(500))

	s.submit("run", step(1, "Run", "1"), pythonHeader(workflow.URL, noRetries)).OK()

	assert.NotContains(t, s.awaitFailure("run"), "failureFunctionState")
}

func TestPythonGetsACallsResponseAsText(t *testing.T) {
	s := newSDK(t)
	workflow := s.pythonRun(nil, rig.Hold(nil))

	s.call("run", 1, rig.NewReceiver(t, rig.Answer(200, nil, "Zoë 🎉")).URL, "",
		rig.Header{"Upstash-Workflow-Url": workflow.URL, "Upstash-Feature-Set": "WF_NoDelete,InitialBody"}).OK()

	var call struct{ Out string }
	var response struct{ Body string }
	require.NoError(t, json.Unmarshal(entriesOf(t, workflow.Next())[1].Body, &call))
	require.NoError(t, json.Unmarshal([]byte(call.Out), &response))
	assert.Equal(t, "Zoë 🎉", response.Body)
}

func TestPythonGetsALargeHistoryWhoeverStartedTheRun(t *testing.T) {
	s, payload := newSDK(t), strings.Repeat("x", 100<<10)
	refusal := rig.Answer(500, nil, `{"error": "WorkflowError", "message": "Only first call can have an empty body"}`)
	workflow := rig.NewReceiver(t, refusal, rig.Hold(nil))

	s.Post("/v2/trigger/"+workflow.URL, rig.Header{runIDHeader: "run", "Upstash-Retries": "0"}, payload).OK()
	assert.Empty(t, workflow.Next().Body)
	assert.Equal(t, payload, string(entriesOf(t, workflow.Next())[0].Body))

	s.submit("run", step(1, "Run", "1"), pythonHeader(workflow.URL)).OK()
	assert.Len(t, entriesOf(t, workflow.Next()), 2)
}

func TestPythonGetsALargePayloadOfItsOwnAtOnce(t *testing.T) {
	s, payload := newSDK(t), strings.Repeat("x", 100<<10)

	s.trigger(s.workflow.URL, "run", payload, pythonHeader(s.workflow.URL)).OK()

	assert.Equal(t, payload, string(entriesOf(t, s.workflow.Next())[0].Body))
}
