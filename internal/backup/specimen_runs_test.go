package backup

import (
	"net/http"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/duepost/duepost/internal/apps"
	"github.com/duepost/duepost/internal/deadletters"
	"github.com/duepost/duepost/internal/message"
	"github.com/duepost/duepost/internal/queue"
	"github.com/duepost/duepost/workflow"
)

// The specimen has two workflow runs, whose ids are "waiting" and "failed".

var (
	specimenPayload     = content("payload", largeBody).Body
	specimenStep        = []byte(`{"stepId":1}`)
	specimenRunSettings = workflow.RunSettings{
		Delivery:  message.Content{Request: message.Request{URL: site + "workflow", Method: http.MethodPost, Retries: 2}, Labels: []string{"onboarding"}},
		OnFailure: new(content("run-failed")), OnFailureDelay: time.Second, LazyFetch: true, RequiredHeaders: []string{"X-Proof"}, Depth: 1,
		Invoker: &workflow.Invoker{ID: "parent", URL: site + "parent", Created: 1000},
	}
)

func buildRuns(t *testing.T, app *apps.App) {
	ctx := t.Context()
	// answer takes the one delivery that is due, and submits a step for it.
	answer := func(id string, step *workflow.StepDraft) {
		claims := claimAll(t, app)
		require.Len(t, claims, 1)
		outcome := message.Outcome{Verdict: message.GiveUp, Response: specimenResponse, ForOwner: &workflow.RunUpdate{Link: *claims[0].Run}}
		if step != nil {
			must(workflow.SubmitSteps(ctx, app, id, step))
			outcome = message.Outcome{Verdict: message.Succeeded}
		}
		require.True(t, must(workflow.Finish(ctx, app, claims[0].Lease, &outcome)))
	}
	start := func(id string) {
		payload := workflow.Entry{Type: workflow.InitialStep, Data: workflow.NewData(specimenPayload)}
		must(workflow.Start(ctx, app, &workflow.Draft{ID: id, RunSettings: specimenRunSettings, Entries: []workflow.Entry{payload}, Deliver: []int{0}}))
		answer(id, &workflow.StepDraft{Entry: workflow.Entry{Step: 1, Type: workflow.CreateWebhookStep, Name: "first", Data: workflow.NewData(specimenStep)}, Hook: "hook"})
	}

	start("failed")
	answer("failed", nil)
	start("waiting")
	answer("waiting", &workflow.StepDraft{Entry: workflow.Entry{Step: 2, Event: "approval"}, Delay: century})
	must(workflow.NotifyRun(ctx, app, "waiting", "hook", workflow.NewData([]byte("early"))))
}

// assertRunsGoOn wakes the waiting run and resumes the failed one, and completes both.
func assertRunsGoOn(t *testing.T, app *apps.App) {
	ctx := t.Context()
	history := func(id string) (run *workflow.Run, data []string) {
		run = must(workflow.Get(ctx, app, must(workflow.Latest(ctx, app, id)).Key))
		settings := run.RunSettings
		settings.Delivery.Run = nil
		assert.Equal(t, specimenRunSettings, settings, id)
		for _, entry := range run.Entries {
			data = append(data, string(must(workflow.Load(ctx, app, entry.Data))))
		}
		return run, data
	}

	require.Len(t, must(workflow.Notify(ctx, app, "approval", workflow.NewData([]byte("yes")))), 1)
	must(workflow.SubmitSteps(ctx, app, "waiting", &workflow.StepDraft{Entry: workflow.Entry{Step: 3, Event: "hook"}, Delay: century}))
	waiting, data := history("waiting")
	assert.Equal(t, []string{string(specimenPayload), string(specimenStep), "yes", "early"}, data)
	assert.Equal(t, []string{"waiting/hook"}, waiting.Hooks)

	failed, _ := history("failed")
	letter := must(deadletters.List(ctx, app, queue.Query{Count: 1})).Items[0]
	assert.Equal(t, workflow.RunFailed, failed.Phase)
	assert.Equal(t, failed.Failed, letter.Message.ID)
	must(workflow.Replace(ctx, app, letter.ID, &workflow.Draft{ID: "resumed", RunSettings: failed.RunSettings, Entries: failed.Entries, Deliver: []int{1}}))
	resumed, data := history("resumed")
	assert.Equal(t, []string{string(specimenPayload), string(specimenStep)}, data)

	var delivered []string
	for _, claim := range claimAll(t, app) {
		delivered = append(delivered, claim.ID)
		require.True(t, must(workflow.Finish(ctx, app, claim.Lease, &message.Outcome{Verdict: message.Succeeded})))
	}
	assert.Subset(t, delivered, []string{waiting.Entries[2].MessageID, waiting.Entries[3].MessageID, resumed.Entries[1].MessageID})
	for _, id := range []string{"waiting", "resumed"} {
		require.NoError(t, workflow.Complete(ctx, app, id, workflow.Data{}))
	}
}
