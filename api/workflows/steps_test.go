package workflows_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/duepost/duepost/internal/message"
	"github.com/duepost/duepost/internal/testkit/rig"
	"github.com/duepost/duepost/workflow"
)

// eachKind submits every kind of step to a run, numbered from 1.
func (s *sdk) eachKind(id, thirdParty string) map[string]*rig.Reply {
	return map[string]*rig.Reply{
		"run":    s.submit(id, step(1, "Run", "1")),
		"sleep":  s.submit(id, step(2, "SleepFor", ""), rig.Header{"Upstash-Delay": "1h"}),
		"call":   s.call(id, 3, thirdParty, ""),
		"wait":   s.wait(id, 4, "event", "1h"),
		"invoke": s.invoke(id, 5, "child", ""),
		"plan":   s.submit(id, rig.Object{"stepId": 0, "targetStep": 6, "stepType": "Run", "concurrent": 2}),
	}
}

func TestEveryKindOfStepIsTakenOnce(t *testing.T) {
	s := newSDK(t)
	thirdParty := rig.NewReceiver(t, rig.Hold(nil))
	assert.Equal(t, s.start("run"), s.start("run"))

	first, again := s.eachKind("run", thirdParty.URL), s.eachKind("run", thirdParty.URL)

	for kind := range first {
		assert.NotEqual(t, true, first[kind].Object()["deduplicated"], kind)
		assert.Equal(t, rig.Object{"messageId": first[kind].Object()["messageId"], "deduplicated": true}, again[kind].Object(), kind)
	}
	assert.Len(t, s.history("run"), 4, "the payload, and the three that await nothing")
	assert.Len(t, s.Get("/v2/waiters/event").List(), 1)
	assert.Len(t, s.runs(""), 2)
	assert.Len(t, s.Get("/v2/logs?state=CREATED&url="+thirdParty.URL).Items("logs"), 1)
}

func TestAStepOfARunThatHasEndedIsA400(t *testing.T) {
	s := newSDK(t)
	s.start("finished")
	s.finish("finished", "1").OK()
	s.finish("finished", "2").OK()
	s.start("cancelled")
	s.Delete("/v2/workflows/runs/cancelled").OK()
	s.Delete("/v2/workflows/dlq/" + s.fail("deleted")).OK()

	for _, id := range []string{"finished", "cancelled", "deleted", "unknown"} {
		for _, reply := range s.eachKind(id, s.workflow.URL) {
			reply.Refused(400, "has ended")
		}
		s.Get("/v2/workflows/runs/"+id).Refused(404, "has ended")
	}
	assert.Equal(t, "1", s.runs("workflowRunId=finished")[0]["workflowRunResponse"])
}

func TestAFailedRunTakesResultsAndStartsNothing(t *testing.T) {
	s := newSDK(t)
	letter := s.fail("run")

	s.submit("run", step(2, "Run", "not its turn")).Refused(400, "has ended")
	for kind, reply := range s.eachKind("run", s.workflow.URL) {
		if kind == "run" || kind == "sleep" {
			reply.OK()
		} else {
			reply.Refused(400, "has ended")
		}
	}

	assert.Equal(t, "RUN_FAILED", s.state("run"))
	resumed := s.Post("/v2/workflows/dlq/resume/"+letter, nil, "").Object()["workflowRunId"].(string)
	assert.Len(t, s.history(resumed), 3)
}

func TestAnOversizeStepIsA412AndAnyOtherPublishA413(t *testing.T) {
	s := newSDK(t, rig.Settings{"MAX_REQUEST_BYTES": "2048"})
	s.start("run")
	large := strings.Repeat("x", 4096)
	batch := func(header rig.Header) string {
		return fmt.Sprintf(`[{"destination":%q,"headers":%s,"body":%q}]`, s.workflow.URL, toJSON(header), large)
	}
	stepBatch := batch(rig.Header{runIDHeader: "run", "Upstash-Workflow-Init": "false"})

	s.Post("/v2/batch", nil, stepBatch).Refused(412, "MAX_REQUEST_BYTES")
	s.submit("run", step(1, "Run", large)).Refused(412, "MAX_REQUEST_BYTES")
	s.call("run", 1, s.workflow.URL, large).Refused(412, "MAX_REQUEST_BYTES")
	s.invoke("run", 1, "child", large).Refused(412, "MAX_REQUEST_BYTES")

	s.Post("/v2/batch", nil, batch(rig.Header{runIDHeader: "new", "Upstash-Workflow-Init": "true"})).Refused(413, "MAX_REQUEST_BYTES")
	s.Post("/v2/batch", nil, batch(nil)).Refused(413, "MAX_REQUEST_BYTES")
	s.Post("/v2/batch", nil, large).Refused(413, "MAX_REQUEST_BYTES")
	s.trigger(s.workflow.URL, "new", large).Refused(413, "MAX_REQUEST_BYTES")
}

func TestAStepThatCanNeverBeTakenIsA412(t *testing.T) {
	s := newSDK(t)
	s.start("run")
	long := strings.Repeat("x", message.MaxKeyLength+1)

	s.submit("run", nil).Refused(412, "stepId")
	s.submit("run", rig.Object{"stepId": "one"}).Refused(412, "JSON")
	s.submit("run", step(workflow.MaxRunSteps+1, "Run", "")).Refused(412, "1000 steps")
	s.submit("run", rig.Object{"stepId": 1, "stepName": long}).Refused(412, "name")
	s.submit("run", step(1, "SleepFor", ""), rig.Header{"Upstash-Delay": "soon"}).Refused(412, "Upstash-Delay")
	s.submit("run", step(1, "CreateWebhook", "{}")).Refused(412, "event id")
	s.call("run", 1, "ftp://127.0.0.1", "").Refused(412, "http")
	s.call("run", 1, s.workflow.URL, "", rig.Header{"Upstash-Retries": "many"}).Refused(412, "Upstash-Retries")
	s.wait("run", 1, "event", "soon").Refused(412, "timeout")
	s.wait("run", 1, long, "1h").Refused(412, "event's id")
	s.invoke("run", 1, long, "").Refused(412, "run's id")
	s.invoke("run", 1, "run", "").Refused(412, "still running")
	s.trigger(s.workflow.URL, long, "").Refused(400, "run's id")

	assert.Len(t, s.history("run"), 1)
	s.submit("run", rig.Object{"stepId": workflow.MaxRunSteps, "stepType": "Run", "stepName": long[1:]}).OK()
}

func TestACallGoesThroughTheGuard(t *testing.T) {
	s := newSDK(t, rig.Settings{"ALLOW_DESTINATIONS": "127.0.0.1/32"})
	s.start("run")

	s.call("run", 1, strings.Replace(s.workflow.URL, "127.0.0.1", "127.0.0.2", 1), "").Refused(412, "ALLOW_DESTINATIONS")
}

func TestHistoryHasALimit(t *testing.T) {
	s := newSDK(t)
	s.start("run", rig.Header{"Upstash-Feature-Set": "LazyFetch"})
	const steps = 8
	large := strings.Repeat("x", workflow.MaxRunBytes/steps)

	for number := 1; number < steps; number++ {
		s.submit("run", step(number, "Run", large), rig.Header{"Upstash-Delay": "1h"}).OK()
	}

	s.submit("run", step(steps, "Run", large)).Refused(412, "history")
	s.Post("/v2/notify/run/event", nil, large).Refused(412, "history")
	s.submit("run", step(steps, "Run", "small")).OK()
}

func TestInvokingHasALimit(t *testing.T) {
	s := newSDK(t)
	later := rig.Header{"Upstash-Delay": "1h"}
	s.start("0", later)

	for depth := 1; depth < workflow.MaxInvokeDepth; depth++ {
		s.invoke(fmt.Sprint(depth-1), 1, fmt.Sprint(depth), "", later).OK()
	}

	s.invoke(fmt.Sprint(workflow.MaxInvokeDepth-1), 1, "too deep", "").Refused(412, "depth")
}

func TestARunThatMakesNoProgressFailsRatherThanHangs(t *testing.T) {
	s := newSDK(t)
	idle := rig.NewReceiver(t)
	refused := rig.NewReceiver(t, rig.Answer(489, rig.Header{"Upstash-NonRetryable-Error": "true"}, ""))
	stranger := rig.NewReceiver(t)

	s.trigger(idle.URL, "idle", "", rig.Header{"Upstash-Retries": "1", "Upstash-Retry-Delay": "0"}).OK()
	s.trigger(refused.URL, "refused", "").OK()
	s.Post("/v2/trigger/"+stranger.URL, rig.Header{runIDHeader: "stranger"}, "").OK()

	assert.Contains(t, s.awaitFailure("idle")["error"], "neither submitted a step nor ended the run")
	assert.Len(t, idle.All(), 2)
	assert.EqualValues(t, 489, s.awaitFailure("refused")["responseStatus"])
	assert.Len(t, refused.All(), 1)
	assert.Contains(t, s.awaitFailure("stranger")["error"], "not a workflow's")
}

func TestABatchOfTriggersIsAllOrNone(t *testing.T) {
	s := newSDK(t)
	item := func(id, retries string) rig.Object {
		return rig.Object{"destination": s.workflow.URL, "headers": rig.Header{runIDHeader: id, "Upstash-Retries": retries}}
	}

	s.Post("/v2/batch/trigger", nil, toJSON([]any{item("a", "1"), item("b", "many")})).Refused(400, "item 1")
	assert.Empty(t, s.Post("/v2/batch/trigger", nil, "[]").List())
	assert.Empty(t, s.runs(""))

	started := s.Post("/v2/batch/trigger", nil, toJSON([]any{item("a", "1"), item("a", "1")})).List()
	assert.Equal(t, []any{nil, true}, rig.Column(started, "deduplicated"))
}
