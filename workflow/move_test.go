package workflow_test

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/duepost/duepost/internal/database"
	"github.com/duepost/duepost/internal/deadletters"
	"github.com/duepost/duepost/internal/history"
	"github.com/duepost/duepost/internal/message"
	"github.com/duepost/duepost/internal/queue"
	"github.com/duepost/duepost/internal/redisx"
	"github.com/duepost/duepost/internal/testkit"
	"github.com/duepost/duepost/internal/testkit/fixture"
	"github.com/duepost/duepost/workflow"
)

func withDatabase(t testing.TB) *fixture.Fixture {
	return fixture.NewWithDatabase(t, cmp.Or(testkit.DatabaseURL(t), testkit.SQLiteURL(t)))
}

// queueMoves moves the dead letters and the history, which leaves their runs due to follow.
func queueMoves(f *fixture.Fixture) {
	ctx := f.T.Context()
	require.NoError(f.T, deadletters.MoveAll(ctx, f.App))
	for copied := true; copied; {
		var err error
		copied, _, err = history.Copy(ctx, f.App)
		require.NoError(f.T, err)
		for must(history.Trim(ctx, f.App, message.Day, 1<<40)) {
		}
	}
	for _, key := range must(f.Redis().ZRange(ctx, f.Key("moving-runs"), 0, -1).Result()) {
		require.NoError(f.T, f.Redis().ZAddXX(ctx, f.Key("moving-runs"), redis.Z{Member: key, Score: 1}).Err())
	}
}

// moveAll moves to the database all that can go there.
func moveAll(f *fixture.Fixture) {
	if f.Database() != nil {
		for queueMoves(f); must(workflow.Move(f.T.Context(), f.App)); {
			continue
		}
	}
}

func isInStore(f *fixture.Fixture, key string) bool {
	return must(f.Redis().Exists(f.T.Context(), f.Key("run:"+key)).Result()) == 1
}

func runsIn(f *fixture.Fixture, collection string) int {
	return int(must(f.Collection(collection).Usage(f.T.Context())).Items)
}

// shown is what a user sees of a run.
func shown(f *fixture.Fixture, key string) []any {
	r := must(workflow.NewReport(f.T.Context(), fixture.Caller(f.App), key))
	var letter string
	if r.DeadLetter != nil {
		letter = r.DeadLetter.ID
	}
	return []any{r.ID, r.Phase, r.Created, r.Ended, r.Redacted, r.Result, r.Steps, len(r.Next), letter, r.Failure(), r.Callback, r.CallbackResponse}
}

// failWithCallback returns the key of a run that has failed, and the claim of its failure callback.
func failWithCallback(f *fixture.Fixture, id string) (string, queue.Claim) {
	d := aRun(id, largeData)
	d.OnFailure = &fixture.Draft().Content
	must(workflow.Start(f.T.Context(), f.App, d))
	step, callback := f.ClaimOne(), fixture.Draft()
	callback.Run = &message.RunLink{Key: step.Run.Key, Role: message.FailureCallback}
	finishInRun(f, step, message.Outcome{Verdict: message.GiveUp, FailureCallback: callback}, workflow.Data{})
	return step.Run.Key, f.ClaimOne()
}

func endCallback(f *fixture.Fixture, claim queue.Claim, status int) {
	outcome := message.Outcome{Verdict: message.Succeeded, Response: message.Response{Status: status}}
	outcome.ForOwner = &workflow.RunUpdate{Link: *claim.Run, Failed: status != 200}
	require.True(f.T, must(workflow.Finish(f.T.Context(), f.App, claim.Lease, &outcome)))
}

func TestAnEndedRunReadsTheSameInTheDatabase(t *testing.T) {
	t.Parallel()
	f, ctx := withDatabase(t), t.Context()
	done := startRun(f, "done", aStep(1, largeData))
	require.NoError(t, workflow.Complete(ctx, f.App, "done", largeData))
	cancelled := startRun(f, "cancelled", aWait(1, "never"))
	must(workflow.Cancel(ctx, f.App, cancelled))
	failed := failRun(f, "failed")
	want, readEarlier := [][]any{shown(f, done), shown(f, cancelled), shown(f, failed)}, runAt(f, done)

	moveAll(f)

	assert.Empty(t, slices.Concat(f.KeysLike("run*"), f.KeysLike("blob*"), f.KeysLike("moving-runs")))
	assert.Equal(t, want, [][]any{shown(f, done), shown(f, cancelled), shown(f, failed)})
	assert.Equal(t, largeData, dataOf(f, readEarlier.Entries[1]))
	assert.Equal(t, done, must(workflow.Latest(ctx, f.App, "done")).Key)
	assert.NoError(t, workflow.Complete(ctx, f.App, "done", smallData), "an SDK may repeat it")
	assert.NoError(t, workflow.CancelRun(ctx, fixture.Caller(f.App), "cancelled"))
	assert.ErrorIs(t, workflow.Complete(ctx, f.App, "unknown", smallData), redisx.ErrNotFound)
	_, err := workflow.GetWithoutEntries(ctx, f.App, done+"/entries")
	assert.ErrorIs(t, err, redisx.ErrNotFound)
}

func TestAListHasEachRunOnceWhileTheyMove(t *testing.T) {
	t.Parallel()
	f, ctx := withDatabase(t), t.Context()
	var all, odd []string
	for i := range redisx.ScriptLimit.Count + 20 {
		d := aRun("id-"+strconv.Itoa(i%100), smallData)
		d.Delivery.Labels, d.Delay = []string{"label-" + strconv.Itoa(i%2)}, time.Hour
		must(workflow.Start(ctx, f.App, d))
		key := must(workflow.Live(ctx, f.App, d.ID)).Key
		must(workflow.Cancel(ctx, f.App, key))
		if all = slices.Insert(all, 0, key); i%2 == 1 {
			odd = slices.Insert(odd, 0, key)
		}
		if i == 50 {
			moveAll(f)
		}
	}
	paged := func(query workflow.Query) (keys []string) {
		query.Count = 40
		for more := true; more; more = query.Cursor != "" {
			page := must(workflow.List(ctx, f.App, query))
			for _, run := range page.Items {
				keys = append(keys, run.Key)
			}
			query.Cursor = page.Cursor
			moveAll(f)
		}
		return keys
	}
	withID := keysOfRuns(f, workflow.Query{IDs: []string{"id-1"}})
	require.Greater(t, len(withID), 1)

	assert.Equal(t, all, paged(workflow.Query{}))
	assert.Equal(t, odd, paged(workflow.Query{Filter: message.Filter{Labels: []string{"label-1"}}}))
	assert.Equal(t, all, paged(workflow.Query{Phases: []workflow.RunPhase{workflow.RunCancelled}, Filter: message.Filter{From: time.Now(), To: time.Now()}}))
	assert.Equal(t, withID, paged(workflow.Query{IDs: []string{"id-1"}}))
	assert.Empty(t, paged(workflow.Query{Phases: []workflow.RunPhase{workflow.RunFailed}}))
	assert.Empty(t, paged(workflow.Query{Filter: message.Filter{To: time.Now().Add(-time.Hour)}}))
}

// beforeDrop calls a function once, between a move's copy and its delete.
type beforeDrop struct {
	fixture.SendTwice
	call func()
}

func (h beforeDrop) ProcessHook(next redis.ProcessHook) redis.ProcessHook {
	return func(ctx context.Context, cmd redis.Cmder) error {
		if strings.HasPrefix(cmd.Name(), "eval") && strings.Contains(fmt.Sprintf("%s", cmd.Args()[2:]), "version") {
			h.call()
		}
		return next(ctx, cmd)
	}
}

func TestARunThatChangesWhileItIsCopiedIsCopiedAgain(t *testing.T) {
	t.Parallel()
	f := withDatabase(t)
	key := failRun(f, "id")
	queueMoves(f)
	f.Redis().AddHook(beforeDrop{call: sync.OnceFunc(func() { must(workflow.SubmitSteps(t.Context(), f.App, "id", aStep(2, largeData))) })})

	must(workflow.Move(t.Context(), f.App))
	require.True(t, isInStore(f, key))
	moveAll(f)

	require.False(t, isInStore(f, key))
	assert.Equal(t, largeData, dataOf(f, runAt(f, key).Entries[2]))
}

func TestAMovedRunTakesALateResultAndIsResumedOnce(t *testing.T) {
	t.Parallel()
	f, ctx := withDatabase(t), t.Context()
	key := failRun(f, "id")
	moveAll(f)
	must(workflow.SubmitSteps(ctx, f.App, "id", aStep(2, largeData)))
	moveAll(f)
	require.False(t, isInStore(f, key))
	must(workflow.Expire(ctx, f.App, time.Now().Add(time.Hour), 1))
	letter := lastDeadLetter(f)

	errs := make([]error, 4)
	var callers sync.WaitGroup
	for i := range errs {
		callers.Go(func() { _, _, errs[i] = workflow.RetryRun(ctx, fixture.Caller(f.App), letter.ID, workflow.Resume, nil) })
	}
	callers.Wait()
	moveAll(f)

	assert.Len(t, slices.DeleteFunc(errs, func(err error) bool { return errors.Is(err, redisx.ErrNotFound) }), 1)
	successors := keysOfRuns(f, workflow.Query{Predecessor: key})
	require.Len(t, successors, 1)
	assert.Equal(t, largeData, dataOf(f, runAt(f, successors[0]).Entries[2]))
	assert.Equal(t, []int{0, 1}, []int{runsIn(f, workflow.FailedCollection), runsIn(f, workflow.Collection)})
	assert.Equal(t, largeData, dataOf(f, runAt(f, key).Entries[2]))
	requireRunsLeaveNothing(f)
}

func TestAMovedRunsCallbackIsSentAgain(t *testing.T) {
	t.Parallel()
	f, ctx := withDatabase(t), t.Context()
	key, callback := failWithCallback(f, "id")
	moveAll(f)
	require.True(t, isInStore(f, key), "its callback is under way")
	endCallback(f, callback, 500)
	later := startRun(f, "id")
	must(workflow.Cancel(ctx, f.App, later))
	moveAll(f)
	require.False(t, isInStore(f, key))
	letter := lastDeadLetter(f)

	require.NoError(t, workflow.ResendCallback(ctx, fixture.Caller(f.App), letter))
	require.ErrorIs(t, workflow.ResendCallback(ctx, fixture.Caller(f.App), letter), workflow.ErrNoCallback)
	assert.Equal(t, later, must(workflow.Latest(ctx, f.App, "id")).Key)
	_, err := workflow.SubmitSteps(ctx, f.App, "id", aStep(1, smallData))
	require.ErrorIs(t, err, workflow.ErrRunEnded, "it is the later run's")
	endCallback(f, f.ClaimOne(), 200)
	moveAll(f)

	require.False(t, isInStore(f, key))
	assert.Equal(t, 200, runAt(f, key).CallbackResponse.Status)
	require.Equal(t, 1, must(deadletters.Delete(ctx, fixture.Caller(f.App), letter.ID)))
	moveAll(f)
	assert.Zero(t, runsIn(f, workflow.FailedCollection))
	requireRunsLeaveNothing(f)
}

func TestAMovedFailureIsExported(t *testing.T) {
	t.Parallel()
	f := withDatabase(t)
	key := failRun(f, "id")
	moveAll(f)

	f.ImportAll(f.ExportAll(nil))
	require.False(t, isInStore(f, key), "the app has it already")
	restored := importedTwice(f)

	id, _, err := workflow.RetryRun(t.Context(), fixture.Caller(restored.App), lastDeadLetter(restored).ID, workflow.Resume, nil)
	require.NoError(t, err)
	assert.Equal(t, largeData, dataOf(restored, runAt(restored, must(workflow.Live(t.Context(), restored.App, id)).Key).Entries[1]))
}

func TestRunsExpireByWhenTheyEnded(t *testing.T) {
	t.Parallel()
	f, ctx := withDatabase(t), t.Context()
	long, short, erased := startRun(f, "long"), startRun(f, "short"), startRun(f, "erased")
	must(workflow.Cancel(ctx, f.App, short))
	between := must(queue.NextMillisecond(ctx, f.App))
	must(workflow.Cancel(ctx, f.App, long))
	must(workflow.Cancel(ctx, f.App, erased))
	moveAll(f)

	must(workflow.Expire(ctx, f.App, between, 0))
	require.NoError(t, workflow.Erase(ctx, f.App, erased))
	assert.Equal(t, []string{long}, keysOfRuns(f, workflow.Query{}))

	for must(workflow.Expire(ctx, f.App, time.Time{}, 1)) {
	}
	assert.Zero(t, must(f.Collection(workflow.Collection).Usage(ctx)).Documents)
}

func TestLiveRunsNeedNoDatabase(t *testing.T) {
	t.Parallel()
	f, ctx := withDatabase(t), t.Context()
	must(workflow.Cancel(ctx, f.App, startRun(f, "id")))
	moveAll(f)
	require.NoError(t, f.Database().Close())

	key := startRun(f, "id", aWait(1, "go"))
	require.Len(t, must(workflow.Notify(ctx, f.App, "go", largeData)), 1)
	claim := f.ClaimOne()
	outcome := must(workflow.Attempt(ctx, f.App, &claim, nil, nil, func([]byte) *message.Outcome {
		require.Equal(t, []string{key}, keysOfRuns(f, workflow.Query{OnlyLive: true}))
		require.NoError(t, workflow.Complete(ctx, f.App, "id", smallData))
		return &message.Outcome{Verdict: message.Succeeded}
	}))

	assert.Equal(t, message.Succeeded, outcome.Verdict)
	_, err := workflow.List(ctx, f.App, workflow.Query{Count: 10})
	assert.ErrorIs(t, err, database.ErrUnavailable, "and never a short list")
}
