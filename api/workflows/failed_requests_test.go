package workflows_test

import (
	"net/http"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/duepost/duepost/internal/testkit/rig"
)

// heldThen answers with a status once release is closed.
func heldThen(release <-chan struct{}, status int) http.HandlerFunc {
	return func(w http.ResponseWriter, request *http.Request) {
		rig.Hold(release)(w, request)
		w.WriteHeader(status)
	}
}

// awaitStates waits for the message to a URL to end, and returns its log, newest first.
func (s *sdk) awaitStates(url string) []any {
	rig.Await(s.t, "the message to end", func() bool {
		return len(s.Get("/v2/logs?state=DELIVERED,FAILED,CANCELED&url="+url).Items("logs")) > 0
	})
	return rig.Column(s.Get("/v2/logs?url="+url).Items("logs"), "state")
}

func TestACallThatGets500HasFailedAndStillAnswersItsRun(t *testing.T) {
	s := newSDK(t)
	thirdParty := rig.NewReceiver(t, rig.Answer(500, nil, "broken"))
	s.start("run")
	s.workflow.Next() // one that began after the call would count as delivered

	s.call("run", 1, thirdParty.URL, "").OK()

	assert.Equal(t, []any{"FAILED", "ERROR", "ACTIVE", "CREATED"}, s.awaitStates(thirdParty.URL))
	assert.Regexp(t, `broken.*status\\":500`, s.history("run")[1])
	assert.Empty(t, s.Get("/v2/dlq").Items("messages"))
	metrics := string(s.Get("/metrics").OK().Body)
	assert.Regexp(t, `workflow_requests_failed_total\S* 1\n`, metrics)
	assert.Regexp(t, `messages_delivered_total\S* 0\n`, metrics)
	assert.Regexp(t, `messages_dead_lettered_total\S* 0\n`, metrics)
}

func TestAFailureCallbackThatGets500HasFailed(t *testing.T) {
	s := newSDK(t)
	callback := rig.NewReceiver(t, rig.Status(500))

	s.fail("run", rig.Header{"Upstash-Failure-Callback": callback.URL, "Upstash-Failure-Callback-Retries": "0"})

	assert.Equal(t, []any{"FAILED", "ERROR", "ACTIVE", "CREATED"}, s.awaitStates(callback.URL))
	assert.Len(t, s.Get("/v2/workflows/dlq").Items("messages"), 1)
	metrics := string(s.Get("/metrics").OK().Body)
	assert.Regexp(t, `workflow_requests_failed_total\S* 1\n`, metrics)
	assert.Regexp(t, `messages_dead_lettered_total\S* 1\n`, metrics)
	assert.Regexp(t, `duepost_messages\{.*"due".* 0\n`, metrics)
}

func TestACallIsNotRetriedOnceItsRunHasFailed(t *testing.T) {
	s := newSDK(t)
	stepEnds, callEnds := make(chan struct{}), make(chan struct{})
	workflow := rig.NewReceiver(t, rig.Hold(nil), heldThen(stepEnds, 500))
	thirdParty := rig.NewReceiver(t, heldThen(callEnds, 500))
	s.trigger(workflow.URL, "run", "", noRetries).OK()
	workflow.Next()
	s.submit("run", rig.Object{"stepId": 0, "targetStep": 1, "stepType": "Run", "concurrent": 2}).OK()
	s.call("run", 2, thirdParty.URL, "", rig.Header{"Upstash-Retries": "3", "Upstash-Retry-Delay": "0"}).OK()
	thirdParty.Next()

	close(stepEnds)
	s.awaitFailure("run")
	close(callEnds)

	assert.Equal(t, "CANCELED", s.awaitStates(thirdParty.URL)[0])
	assert.Len(t, thirdParty.All(), 1)
}
