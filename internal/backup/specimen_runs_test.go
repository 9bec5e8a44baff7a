package backup

import (
	"net/http"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/duepost/duepost/internal/message"
	"github.com/duepost/duepost/internal/store"
)

// The specimen has two workflow runs, whose ids are "waiting" and "failed".

var (
	specimenPayload     = content("payload", largeBody).Body
	specimenStep        = []byte(`{"stepId":1}`)
	specimenRunSettings = message.RunSettings{
		Delivery:  message.Content{Request: message.Request{URL: site + "workflow", Method: http.MethodPost, Retries: 2}, Labels: []string{"onboarding"}},
		OnFailure: new(content("run-failed")), OnFailureDelay: time.Second, LazyFetch: true, Proof: []string{"X-Proof"}, Depth: 1,
		Invoker: &message.Invoker{ID: "parent", URL: site + "parent", Created: 1000},
	}
)

func buildRuns(t *testing.T, app *store.App) {
	ctx := t.Context()
	// answer takes the one delivery that is due, and submits a step for it.
	answer := func(id string, step *store.StepDraft) {
		claims := claimAll(t, app)
		require.Len(t, claims, 1)
		outcome := message.Outcome{Verdict: message.GiveUp, Response: specimenResponse, ForOwner: &message.Sequel{Link: *claims[0].Run}}
		if step != nil {
			must(app.SubmitSteps(ctx, id, step))
			outcome = message.Outcome{Verdict: message.Succeeded}
		}
		require.True(t, must(app.FinishInRun(ctx, claims[0].Lease, &outcome)))
	}
	start := func(id string) {
		payload := message.Entry{Type: message.InitialStep, Data: message.NewData(specimenPayload)}
		must(app.StartRuns(ctx, &store.RunDraft{ID: id, RunSettings: specimenRunSettings, Entries: []message.Entry{payload}, Deliver: []int{0}}))
		answer(id, &store.StepDraft{Entry: message.Entry{Step: 1, Type: message.CreateWebhookStep, Name: "first", Data: message.NewData(specimenStep)}, Hook: "hook"})
	}

	start("failed")
	answer("failed", nil)
	start("waiting")
	answer("waiting", &store.StepDraft{Entry: message.Entry{Step: 2, Event: "approval"}, Delay: century})
	must(app.NotifyRun(ctx, "waiting", "hook", message.NewData([]byte("early"))))
}

// assertRunsGoOn wakes the waiting run and resumes the failed one, and completes both.
func assertRunsGoOn(t *testing.T, app *store.App) {
	ctx := t.Context()
	history := func(id string) (run *message.Run, data []string) {
		run = must(app.Run(ctx, must(app.LatestRun(ctx, id)).Key))
		settings := run.RunSettings
		settings.Delivery.Run = nil
		assert.Equal(t, specimenRunSettings, settings, id)
		for _, entry := range run.Entries {
			data = append(data, string(must(app.Load(ctx, entry.Data))))
		}
		return run, data
	}

	require.Len(t, must(app.Notify(ctx, "approval", message.NewData([]byte("yes")))), 1)
	must(app.SubmitSteps(ctx, "waiting", &store.StepDraft{Entry: message.Entry{Step: 3, Event: "hook"}, Delay: century}))
	waiting, data := history("waiting")
	assert.Equal(t, []string{string(specimenPayload), string(specimenStep), "yes", "early"}, data)
	assert.Equal(t, []string{"waiting/hook"}, waiting.Hooks)

	failed, _ := history("failed")
	letter := must(app.DeadLetters(ctx, store.Query{Count: 1})).Items[0]
	assert.Equal(t, message.RunFailed, failed.Phase)
	assert.Equal(t, failed.Failed, letter.Message.ID)
	must(app.ReplaceRun(ctx, letter.ID, &store.RunDraft{ID: "resumed", RunSettings: failed.RunSettings, Entries: failed.Entries, Deliver: []int{1}}))
	resumed, data := history("resumed")
	assert.Equal(t, []string{string(specimenPayload), string(specimenStep)}, data)

	var delivered []string
	for _, claim := range claimAll(t, app) {
		delivered = append(delivered, claim.ID)
		require.True(t, must(app.FinishInRun(ctx, claim.Lease, &message.Outcome{Verdict: message.Succeeded})))
	}
	assert.Subset(t, delivered, []string{waiting.Entries[2].MessageID, waiting.Entries[3].MessageID, resumed.Entries[1].MessageID})
	for _, id := range []string{"waiting", "resumed"} {
		require.NoError(t, app.CompleteRun(ctx, id, message.Data{}))
	}
}
