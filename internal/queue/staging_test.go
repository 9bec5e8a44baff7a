package queue_test

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/duepost/duepost/internal/limits"
	"github.com/duepost/duepost/internal/message"
	"github.com/duepost/duepost/internal/pull"
	"github.com/duepost/duepost/internal/queue"
	"github.com/duepost/duepost/internal/redisx"
	"github.com/duepost/duepost/internal/testkit/fixture"
)

// A big request has three pages, so its first three calls stage and the next three accept.
const (
	bigRequest     = 600
	beforeCommit   = 3
	afterCommit    = 4
	afterFirstPage = 5
)

var errGone = errors.New("the publisher has gone")

// bigDrafts have a blob on their first page and on their last.
func bigDrafts(changes ...func(*message.Draft)) []*message.Draft {
	drafts := make([]*message.Draft, bigRequest)
	for i := range drafts {
		drafts[i] = fixture.Draft(changes...)
	}
	drafts[0].Body, drafts[bigRequest-1].Body = make([]byte, 10_000), make([]byte, 10_000)
	return drafts
}

// interruption comes before one of a publisher's calls, and fails that if it returns an error.
type interruption struct {
	fixture.SendTwice
	before    int32
	meanwhile func() error
	calls     atomic.Int32
}

func (h *interruption) ProcessHook(next redis.ProcessHook) redis.ProcessHook {
	return func(ctx context.Context, cmd redis.Cmder) error {
		if cmd.Name() == "evalsha" && strings.Contains(fmt.Sprint(cmd.Args()...), "is_last") && h.calls.Add(1) == h.before {
			if err := h.meanwhile(); err != nil {
				return err
			}
			ctx = context.WithoutCancel(ctx) // the interruption may have used up the call's time
		}
		return next(ctx, cmd)
	}
}

func publishInterrupted(f *fixture.Fixture, drafts []*message.Draft, before int32, meanwhile func() error) ([]message.Receipt, error) {
	f.Redis().AddHook(&interruption{before: before, meanwhile: meanwhile})
	return queue.Publish(f.T.Context(), f.App, drafts...)
}

func abandon(f *fixture.Fixture, drafts []*message.Draft, before int32) {
	_, err := publishInterrupted(f, drafts, before, func() error { return errGone })
	require.ErrorIs(f.T, err, errGone)
}

// endSilence has publishers count as gone.
func endSilence(f *fixture.Fixture) {
	must(f.Redis().ZUnionStore(f.T.Context(), f.Key("staged"), &redis.ZStore{Keys: []string{f.Key("staged")}, Weights: []float64{0}}).Result())
}

func takeOver(f *fixture.Fixture) error {
	endSilence(f)
	_, err := queue.SettleAbandoned(f.T.Context(), f.App)
	return err
}

func storedCount(f *fixture.Fixture) int {
	return int(must(f.Redis().HLen(f.T.Context(), f.Key("records")).Result()))
}

func requireDrains(f *fixture.Fixture) {
	must(queue.CancelMatching(f.T.Context(), f.App, message.Filter{}))
	f.ClaimAll()
	f.ForgetHistory()
	f.RequireNothingLeft()
}

func TestABigRequestIsStoredInBoundedScriptsThoughEachIsSentTwice(t *testing.T) {
	t.Parallel()
	f, meter := fixture.NewMetered(t)
	f.Redis().AddHook(meter)
	f.Redis().AddHook(fixture.SendTwice{})

	receipts := must(queue.Publish(t.Context(), f.App, append(bigDrafts(), append(bigDrafts(), bigDrafts()...)...)...))

	assert.Less(t, meter.Most, 500, "commands in one script")
	assert.Len(t, receipts, 3*bigRequest)
	assert.Equal(t, 3*bigRequest, storedCount(f))
	assert.EqualValues(t, 3*bigRequest, f.Redis().XLen(t.Context(), f.Key("ready")).Val())
}

func TestABigRequestThatIsRefusedOnItsLastPageLeavesNothing(t *testing.T) {
	t.Parallel()
	f := fixture.New(t)
	drafts := bigDrafts(fixture.WithDedup("k"))
	drafts[bigRequest-2].Queue, drafts[bigRequest-2].NeedsQueue = "missing", true

	_, err := queue.Publish(t.Context(), f.App, drafts...)

	assert.ErrorIs(t, err, queue.ErrNoQueue)
	assert.Empty(t, f.KeysLike("dedup:*"))
	f.RequireNothingLeft()
}

func TestAStoreThatFillsRefusesABigRequestOnlyUntilItsCommit(t *testing.T) {
	t.Parallel()
	for before, want := range map[int32]int{beforeCommit: 0, afterCommit: bigRequest} {
		f, meter := fixture.NewMetered(t)

		_, err := publishInterrupted(f, bigDrafts(), before, func() error { return meter.Server.ConfigSet(t.Context(), "maxmemory", "1").Err() })

		assert.Equal(t, want, storedCount(f))
		if want == 0 {
			assert.ErrorIs(t, err, redisx.ErrFull)
			f.RequireNothingLeft()
		} else {
			assert.NoError(t, err)
		}
	}
}

func TestABigRequestWhosePublisherStopsIsStoredWholeOrNotAtAll(t *testing.T) {
	t.Parallel()
	for before, want := range map[int32]int{beforeCommit: 0, afterCommit: bigRequest, afterFirstPage: bigRequest} {
		f := fixture.New(t)
		abandon(f, bigDrafts(), before)
		assert.Positive(t, must(f.Usage(t.Context())).Pending, "what is staged counts against the quota")

		require.NoError(t, takeOver(f))

		assert.Equal(t, want, storedCount(f))
		for _, key := range f.KeysLike("blob:*") {
			assert.Equal(t, want == 0, f.Redis().TTL(t.Context(), key).Val() > 0, "whether a blob expires")
		}
		requireDrains(f)
	}
}

func TestASlowPublisherCannotCommitWhatHasBeenDiscarded(t *testing.T) {
	t.Parallel()
	f := fixture.New(t)

	_, err := publishInterrupted(f, bigDrafts(), beforeCommit, func() error { return takeOver(f) })

	assert.ErrorIs(t, err, redisx.ErrUnavailable)
	assert.Zero(t, storedCount(f))
	f.RequireNothingLeft()
}

func TestASlowPublisherGetsTheReceiptsOfPagesThatAnotherNodeAccepted(t *testing.T) {
	t.Parallel()
	f := fixture.New(t)
	drafts := bigDrafts(fixture.Pulled)
	fixture.WithDedup("k")(drafts[1])
	fixture.WithDedup("k")(drafts[bigRequest-1])

	receipts := must(publishInterrupted(f, drafts, afterFirstPage, func() error { return takeOver(f) }))

	require.Len(t, receipts, bigRequest)
	assert.Equal(t, message.Receipt{ID: receipts[1].ID, Deduplicated: true}, receipts[bigRequest-1])
	assert.Len(t, f.KeysLike("blob:*"), 1, "the duplicate's is gone")
	requireReceivedInOrder(f, receipts[:bigRequest-1])
}

func requireReceivedInOrder(f *fixture.Fixture, receipts []message.Receipt) {
	var want, got []string
	for _, receipt := range receipts {
		want = append(want, receipt.ID)
	}
	require.Eventually(f.T, func() bool {
		must(queue.PromoteTimers(f.T.Context(), f.App))
		got = append(got, fixture.IDsOf(must(pull.Receive(f.T.Context(), f.App, "jobs", 100, time.Hour, 0)))...)
		return len(got) >= len(want)
	}, 20*time.Second, time.Millisecond)
	require.Equal(f.T, want, got)
}

func TestABigRequestKeepsItsOrderIfItFallsDueWhileItIsStored(t *testing.T) {
	t.Parallel()
	f := fixture.New(t)
	due := time.Now().Add(500 * time.Millisecond)
	drafts := bigDrafts(fixture.Pulled, func(d *message.Draft) { d.NotBefore = due })

	receipts := must(publishInterrupted(f, drafts, afterFirstPage, func() error { time.Sleep(time.Until(due)); return nil }))

	requireReceivedInOrder(f, receipts)
}

func TestADamagedPageHoldsUpNoOther(t *testing.T) {
	t.Parallel()
	f := fixture.New(t)
	abandon(f, bigDrafts(), afterCommit)
	must(f.Redis().HSet(t.Context(), f.KeysLike("staged:*")[0], "2", "garbage").Result())

	require.NoError(t, takeOver(f))

	assert.Equal(t, bigRequest-256, storedCount(f))
	requireDrains(f)
}

func TestAnExportHasABigRequestWholeOrNotAtAll(t *testing.T) {
	t.Parallel()
	for before, want := range map[int32]int{beforeCommit: 0, afterFirstPage: bigRequest} {
		f := fixture.New(t)
		var restored *fixture.Fixture

		receipts := must(publishInterrupted(f, bigDrafts(), before, func() error { restored = f.CopyOf(nil); return nil }))

		assert.Len(t, receipts, bigRequest)
		assert.Equal(t, want, storedCount(restored))
	}
}

func TestABigRequestIsNotCommittedWhileAnExportChoosesItsMoment(t *testing.T) {
	t.Parallel()
	f := fixture.New(t)
	published := make(chan error)
	triedAgain := make(chan struct{})
	f.Redis().AddHook(&interruption{before: afterCommit, meanwhile: func() error { close(triedAgain); return nil }})

	require.NoError(t, limits.WhileLocked(t.Context(), f.App, queue.ExportStartLock, "token", func(ctx context.Context) error {
		go func() {
			_, err := queue.Publish(t.Context(), f.App, bigDrafts()...)
			published <- err
		}()
		<-triedAgain
		err := queue.CompleteCommitted(ctx, f.App)
		assert.Zero(t, storedCount(f))
		return err
	}))

	require.NoError(t, <-published)
	assert.Equal(t, bigRequest, storedCount(f))
}
