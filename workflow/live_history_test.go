package workflow_test

import (
	"encoding/json"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/duepost/duepost/internal/message"
	"github.com/duepost/duepost/internal/queue"
	"github.com/duepost/duepost/internal/testkit/fixture"
	"github.com/duepost/duepost/workflow"
)

// renderedAfresh writes a history with no help from the cache.
func renderedAfresh(f *fixture.Fixture, entries []workflow.Entry) string {
	var history []workflow.EntryJSON
	for _, entry := range entries {
		history = append(history, must(workflow.RenderEntry(f.T.Context(), f.App, entry)))
	}
	return string(must(json.Marshal(history)))
}

func fetched(f *fixture.Fixture, id string) string {
	var history strings.Builder
	require.NoError(f.T, workflow.WriteHistory(f.T.Context(), f.App, id, &history))
	return history.String()
}

// sent returns the body of a claim's delivery.
func sent(f *fixture.Fixture, claim queue.Claim) (body string) {
	must(workflow.Attempt(f.T.Context(), f.App, &claim, nil, func(int) error { return nil }, func(built []byte) *message.Outcome {
		body = string(built)
		return &message.Outcome{Verdict: message.HandedBack}
	}))
	return body
}

func TestADeliveryCarriesTheHistoryUpToItsEntry(t *testing.T) {
	t.Parallel()
	f := fixture.New(t) // each case leaves it empty
	rapid.Check(t, func(r *rapid.T) {
		ctx, id, highest := r.Context(), "run", 0
		must(workflow.Start(ctx, f.App, aRun(id, modelData.Draw(r, "payload"))))
		deliver := func() []queue.Claim {
			claims := f.ClaimAll()
			require.NotEmpty(r, claims)
			bodies := make([]string, len(claims))
			var together sync.WaitGroup
			for i, claim := range claims {
				together.Go(func() { bodies[i] = sent(f, claim) })
			}
			together.Wait()
			entries := runAt(f, claims[0].Run.Key).Entries
			for i, claim := range claims {
				place := slices.IndexFunc(entries, func(e workflow.Entry) bool { return e.MessageID == claim.ID })
				require.Equal(r, renderedAfresh(f, entries[:place+1]), bodies[i])
			}
			return claims
		}
		submit := func(steps ...*workflow.StepDraft) {
			claims := deliver()
			must(workflow.SubmitSteps(ctx, f.App, id, steps...))
			for _, claim := range claims {
				f.End(claim, message.Succeeded)
			}
		}

		for _, move := range rapid.SliceOfN(rapid.SampledFrom([]string{"step", "parallel", "event", "resume"}), 1, 4).Draw(r, "moves") {
			switch move {
			case "step":
				highest++
				submit(aStep(highest, modelData.Draw(r, "data")))
			case "event":
				highest++
				submit(aWait(highest, "go"))
				must(workflow.Notify(ctx, f.App, "go", modelData.Draw(r, "data")))
			case "parallel":
				var plans, results []*workflow.StepDraft
				for range rapid.IntRange(2, 3).Draw(r, "branches") {
					highest++
					plan := aStep(highest, smallData)
					plan.Plan = true
					plans, results = append(plans, plan), append(results, aStep(highest, modelData.Draw(r, "data")))
				}
				submit(plans...)
				submit(rapid.Permutation(results).Draw(r, "results")...)
			case "resume":
				claims := deliver()
				for _, claim := range claims[1:] {
					f.End(claim, message.Succeeded)
				}
				finishInRun(f, claims[0], message.Outcome{Verdict: message.GiveUp}, workflow.Data{})
				must(workflow.Replace(ctx, f.App, lastDeadLetter(f).ID, resumed(id, runAt(f, claims[0].Run.Key))))
			}
		}
		for _, claim := range deliver() {
			f.End(claim, message.Succeeded)
		}
		requireRunsLeaveNothing(f)
	})
}

func TestOnlyNewEntriesAreReadFromTheStore(t *testing.T) {
	t.Parallel()
	f, ctx := fixture.New(t), t.Context()
	key := startRun(f, "id", aStep(1, largeData), aStep(2, smallData))
	fetched(f, "id")
	must(workflow.SubmitSteps(ctx, f.App, "id", aStep(3, smallData)))
	entries := runAt(f, key).Entries
	want := renderedAfresh(f, entries)

	require.NoError(t, f.Redis().LSet(ctx, f.Key("run-log:"+key), 1, "unreadable").Err())
	require.EqualValues(t, 1, f.Redis().Del(ctx, f.Key("blob:"+entries[1].Data.Blob)).Val())

	assert.Equal(t, want, fetched(f, "id"))
}

func TestAHistoryThatIsRewrittenIsReadAgain(t *testing.T) {
	t.Parallel()
	loseLastStep := func(f *fixture.Fixture, key string) {
		require.NoError(f.T, f.Redis().RPop(f.T.Context(), f.Key("run-log:"+key)).Err())
		require.NoError(f.T, f.Redis().HDel(f.T.Context(), f.Key("run:"+key), "step:2").Err())
	}
	exportAndImport := func(f *fixture.Fixture, key string) {
		export := f.ExportAll(func() {})
		must(workflow.Cancel(f.T.Context(), f.App, key))
		require.NoError(f.T, workflow.Erase(f.T.Context(), f.App, key))
		f.ImportAll(export)
	}
	for name, rewrite := range map[string]func(f *fixture.Fixture, key string){
		"the store loses a write": loseLastStep,
		"another takes its place": func(f *fixture.Fixture, key string) {
			loseLastStep(f, key)
			must(workflow.SubmitSteps(f.T.Context(), f.App, "id", aStep(2, largeData)))
		},
		"the SDK repeats the trigger": func(f *fixture.Fixture, _ string) {
			repeated := aRun("id", smallData)
			repeated.BySDK = true
			must(workflow.Start(f.T.Context(), f.App, repeated))
		},
		"an import gives the open branch another message": exportAndImport,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			f, ctx := fixture.New(t), t.Context()
			draft, plan := aRun("id", smallData), aStep(1, smallData)
			draft.UnknownSDK, plan.Plan = true, true
			must(workflow.Start(ctx, f.App, draft))
			must(workflow.SubmitSteps(ctx, f.App, "id", plan, aStep(2, smallData)))
			key, before := must(workflow.Live(ctx, f.App, "id")).Key, fetched(f, "id")

			rewrite(f, key)

			after := fetched(f, "id")
			assert.NotEqual(t, before, after)
			assert.Equal(t, renderedAfresh(f, runAt(f, key).Entries), after)
		})
	}
}

func TestAnErasedRunsHistoryIsNotServed(t *testing.T) {
	t.Parallel()
	f, ctx := fixture.New(t), t.Context()
	key := startRun(f, "id", aStep(1, smallData))
	claim := f.ClaimOne()
	require.NotEmpty(t, sent(f, claim))

	must(workflow.Cancel(ctx, f.App, key))
	require.NoError(t, workflow.Erase(ctx, f.App, key))

	assert.Empty(t, sent(f, claim))
	assert.ErrorIs(t, workflow.WriteHistory(ctx, f.App, "id", &strings.Builder{}), workflow.ErrRunEnded)
}
