package workflows_test

import (
	"fmt"
	"net/url"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/duepost/duepost/internal/testkit/rig"
)

func TestAMistakeInAFilterChangesNothing(t *testing.T) {
	s := newSDK(t)
	s.start("run")
	s.fail("failed")

	for _, query := range []string{"lable=a", "label=", "fromDate=today", "count=0", "workflowUrlExactMatch=maybe", "source=qstash"} {
		s.Delete("/v2/workflows/runs?"+query).Refused(400, "")
		s.Delete("/v2/workflows/dlq?"+query).Refused(400, "")
		s.Post("/v2/workflows/dlq/restart?"+query, nil, "").Refused(400, "")
	}
	s.Get("/v2/workflows/logs?state=DONE").Refused(400, "RUN_SUCCESS")
	s.Get("/v2/workflows/logs?workflowRuns=run").Refused(400, "id@ms")
	s.Delete("/v2/workflows/runs/run?cancel=flase").Refused(400, "neither true nor false")
	s.Delete("/v2/workflows/runs/").Refused(400, "run's id")

	assert.EqualValues(t, 0, s.Do("DELETE", "/v2/workflows/runs", nil, `{"workflowRunIds": []}`).Object()["cancelled"])
	assert.EqualValues(t, 0, s.Delete("/v2/workflows/dlq?dlqIds=").Object()["deleted"])
	assert.Empty(t, s.Post("/v2/workflows/dlq/resume", nil, `{"dlqIds": []}`).Items("workflowRuns"))
	assert.Empty(t, s.runs("workflowRunId="))
	assert.Equal(t, "RUN_STARTED", s.state("run"))
	assert.Len(t, s.Get("/v2/workflows/dlq").Items("messages"), 1)
}

func TestFiltersSelectRuns(t *testing.T) {
	s := newSDK(t)
	first := s.start("a", rig.Header{"Upstash-Label": "x,y"})
	s.trigger(s.workflow.URL+"/b", "b", "").OK()
	s.fail("c", rig.Header{"Upstash-Label": "y"})
	created := fmt.Sprintf("%.0f", s.runs("workflowRunId=a")[0]["workflowRunCreatedAt"])

	for query, want := range map[string][]any{
		"label=y": {"c", "a"}, "label=y&state=run_started": {"a"}, "path=/b": {"b"}, "workflowUrl=" + s.workflow.URL: {"a"},
		"messageId=" + first: {"a"}, "workflowRuns=a@" + created: {"a"}, "workflowRuns=a@1": {}, "toDate=1000000000000": {},
	} {
		assert.Equal(t, want, rig.Column(s.runs(query), "workflowRunId"), query)
	}
	assert.Len(t, s.Get("/v2/workflows/dlq?responseStatus=500&label=y").Items("messages"), 1)
	assert.Empty(t, s.Get("/v2/workflows/dlq?responseStatus=404").Items("messages"))
	assert.EqualValues(t, 2, s.Delete("/v2/workflows/runs?workflowUrl=" + s.workflow.URL).Object()["cancelled"], "by prefix")
}

func TestPagesHoldEachRunOnce(t *testing.T) {
	s := newSDK(t)
	for number := range 7 {
		s.fail(fmt.Sprint(number), rig.Header{"Upstash-Label": fmt.Sprint("parity-", number%2)})
	}

	for path, name := range map[string]string{"logs": "runs", "dlq": "messages"} {
		var ids []any
		for cursor, more := "", true; more; {
			page := s.Get("/v2/workflows/" + path + "?count=3&label=parity-0&cursor=" + url.QueryEscape(cursor))
			assert.LessOrEqual(t, len(page.Items(name)), 3)
			ids = append(ids, rig.Column(page.Items(name), "workflowRunId")...)
			cursor, more = page.Object()["cursor"].(string)
		}
		assert.Equal(t, []any{"6", "4", "2", "0"}, ids, path)
	}
}

func TestRetryingARunsDeadLetterResumesIt(t *testing.T) {
	s := newSDK(t)
	workflow := rig.NewReceiver(t, rig.Status(500), rig.Hold(nil))
	s.trigger(workflow.URL, "run", "payload", noRetries, rig.Header{"Upstash-Delay": "1h"}).OK()
	s.submit("run", step(1, "Run", "done")).OK()
	letter := s.awaitFailure("run")["dlqId"].(string)

	s.Post("/v2/dlq/retry/"+letter, nil, "").OK()

	resumed := workflow.Await(2)[1].Header.Get(runIDHeader)
	assert.NotEqual(t, "run", resumed)
	assert.Equal(t, []string{"payload", toJSON(step(1, "Run", "done"))}, s.history(resumed))
	s.Post("/v2/workflows/dlq/restart/"+letter, nil, "").Refused(404, "not found")
}

func TestAFailureCallbackCanBeCancelledAndSentAgain(t *testing.T) {
	s := newSDK(t)
	onFailure := rig.NewReceiver(t, rig.Hold(nil), rig.Status(200))
	path := "/v2/workflows/dlq/callback/" + s.fail("run", rig.Header{"Upstash-Failure-Callback": onFailure.URL})
	awaitState := func(state string) {
		rig.Await(t, state, func() bool { return len(s.Get("/v2/workflows/dlq?failureFunctionState="+state).Items("messages")) == 1 })
	}
	onFailure.Next()

	s.Post(path, nil, "").Refused(400, "failed or been cancelled")
	s.Delete(path).OK()
	awaitState("CALLBACK_CANCELED")
	s.Post(path, nil, "").OK()
	awaitState("CALLBACK_SUCCESS")
	s.Delete(path).Refused(400, "in progress")
}

func TestCancellingARunsMessageCancelsTheRun(t *testing.T) {
	s := newSDK(t)
	s.start("asleep")
	s.start("waiting")
	sleep := s.submit("asleep", step(1, "SleepFor", ""), rig.Header{"Upstash-Delay": "1h"})

	for id, reply := range map[string]*rig.Reply{"asleep": sleep, "waiting": s.wait("waiting", 1, "event", "1h")} {
		s.Delete("/v2/messages/" + reply.Object()["messageId"].(string)).OK()

		assert.Equal(t, "RUN_CANCELED", s.state(id))
	}
	assert.Contains(t, toJSON(s.runs("workflowRunId=asleep")[0]["steps"].([]any)[1]), "STEP_CANCELED")
	assert.Regexp(t, `"STEP_CANCELED".*"waitEventId":"event"`, toJSON(s.runs("workflowRunId=waiting")[0]["steps"].([]any)[1]))
	assert.Empty(t, s.Get("/v2/waiters/event").List())
	assert.Empty(t, s.Get("/v2/workflows/dlq").Items("messages"))
}

func TestMetricsCountRunsAndSteps(t *testing.T) {
	s := newSDK(t)
	for _, id := range []string{"live", "finished", "cancelled"} {
		s.start(id)
	}
	s.submit("live", step(1, "Run", "")).OK()
	s.submit("live", step(1, "Run", "")).OK()
	s.finish("finished", "").OK()
	s.Delete("/v2/workflows/runs/cancelled").OK()
	s.fail("failed")

	metrics := string(s.Get("/metrics").OK().Body)

	for series, want := range map[string]int{
		"runs": 1, "runs_started_total": 4, "runs_succeeded_total": 1, "runs_failed_total": 1, "runs_cancelled_total": 1, "steps_total": 1,
	} {
		assert.Regexp(t, fmt.Sprintf(`(?m)^duepost_workflow_%s\{.*\} %d$`, series, want), metrics)
	}
}
