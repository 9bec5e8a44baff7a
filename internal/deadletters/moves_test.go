package deadletters_test

import (
	"bytes"
	"context"
	"fmt"
	"slices"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/duepost/duepost/internal/apps"
	"github.com/duepost/duepost/internal/database"
	"github.com/duepost/duepost/internal/deadletters"
	"github.com/duepost/duepost/internal/history"
	"github.com/duepost/duepost/internal/loop"
	"github.com/duepost/duepost/internal/message"
	"github.com/duepost/duepost/internal/queue"
	"github.com/duepost/duepost/internal/redisx"
	"github.com/duepost/duepost/internal/stats"
	"github.com/duepost/duepost/internal/testkit"
	"github.com/duepost/duepost/internal/testkit/fixture"
)

var largeBody = bytes.Repeat([]byte("large "), 2000)

// letters is an app with a database, whose callers can be stalled.
type letters struct {
	*fixture.Fixture
	ctx context.Context
	// isDown makes the database fail.
	isDown *atomic.Bool
}

func newLetters(t *testing.T) letters {
	t.Parallel()
	f := fixture.New(t)
	if f.Database() == nil {
		f = fixture.NewWithDatabase(t, testkit.SQLiteURL(t))
	}
	f.Redis().AddHook(stalls{})

	// The node's own guard takes turns at a script, where a frozen caller would hold up the rest.
	must(f.Database().ID(t.Context()))
	isDown, identity := new(atomic.Bool), must(f.Database().Identity(t.Context()))
	f.Database().Guard(func(context.Context) (string, error) {
		if isDown.Load() {
			return "", database.ErrUnavailable
		}
		return identity.Owner, nil
	})
	return letters{f, t.Context(), isDown}
}

func (f letters) fail(changes ...func(*message.Draft)) *message.DeadLetter {
	id := f.Add(changes...)
	f.End(f.ClaimOne(), message.GiveUp)
	return must(deadletters.Get(f.ctx, f.App, must(queue.Get(f.ctx, f.App, id)).DeadLetterID))
}

// moveAll also trims the history without copying it, so only the letters' documents know their messages.
func (f letters) moveAll() {
	require.NoError(f.T, deadletters.MoveAll(f.ctx, f.App))
	for more := true; more; {
		more = must(history.Trim(f.ctx, f.App, loop.Never, 0))
	}
}

func (f letters) stallMove(steps int) *stalled {
	return stall(f.ctx, func(ctx context.Context) { _ = deadletters.MoveAll(ctx, f.App) }).advance(steps)
}

func (f letters) list(query queue.Query) (ids []string) {
	for {
		page := must(deadletters.List(f.ctx, f.App, query))
		ids = append(ids, deadletters.IDs(page.Items)...)
		if query.Cursor = page.Cursor; page.Cursor == "" {
			return ids
		}
	}
}

func (f letters) all() []string {
	return f.list(queue.Query{Order: queue.OldestFirst, Count: 100})
}

func (f letters) retry(ctx context.Context, id string) error {
	_, err := deadletters.RetryOne(ctx, fixture.Caller(f.App), id, deadletters.RetryOptions{})
	return err
}

func (f letters) documents(collection string) int64 {
	return must(f.Collection(collection).Usage(f.ctx)).Documents
}

func TestAMovedLetterIsTheSameAndLeavesNothingInTheStore(t *testing.T) {
	f := newLetters(t)
	letter := f.fail(fixture.WithBody(largeBody))
	f.moveAll()

	moved := must(deadletters.Get(f.ctx, f.App, letter.ID))
	assert.True(t, moved.Moved)
	assert.Equal(t, letter.Message, moved.Message)
	assert.Equal(t, letter.Response, moved.Response)
	assert.Equal(t, letter.Message, must(queue.Get(f.ctx, f.App, letter.Message.ID)))
	assert.Equal(t, largeBody, must(queue.Body(f.ctx, f.App, &moved.Message.Content)))
	assert.Zero(t, must(f.Usage(f.ctx)))
	assert.Empty(t, f.KeysLike("blob*"))
	assert.EqualValues(t, 1, f.Backlog().DeadLetters)
	assert.EqualValues(t, 1, must(stats.ReadUsage(f.ctx, f.App)).DeadLetters)

	require.NoError(t, f.retry(f.ctx, letter.ID))
	f.moveAll()
	claim := f.ClaimOne()
	assert.Equal(t, largeBody, must(queue.HeldBody(f.ctx, f.App, &claim.Content)))
	assert.Zero(t, f.documents(queue.DeadLetterCollection)+f.documents(queue.BlobCollection))
	f.End(claim, message.Succeeded)
	f.ForgetHistory()
	f.RequireNothingLeft()
}

func TestASharedBodyStaysUntilItsLastLetterGoes(t *testing.T) {
	f := newLetters(t)
	must(queue.Publish(f.ctx, f.App, fixture.Draft(fixture.WithBody(largeBody)), fixture.Draft(fixture.WithBody(largeBody))))
	for _, claim := range f.ClaimAll() {
		f.End(claim, message.GiveUp)
	}
	f.moveAll()

	for left, id := range slices.Backward(f.all()) {
		must(queue.SweepBlobs(f.ctx, f.App))
		assert.EqualValues(t, 1, f.documents(queue.BlobCollection))
		require.NoError(t, deadletters.Erase(f.ctx, f.App, []string{id}))
		assert.EqualValues(t, left, f.documents(queue.DeadLetterCollection))
	}
	assert.Zero(t, f.documents(queue.BlobCollection))
}

func TestASweepDeletesOnlyBodiesThatNothingNames(t *testing.T) {
	f := newLetters(t)
	letter := f.fail(fixture.WithBody(largeBody))
	f.moveAll()
	copies := f.Collection(queue.BlobCollection)
	require.NoError(t, copies.Update(f.ctx, func(tx *database.Tx) (err error) {
		for i := 0; i < 300 && err == nil; i++ {
			err = tx.Put(copies, database.Document{Key: message.NewID(""), Time: time.Now(), Data: []byte("expired")})
		}
		return err
	}))

	for more := true; more; {
		more = must(queue.SweepBlobs(f.ctx, f.App))
	}

	assert.EqualValues(t, 1, f.documents(queue.BlobCollection))
	assert.Equal(t, largeBody, must(queue.Body(f.ctx, f.App, &letter.Message.Content)))
}

func TestPagesJoinBothPlaces(t *testing.T) {
	f := newLetters(t)
	newDeadLetters(f.Fixture, 70)
	labelled := func(d *message.Draft) { d.Labels = []string{"rare"} }
	rare := []string{f.fail(labelled).ID}
	f.moveAll()
	f.AddMany(70)
	for _, claim := range f.ClaimAll() {
		f.End(claim, message.GiveUp)
	}
	rare = append(rare, f.fail(labelled).ID)
	want := f.all()
	require.Len(t, want, 142)
	defer f.stallMove(2).finish() // the rest are now in both places
	require.EqualValues(t, 142, f.documents(queue.DeadLetterCollection))

	for _, query := range []queue.Query{{Count: 1000}, {Count: 7}, {Count: 1000, Deadline: time.Unix(1, 0)}} {
		newestFirst := f.list(query)
		slices.Reverse(newestFirst)
		assert.Equal(t, want, newestFirst)
		query.Order = queue.OldestFirst
		assert.Equal(t, want, f.list(query))
		query.Filter.Labels = []string{"rare"}
		assert.Equal(t, rare, f.list(query))
	}
}

func TestOfTwoRetriesOneSucceedsWhereverTheOtherFreezes(t *testing.T) {
	f := newLetters(t)
	for steps := range 7 {
		for _, isMoved := range []bool{false, true} {
			letter := f.fail(fixture.WithBody(largeBody))
			if isMoved {
				f.moveAll()
			}
			var slow error
			frozen := stall(f.ctx, func(ctx context.Context) { slow = f.retry(ctx, letter.ID) }).advance(steps)
			f.moveAll()
			quick := f.retry(f.ctx, letter.ID)
			f.moveAll() // which also forgets the tombstone
			frozen.finish()

			require.NotEqual(t, slow == nil, quick == nil, "frozen at %d: %v and %v", steps, slow, quick)
			f.End(f.ClaimOne(), message.Succeeded)
			require.Empty(t, f.all())
		}
	}
}

func TestAFrozenMoverDoesNotBringBackADeletedLetter(t *testing.T) {
	f := newLetters(t)
	for steps := range 6 {
		letter := f.fail()
		frozen := f.stallMove(steps)
		require.NoError(t, deadletters.DeleteOne(f.ctx, fixture.Caller(f.App), letter.ID))
		f.moveAll()
		frozen.finish()

		require.Empty(t, f.all(), "frozen at %d", steps)
		require.Zero(t, f.documents(queue.DeadLetterCollection)+f.Backlog().DeadLetters)
	}
}

func TestLettersWaitInTheStoreWhileTheDatabaseIsDown(t *testing.T) {
	f := newLetters(t)
	moved := f.fail()
	f.moveAll()
	f.isDown.Store(true)
	waiting, retried := f.fail(), f.fail()

	require.ErrorIs(t, deadletters.MoveAll(f.ctx, f.App), database.ErrUnavailable)
	_, err := deadletters.List(f.ctx, f.App, queue.Query{Count: 10})
	require.ErrorIs(t, err, database.ErrUnavailable)
	require.ErrorIs(t, f.retry(f.ctx, moved.ID), database.ErrUnavailable)
	require.ErrorIs(t, deadletters.Export(f.ctx, f.App, time.Now().Add(time.Hour), func(*queue.Item) error { return nil }), database.ErrUnavailable)
	require.NoError(t, f.retry(f.ctx, retried.ID))
	assert.EqualValues(t, 2, f.Backlog().DeadLetters)

	f.isDown.Store(false)
	f.moveAll()
	assert.Equal(t, []string{moved.ID, waiting.ID}, f.all())
}

func TestALostDatabaseTakesOnlyTheLettersThatHadMoved(t *testing.T) {
	f := newLetters(t)
	newDeadLetters(f.Fixture, 3)
	f.moveAll()
	kept := f.fail()
	frozen := f.stallMove(2) // has written it to the database that is about to be lost

	for more := true; more; {
		more = must(f.Database().DeleteApp(f.ctx, f.DatabaseName()))
	}
	assert.EqualValues(t, 3, must(deadletters.ForgetMoved(f.ctx, f.App)))
	frozen.finish()
	f.moveAll()

	assert.Equal(t, []string{kept.ID}, f.all())
	assert.EqualValues(t, 1, f.Backlog().DeadLetters)
}

func TestANewStoreTakesOverTheLettersInTheDatabase(t *testing.T) {
	f := newLetters(t)
	letter := f.fail()
	f.moveAll()
	require.NoError(t, f.Do(f.ctx, "HDEL", f.Key("meta"), "dead_taken", "dead_moved", "dead_passed").Err())
	time.Sleep(time.Millisecond) // a new store is younger than the letters

	assert.Equal(t, []string{letter.ID}, f.all())
	f.moveAll()
	assert.EqualValues(t, 1, f.Backlog().DeadLetters)
	require.NoError(t, f.retry(f.ctx, letter.ID))
}

func TestARetryFromTheDatabaseNeedsRoom(t *testing.T) {
	f := newLetters(t)
	letter := f.fail()
	f.moveAll()

	f.BlockPublishes(redisx.ErrFull)
	require.ErrorIs(t, f.retry(f.ctx, letter.ID), redisx.ErrFull)
	assert.Equal(t, []string{letter.ID}, f.all())
	f.BlockPublishes(nil)
	require.NoError(t, f.retry(f.ctx, letter.ID))
}

func TestABulkRetryKeepsItsOrderThoughSomeLettersMove(t *testing.T) {
	f := newLetters(t)
	var want []string
	for i := range 4 {
		want = append(want, fmt.Sprint(i))
		f.fail(fixture.InQueue("q"), fixture.WithBody([]byte(want[i])))
		if i == 1 {
			defer f.stallMove(2).kill()
		}
	}
	read := must(deadletters.GetAll(f.ctx, f.App, f.all()...))
	f.moveAll()
	read[3] = must(deadletters.Get(f.ctx, f.App, read[3].ID))

	require.Len(t, must(deadletters.RetryAll(f.ctx, fixture.Caller(f.App), read, deadletters.RetryOptions{})), 4)

	for _, body := range want {
		claim := f.ClaimOne()
		assert.Equal(t, body, string(claim.Body))
		f.End(claim, message.Succeeded)
	}
}

// markingOwner gives each of its letters a term.
type markingOwner struct{}

func (markingOwner) Handover(context.Context, *apps.App, *message.DeadLetter) (deadletters.Handover, error) {
	return deadletters.Handover{Terms: []string{"owned"}}, nil
}

func TestAMovedLetterIsFoundByItsOwnersTerms(t *testing.T) {
	f := newLetters(t)
	deadletters.SetOwner(f.Store(), markingOwner{})
	before := f.fail()
	owned := f.fail(func(d *message.Draft) { d.Run = &message.RunLink{Key: "run", Role: message.StepDelivery} })
	after := f.fail()

	f.moveAll()
	assert.EqualValues(t, 3, must(deadletters.CountMoved(f.ctx, f.App)))
	assert.Equal(t, []string{before.ID, owned.ID, after.ID}, f.all())

	found := must(deadletters.ListWith(f.ctx, f.App, queue.Query{Count: 10}, [][]string{{"owned"}}))
	assert.Equal(t, []string{owned.ID}, deadletters.IDs(found.Items))

	require.NoError(t, deadletters.Erase(f.ctx, f.App, f.all()))
	assert.Empty(t, f.all())
}
