package console_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/duepost/duepost/internal/testkit/rig"
	"github.com/duepost/duepost/workflow"
)

// run is a workflow run whose payload and key are secret.
type run struct{ id, key, page, letter string }

func startRun(t *testing.T, r *rig.Rig, id, url string, header rig.Header) run {
	header["Upstash-Workflow-RunId"] = id
	r.Post("/v2/trigger/"+url, redacted(header), secret).OK()
	started, err := workflow.Latest(t.Context(), r.App, id)
	require.NoError(t, err)
	return run{id: id, key: started.Key, page: "/runs/" + started.Key}
}

// liveRun has one step, whose result is secret too, and stays so for an hour.
func liveRun(t *testing.T, r *rig.Rig, id string) run {
	live := startRun(t, r, id, nowhere, rig.Header{"Upstash-Delay": "1h"})
	r.Publish(nowhere, rig.Header{"Upstash-Workflow-RunId": id, "Upstash-Workflow-Init": "false", "Upstash-Delay": "1h"},
		`{"stepId":1,"stepName":"charge the card","stepType":"Run","concurrent":1,"out":"`+secret+`"}`)
	return live
}

func failedRun(t *testing.T, r *rig.Rig, id string) run {
	failed := startRun(t, r, id, rig.NewReceiver(t, rig.Status(500)).URL, rig.Header{"Upstash-Retries": "0"})
	rig.Await(t, "the run's dead letter", func() bool {
		for _, letter := range r.Get("/v2/workflows/dlq?workflowRunId=" + id).Items("messages") {
			failed.letter = letter["dlqId"].(string)
		}
		return failed.letter != ""
	})
	return failed
}

// runs returns the ids that a search of runs lists.
func (b *browser) runs(query string) []string {
	return b.get("/console/runs?" + query).all(`href="/console/runs/[^"]+">([^<]+)<`)
}

func TestRunsAreFoundByIDURLAndState(t *testing.T) {
	r, b := open(t)
	liveRun(t, r, "order-1")
	failedRun(t, r, "order-2")

	for query, want := range map[string][]string{
		"":                       {"order-1", "order-2"},
		"q=ORDER":                {"order-1", "order-2"},
		"q=order-2":              {"order-2"},
		"q=" + nowhere:           {"order-1"},
		"state=running":          {"order-1"},
		"state=Failed":           {"order-2"},
		"state=failed&q=order-1": nil,
	} {
		assert.ElementsMatch(t, want, b.runs(query), query)
	}
	assert.Contains(t, b.get("/console/runs?state=lost").problem(), `"lost" is not running`)
}

func TestARunOffersTheActionsThatFitItsState(t *testing.T) {
	r, b := open(t)
	live, failed := liveRun(t, r, "live"), failedRun(t, r, "failed")
	actions := func(of run) []string { return b.get("/console" + of.page).all(`/console/do/([\w-]+)`) }

	assert.Equal(t, []string{"cancel-run"}, actions(live))
	assert.Equal(t, []string{"resume-run", "restart-run", "delete-dead-letter"}, actions(failed))

	b.post("/console/do/cancel-run", form{"id": live.key})
	b.post("/console/do/resume-run", form{"id": failed.letter})
	assert.Empty(t, actions(live))
	assert.Empty(t, actions(failed))
	assert.Contains(t, b.post("/console/do/restart-run", form{"id": failed.letter}).problem(), "not found")
}

func TestARunShowsItsStepsRedacted(t *testing.T) {
	r, b := open(t)

	v := b.get("/console" + liveRun(t, r, "live").page)

	assert.Equal(t, []string{"init", "charge the card"}, v.all(`class="line"><strong>([^<]+)`))
	assert.Len(t, v.all(`(REDACTED:)`), 2, "the payload and the step's result")
	assert.NotContains(t, v.html, secret)
}

func TestCancelOnAStalePageSparesANewerRunWithTheID(t *testing.T) {
	r, b := open(t)
	stale := b.get("/console" + liveRun(t, r, "order").page).all(`name="id" value="([^"]+)"`)
	r.Delete("/v2/workflows/runs/order").OK()
	liveRun(t, r, "order")

	assert.Contains(t, b.post("/console/do/cancel-run", form{"id": stale[0]}).problem(), "had already ended")

	assert.Equal(t, []string{"order"}, b.runs("state=running"))
}

func TestAFailedRunAndItsSuccessorLinkToEachOther(t *testing.T) {
	r, b := open(t)
	for _, c := range []struct {
		does, was string
		retry     func(letter string)
	}{
		{"resumes", "resumed", func(letter string) { b.post("/console/do/resume-run", form{"id": letter}) }},
		{"restarts", "restarted", func(letter string) { r.Post("/v2/workflows/dlq/restart/"+letter, nil, "").OK() }},
		{"resumes", "resumed", func(letter string) { r.Post("/v2/dlq/retry?dlqIds="+letter, nil, "").OK() }},
	} {
		failed := failedRun(t, r, workflow.NewRunID())
		c.retry(failed.letter)

		successors := b.get("/console" + failed.page).all(`It was ` + c.was + ` as <a href="([^"]+)"`)
		require.Len(t, successors, 1, c.was)
		assert.Equal(t, []string{"/console" + failed.page}, b.get(successors[0]).all(`It `+c.does+` <a href="([^"]+)"`))
		assert.Len(t, b.runs("original="+failed.key), 1)
	}
}

func TestANonRetryableErrorIsShownAsOne(t *testing.T) {
	r, b := open(t)
	refusing := rig.NewReceiver(t, rig.Answer(489, rig.Header{"Upstash-NonRetryable-Error": "true"}, `{"message":"no price"}`))
	refused := startRun(t, r, "refused", refusing.URL, rig.Header{})
	rig.Await(t, "the failure", func() bool { return len(b.runs("state=failed")) == 1 })

	v := b.get("/console" + refused.page)

	assert.Contains(t, v.html, "The first step")
	assert.Contains(t, v.html, "Threw a non-retryable error")
	assert.NotContains(t, v.html, "Next step")
	assert.NotContains(t, b.get("/console"+failedRun(t, r, "failed").page).html, "non-retryable")
}
